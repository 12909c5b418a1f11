import pytest

from tests.helpers import batch, changed, tiny_trainer
from tf_introvnmt.training.checkpoint import StageState, restore_checkpoint, save_checkpoint


@pytest.mark.slow
def test_a_checkpoint_holds_all_that_an_introspective_step_changes(tmp_path):
    trainer = tiny_trainer("introvnmt")

    def train(steps):
        for step in steps:
            trainer.train_step(*batch(seed=step), step, 0.01)
        return trainer.model.named_weights(), trainer.average.named_weights()

    halfway = train(range(4))
    save_checkpoint(tmp_path, trainer, StageState(step=4))
    whole = train(range(4, 8))
    restore_checkpoint(tmp_path, trainer)
    resumed = train(range(4, 8))
    assert all(map(changed, halfway, whole))
    assert not any(map(changed, resumed, whole))
