"""An inference graph from stored parts: a stage, and all that a user may add to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.models.search_layout import lay_out_for_search
from tf_introvnmt.storage.judges import load_judge
from tf_introvnmt.storage.stages import load_stage


class Assembly(NamedTuple):
    stage: Path
    languages: Sequence[str] | None = None  # they choose the direction of a model that has both
    partners: Sequence[Path] = ()  # the other stages of an ensemble
    glossary: Mapping[str, str] = {}
    style: tuple[float, ...] | None = None

    def graph(self) -> InferenceGraph:
        """Loads the models, and the judge of the first."""
        model, vocabularies, manifest = load_stage(self.stage)
        judge = load_judge(self.stage, vocabularies)
        if manifest.is_reverse(self.languages):
            vocabularies, manifest = vocabularies.reversed(), manifest.reversed()
            judge = judge.reversed() if judge else None
        partners = [load_stage(partner).model for partner in self.partners]
        for each in model, *partners:
            lay_out_for_search(each)
        manifest = manifest.model_copy(update={"models": 1 + len(partners), "style": self.style})
        return InferenceGraph(model, vocabularies, manifest, self.glossary, judge, partners)
