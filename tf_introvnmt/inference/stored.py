"""The inference graph of a stage."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.storage.judges import load_judge
from tf_introvnmt.storage.stages import load_stage


def graph_of_stage(
    stage: Path, languages: Sequence[str] | None = None, glossary: Mapping[str, str] | None = None
) -> InferenceGraph:
    """With the stage's judge, and in the direction of those `languages`."""
    model, vocabularies, manifest = load_stage(stage)
    judge = load_judge(stage, vocabularies)
    if manifest.is_reverse(languages):
        vocabularies, manifest = vocabularies.reversed(), manifest.reversed()
        judge = judge.reversed() if judge else None
    return InferenceGraph(model, vocabularies, manifest, glossary, judge)
