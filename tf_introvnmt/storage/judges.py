"""judge.npz: a stage's judge. It is one file, so it is replaced whole or not at all."""

from pathlib import Path

import numpy as np
import pydantic

from tf_introvnmt.quality.judge import Judge, JudgeWeights
from tf_introvnmt.quality.matcher import Matcher
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import JUDGE
from tf_introvnmt.storage.formats import damaged, first_fault
from tf_introvnmt.text.vocabulary import Vocabularies

REMEDY = "Restore it from a copy, or make it again with 'introvnmt calibrate'."


def save_judge(folder: Path, judge: Judge) -> None:
    matcher = judge.matcher
    arrays = {"source_keys": matcher.source.numpy(), "target_keys": matcher.target.numpy()}
    save_arrays(folder / JUDGE, arrays | {"weights": np.array(judge.weights.model_dump_json())})


def load_judge(stage: Path, vocabularies: Vocabularies) -> Judge | None:
    """The judge of the stage that has these `vocabularies`, if it has been calibrated."""
    path = stage / JUDGE
    if not path.exists():
        return None
    arrays = load_arrays(path)
    try:
        weights = JudgeWeights.model_validate_json(str(arrays["weights"]))
        keys = arrays["source_keys"], arrays["target_keys"]
    except KeyError as error:
        raise damaged(path, f"it lacks {error}", REMEDY) from None
    except pydantic.ValidationError as error:
        raise damaged(path, first_fault(error), REMEDY) from None
    if tuple(map(len, keys)) != vocabularies.sizes():
        raise damaged(path, "it is that of a model with other vocabularies", REMEDY)
    return Judge(weights, Matcher.of(*keys))
