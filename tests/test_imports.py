"""Imports run one way, and the package itself loads without TensorFlow."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import tf_introvnmt

PACKAGE = Path(tf_introvnmt.__file__).parent
PLUMBING = [
    "errors",
    "version",
    "files",
    "console",
    "endings",
    "keras_backend",
    "gpus",
    "runtime",
    "tracing",
]
# Each part may import itself and those before it. `__init__` is the package's public face.
ORDER = [
    *PLUMBING,
    "config",
    "text",
    "data",
    "layers",
    "models",
    "quality",
    "storage",
    "pretrained",
    "search",
    "protection",
    "inference",
    "documents",
    "evaluation",
    "objectives",
    "serving",
    "report",
    "training",
    "api",
    "__init__",
    "extending",
    "cli",
    "__main__",
]
# Keras calls this module back when it reads a .keras file, long after every import has ended.
EXCEPTIONS = {"keras_backend.py imports models"}


def imported_parts(source, package):
    """The parts of `ORDER` that a module of `package` imports, inside its functions too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    parts = set()
    for name in names:
        root, _, rest = name.partition(".")
        part = rest.partition(".")[0]
        if root == "tf_introvnmt":
            parts.add(part if part in ORDER else "__init__")
    return parts


def upward_imports(folder):
    found = set()
    for path in folder.rglob("*.py"):
        relative = path.relative_to(folder)
        own_part = relative.parts[0].removesuffix(".py")
        package = ".".join(["tf_introvnmt", *relative.parent.parts])
        for part in imported_parts(path.read_bytes(), package):
            if ORDER.index(part) > ORDER.index(own_part):
                found.add(f"{relative.as_posix()} imports {part}")
    return found


def test_every_part_of_the_package_has_a_place_in_the_order():
    modules = (path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    assert {module.parts[0].removesuffix(".py") for module in modules} == set(ORDER)


def test_each_part_imports_only_those_before_it():
    assert upward_imports(PACKAGE) == EXCEPTIONS


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("import tf_introvnmt.training.run", "training"),
        ("from tf_introvnmt.models.model import TranslationModel", "models"),
        ("from tf_introvnmt import api", "api"),
        ("from tf_introvnmt import UserError", "__init__"),
        ("import tf_introvnmt", "__init__"),
        ("from ..layers import base", "layers"),
        ("def late():\n    from tf_introvnmt.cli import main", "cli"),
    ],
)
def test_an_upward_import_is_found_in_any_spelling(source, part, tmp_path):
    (tmp_path / "data").mkdir()
    allowed = "import numpy\nfrom tf_introvnmt import errors\nfrom . import corpus\n"
    (tmp_path / "data/module.py").write_text(allowed + source)
    assert upward_imports(tmp_path) == {f"data/module.py imports {part}"}


@pytest.mark.slow
def test_importing_the_package_loads_neither_tensorflow_nor_keras():
    program = "import sys, tf_introvnmt; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=PACKAGE.parent, text=True)
    assert {"tf_introvnmt", "tensorflow", "keras"} & set(loaded.split()) == {"tf_introvnmt"}
