"""--plugin, the one way in which a command runs code from outside the package."""

import importlib.util
import sys

from absl import flags

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path
from tf_introvnmt.runtime import start_tensorflow


def define_flag(values: flags.FlagValues) -> None:
    text = "A Python file to run first, for the classes that it registers. Repeatable."
    flags.DEFINE_multi_string("plugin", [], text, values)


def run_plugins(values: flags.FlagValues) -> None:
    """An error inside a plugin keeps its traceback, which its author needs."""
    for number, path in enumerate(map(user_path, values.plugin if "plugin" in values else ())):
        spec = importlib.util.spec_from_file_location(f"introvnmt_plugin_{number}", path)
        if not (path.is_file() and spec and spec.loader):
            raise UserError(f"--plugin={path} is not a Python file. Give the path of a .py file.")
        start_tensorflow()
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
