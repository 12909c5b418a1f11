"""What a wheel holds. `make package-test` installs one and trains the demo from it."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BUILD = "from setuptools import build_meta; build_meta.build_wheel('dist')"
PRESETS = "from tf_introvnmt.config.loading import presets; print(*presets().values(), sep='\\n')"


@pytest.mark.slow
def test_a_wheel_holds_every_file_of_the_package_and_finds_its_presets(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in "tf_introvnmt", "configs":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "setup.py", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-c", BUILD], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(*(source / "dist").glob("*.whl")) as wheel:
        wheel.extractall(site)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}

    presets = sorted("configs" / name for name in files(source / "configs"))
    assert files(site / "tf_introvnmt") == files(source / "tf_introvnmt") | set(presets)
    found = subprocess.check_output([sys.executable, "-c", PRESETS], cwd=site, text=True)
    assert found.splitlines() == [str(site / "tf_introvnmt" / name) for name in presets]
