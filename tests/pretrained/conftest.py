import shutil

import pytest

from tests.conftest import STORED


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """Tiny random models that transformers wrote, a folder each. Tests must not change them."""
    root = tmp_path_factory.mktemp("checkpoints")
    shutil.unpack_archive(STORED / "pretrained.zip", root)
    return root


@pytest.fixture
def copy_of(checkpoints, tmp_path):
    """Gives a copy of one of them, for a test to change."""
    return lambda layout: shutil.copytree(checkpoints / layout, tmp_path / layout)
