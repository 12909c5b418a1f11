import resource

import numpy as np
import pytest

from tests.helpers import batch, changed, tiny_trainer
from tests.stored_results import contents
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.checkpoint import read_state, recover, save_checkpoint
from tf_introvnmt.training.starting import resume

FILE_SIZE = resource.RLIMIT_FSIZE
TRAINER_STATE = {"weight": np.arange(2000.0)}


@pytest.mark.long
@pytest.mark.slow
def test_a_checkpoint_holds_all_that_an_introspective_step_changes(tmp_path):
    trainer = tiny_trainer("introvnmt")

    def train(steps):
        for step in steps:
            trainer.train_step(*batch(seed=step), step, 0.01)
        return weights_of(trainer.model), trainer.averaged_weights()

    halfway = train(range(4))
    save_checkpoint(tmp_path, trainer.state(), StageState(step=4))
    whole = train(range(4, 8))
    resume(tmp_path, trainer)
    resumed = train(range(4, 8))
    assert all(map(changed, halfway, whole))
    assert not any(map(changed, resumed, whole))


@pytest.fixture
def two_checkpoints(tmp_path):
    for step in 1, 2:
        save_checkpoint(tmp_path, TRAINER_STATE, StageState(step=step))


DAMAGE = {
    "cut": lambda content: content[:-100],
    "emptied": lambda _: b"",
    "a bit flipped": lambda content: content[:300] + bytes([content[300] ^ 1]) + content[301:],
    "gone": None,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(
    damage, two_checkpoints, tmp_path, capsys
):
    recover(tmp_path)
    assert (read_state(tmp_path).step, capsys.readouterr().err) == (2, "")
    content = (tmp_path / "last.npz").read_bytes()
    (tmp_path / "last.npz").unlink()
    if DAMAGE[damage]:
        (tmp_path / "last.npz").write_bytes(DAMAGE[damage](content))
    recover(tmp_path)
    assert read_state(tmp_path).step == 1
    assert "Going back to the one of step 1." in capsys.readouterr().err


def test_a_full_disk_leaves_both_checkpoints_whole(two_checkpoints, tmp_path):
    before = contents(tmp_path)
    limits = resource.getrlimit(FILE_SIZE)
    resource.setrlimit(FILE_SIZE, (5000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_checkpoint(tmp_path, TRAINER_STATE, StageState(step=3))
    finally:
        resource.setrlimit(FILE_SIZE, limits)
    assert contents(tmp_path) == before
