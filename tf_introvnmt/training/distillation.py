"""Sequence-level distillation: a student learns its teacher's translations.

Those are more regular than people's, so a smaller decoder can learn them and needs no beam.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_introvnmt.config.loading import load_config
from tf_introvnmt.config.schema import Config, DataConfig, SearchConfig
from tf_introvnmt.config.systems import lineage
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.errors import UserError
from tf_introvnmt.pretrained.ensembles import Members
from tf_introvnmt.runtime import choose_threads, release_memory, using_tensorflow
from tf_introvnmt.storage.folders import CARD, EXPORT_EXTRAS, RUN, TEACHER, has_begun, is_export
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.training import run_folder
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.run import train_run
from tf_introvnmt.training.teaching import Lesson, corpus_files, teach

TEACHER_SHARE = 0.5  # of max_minutes, at most
FIRST_WEIGHTS = "start"  # a stage, which is needed only until the run has its own copy
# The system with z and a judge that a student becomes, by the first stage of its teacher.
JUDGING_SYSTEMS = {"rnnsearch": "introvnmt", "transformer": "introvnmt_transformer"}
INHERITED_KEYS = "init_from", "model.", "bleu.", "text.vocab_size", "text.target_"
OWN_KEYS = "model.dropout", "model.transformer.decoder_layers"


def distill(
    teacher: Members,
    glossary: Mapping[str, str],
    config: Config,
    run: Path,
    sources: str | None = None,
) -> dict[str, Any]:
    """Trains a student, or goes on doing so, and gives its results as `train` does.

    Args:
        teacher: The model, or the ensemble.
        glossary: The teacher translates with it, and the student's export holds it.
        config: The corpus and the budget. If it is from a file, it also describes the student,
            which otherwise starts from the teacher's weights.
        run: The student's folder.
        sources: A file of source text, in place of the config's training pairs.
    """
    _check_can_distill(teacher, glossary, config, run)
    student = config.model if config.given is None else teacher.manifest().model
    choose_threads(student.embedding_size)
    clock = Clock(config.max_minutes and TEACHER_SHARE * config.max_minutes)
    lesson = Lesson.read(config, sources)
    start = run / TEACHER / FIRST_WEIGHTS
    with run_folder.occupy(run, is_student=True):
        if config.given is not None and not has_begun(run):
            _write_first_weights(teacher, config, start)
        teach(teacher, glossary, lesson, config, run, clock)
    release_memory()
    results = train_run(_students_config(config, teacher.manifest(), run), run)
    shutil.rmtree(start, ignore_errors=True)
    return results


def _check_can_distill(
    teacher: Members, glossary: Mapping[str, str], config: Config, run: Path
) -> None:
    folder = teacher.first.folder
    if (run / RUN).exists() and not (run / TEACHER).exists():
        raise UserError(f"The run in {run} is not a student's. Give a new --run_dir.")
    if this_task().total > 1 or config.data.monolingual:
        raise UserError("distill takes neither TF_CONFIG nor data.monolingual. Unset it.")
    for key in config.given or ():
        if key.startswith(INHERITED_KEYS) and key not in OWN_KEYS:
            raise UserError(
                f"A student starts from its teacher, which decides {key}. Unset that, or give a "
                "--config for a student that starts from nothing."
            )
    if config.given is not None and is_export(folder):
        raise UserError(
            f"{folder} is an export, whose weights a student cannot start from. Give its run, or a "
            "--config for a student that starts from nothing."
        )
    card = folder / EXPORT_EXTRAS / CARD
    if not glossary and card.exists() and json.loads(card.read_bytes()).get("glossary_terms"):
        raise UserError(f"{folder} has a glossary. For the student, give its file as --glossary.")


def _write_first_weights(teacher: Members, config: Config, start: Path) -> None:
    with using_tensorflow():
        from tf_introvnmt.training.student import write_student

        start.parent.mkdir(exist_ok=True)
        write_student(teacher.first.folder, start, config.model.transformer.decoder_layers)


def _students_config(config: Config, teacher: Manifest, run: Path) -> Config:
    """`config`, with the teacher's corpus and its kind of BLEU, and with greedy search."""
    langs = teacher.languages or language_codes(config.data)
    data = DataConfig.model_validate(corpus_files(run) | {"langs": langs})
    if config.given is None:
        search = SearchConfig(**{"beam_size": 1} | config.search.model_dump(exclude_unset=True))
        return config.model_copy(update={"data": data, "search": search, "bleu": teacher.bleu})
    inherited = {} if has_begun(run) else _from_the_teacher(teacher, run)  # or it has its record
    return load_config(None, inherited | config.given | {"data": data.model_dump()})


def _from_the_teacher(teacher: Manifest, run: Path) -> dict[str, Any]:
    plain = lineage(teacher.system, teacher.base_system)[0]
    return {
        "init_from": str(run / TEACHER / FIRST_WEIGHTS),
        "system": JUDGING_SYSTEMS.get(plain, teacher.system),
        "base_system": "vnmt" if plain in JUDGING_SYSTEMS else teacher.base_system,
        "first_stage": plain,
        "training.both_directions": False,
        "bleu.tokenize": teacher.bleu.tokenize,
        "bleu.lowercase": teacher.bleu.lowercase,
        "search.beam_size": 1,
        "search.length_penalty": teacher.search.length_penalty,
        f"stages.{plain}.mix_with_start": 0.0,  # a decoder that has lost layers cannot translate
    }
