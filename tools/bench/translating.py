"""Times an export beside CTranslate2 with the same weights, from raw text to raw text.

  python -m tools.bench.translating --peers=.peers --model=hf://google-t5/t5-small --langs=en,de \\
      --source=dev.en --target=dev.de

The model is a Transformer without z. A `--student` of it takes its turns too.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.corpus import Corpus, read_corpus
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE
from tf_introvnmt.pretrained.locating import locate_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tools.bench.contest import Report, contestants, peer_command, ratio, take_turns
from tools.bench.figures import spread
from tools.files import write_lines

SINGLE_SHARE = 0.1  # of the sentences, which are also translated one by one
# The share of its beam that CTranslate2 waits for. With less it ends sooner, and loses BLEU.
PATIENCE = 1.0


def compare_translating(
    stage: Path,
    corpus: Corpus,
    peers: Path,
    rounds: int,
    student: Path | None = None,
    patience: float = PATIENCE,
) -> dict[str, Any]:
    """Gives the `ratios`, in which higher is better for us, and the `contestants`' own figures."""
    manifest = Manifest.load(stage)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_inputs(folder, stage, manifest, corpus, patience)
        ours = [sys.executable, "-m", "tools.bench.run_export"]
        commands = {
            "ours": [*ours, str(tf_introvnmt.export(stage, folder / "export"))],
            "float32": peer_command(peers, "ctranslate2", "float32"),
            "int8": peer_command(peers, "ctranslate2", "int8"),
        }
        if student:
            commands["student"] = [*ours, str(student.absolute())]
        with contestants(commands, folder) as everyone:
            reports = take_turns(everyone, rounds)

    def times_as_fast(name: str, peer: str, seconds: str) -> dict[str, float]:
        return ratio(*([report[seconds] for report in reports[each]] for each in (peer, name)))

    ratios = {
        "decode": times_as_fast("ours", "float32", "batched_seconds"),
        "decode_int8": times_as_fast("ours", "int8", "batched_seconds"),
        "latency": times_as_fast("ours", "float32", "single_seconds"),
        "latency_int8": times_as_fast("ours", "int8", "single_seconds"),
    }
    if student:
        ratios["student"] = times_as_fast("student", "int8", "batched_seconds")
    own = reports["ours"][-1]["translations"]
    figures = {name: _figures(its, own, corpus, manifest) for name, its in reports.items()}
    return {"ratios": ratios, "sentences": len(corpus), "contestants": figures}


def _write_inputs(
    folder: Path, stage: Path, manifest: Manifest, corpus: Corpus, patience: float
) -> None:
    vocabulary = load_vocabularies(stage, manifest).source
    (folder / "pieces.model").write_bytes(vocabulary.model)
    write_lines(folder / "dev.src", corpus.sources)
    plan = manifest.model_dump(include={"model", "search"}) | {
        "stage": str(stage.absolute()),
        "pieces": vocabulary.pieces,
        "prefix": [vocabulary.pieces[each] for each in vocabulary.prefix_ids],
        "batch_size": DEFAULT_BATCH_SIZE,
        "patience": patience,
        "single_every": round(1 / SINGLE_SHARE),
    }
    write_lines(folder / "plan.json", [json.dumps(plan)])


def _figures(
    reports: Sequence[Report], ours: Sequence[str], corpus: Corpus, manifest: Manifest
) -> dict[str, Any]:
    translations = reports[-1]["translations"]
    return {
        "sentences_per_second": spread([len(corpus) / each["batched_seconds"] for each in reports]),
        "latency_ms": spread([1000 * each["single_seconds"] for each in reports]),
        "equal_to_ours": sum(a == b for a, b in zip(translations, ours, strict=True)),
        "bleu": bleu(translations, corpus.references(), manifest.bleu),
        "peak_memory_gb": reports[-1]["memory_gb"],
    }


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    stage = locate_stage(options.model, options.langs)
    corpus = read_corpus(options.source, options.target).thinned(options.sentences)
    student = Path(options.student) if options.student else None
    found = compare_translating(
        stage, corpus, Path(options.peers), options.rounds, student, options.patience
    )
    print(json.dumps(found))


if __name__ == "__main__":
    flags.DEFINE_string("peers", None, "The folder of the peers' environments.", required=True)
    flags.DEFINE_string("model", None, "A stage, or a pretrained model.", required=True)
    flags.DEFINE_string("langs", None, "The direction of a pretrained model.")
    flags.DEFINE_string("student", None, "The export of a model distilled from it.")
    flags.DEFINE_string("source", None, "The sentences to translate.", required=True)
    flags.DEFINE_string("target", None, "Their references.", required=True)
    flags.DEFINE_integer("sentences", 1024, "The most that are taken, evenly spaced.", 1)
    flags.DEFINE_integer("rounds", 3, "Turns that each takes.", lower_bound=1)
    flags.DEFINE_float("patience", PATIENCE, "The share of its beam that CTranslate2 waits for.")
    app.run(main)
