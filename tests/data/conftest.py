import pytest

from tests.data.corpus_files import saved


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes under a name in the test's folder, and gives the path."""
    return lambda name, content: saved(tmp_path / name, content)
