"""What a wheel and Bazel hold. `make package-test` installs a wheel and trains the demo from it."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BUILD_WHEEL = "from setuptools import build_meta; build_meta.build_wheel('dist')"
PRESETS = "from tf_introvnmt.config.loading import presets; print(*presets().values(), sep='\\n')"


@pytest.mark.slow
def test_a_wheel_holds_every_file_of_the_package_and_finds_its_presets(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in "tf_introvnmt", "configs":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "setup.py", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-c", BUILD_WHEEL], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(*(source / "dist").glob("*.whl")) as wheel:
        wheel.extractall(site)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}

    presets = sorted("configs" / name for name in files(source / "configs"))
    assert files(site / "tf_introvnmt") == files(source / "tf_introvnmt") | set(presets)
    found = subprocess.check_output([sys.executable, "-c", PRESETS], cwd=site, text=True)
    assert found.splitlines() == [str(site / "tf_introvnmt" / name) for name in presets]


def bazel_targets():
    """The files of each target in BUILD, whose language is a part of Python."""
    targets = {}

    def glob(patterns, exclude=()):
        found = {path for pattern in patterns for path in ROOT.glob(pattern)}
        found -= {path for pattern in exclude for path in ROOT.glob(pattern)}
        return [path.relative_to(ROOT).as_posix() for path in found]

    def rule(name, srcs, data=(), **_):
        targets[name] = {*srcs, *data}

    rules = dict.fromkeys(["py_library", "py_binary", "py_test"], rule)
    exec((ROOT / "BUILD").read_text(), {"glob": glob, "package": lambda **_: None, **rules})
    return targets


def files_under(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix() for path in paths if path.suffix != ".pyc"}


def test_bazel_is_given_every_file_of_the_package_and_of_its_tests():
    targets = bazel_targets()
    assert targets["library"] == files_under("tf_introvnmt", "configs")
    assert files_under("tests") <= targets["test_support"] | targets["pytest"]
    assert all((ROOT / name).exists() for files in targets.values() for name in files)
