"""One of our systems as a contestant: its arguments are the system and any key.path=value."""

import sys
from pathlib import Path

from tools.bench.turns import Turns


def main() -> None:
    turns = Turns()
    from tf_introvnmt.runtime import start_tensorflow

    start_tensorflow()
    from tf_introvnmt.config.loading import load_config, parse_override
    from tf_introvnmt.data.batching import training_batches
    from tf_introvnmt.data.corpus import read_corpus
    from tf_introvnmt.data.lines import read_lines
    from tf_introvnmt.data.preparation import encode_corpus
    from tf_introvnmt.inference.graph import InferenceGraph
    from tf_introvnmt.inference.translator import Translator
    from tf_introvnmt.models.weights import assign_weights
    from tf_introvnmt.storage.manifest import Manifest
    from tf_introvnmt.storage.stages import inference_model
    from tf_introvnmt.text.vocabulary import Vocabularies, Vocabulary
    from tf_introvnmt.training.team import default_strategy
    from tf_introvnmt.training.trainer import build_trainer

    system = sys.argv[1]
    config = load_config("config.yaml", dict(map(parse_override, sys.argv[2:])))
    joint = Vocabulary(Path("pieces.model").read_bytes())
    vocabularies = Vocabularies(joint, joint)
    corpus = read_corpus("train.src", "train.trg", "utf-8")
    ids = encode_corpus(corpus, vocabularies, config.text)
    trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())
    batches = training_batches(*ids, config.training, config.seed)
    for step, (source, target) in zip(range(turns.total_steps), batches, strict=False):
        warmup = min(1, (step + 1) / (config.stage("rnnsearch").warmup_steps + 1))
        metrics = trainer.train_step(source, target, step, warmup * config.training.learning_rate)
        turns.step(int(metrics["tokens"]))

    manifest, sources = (
        Manifest.of(system, config, vocabularies),
        list(read_lines("dev.src", "utf-8")),
    )
    model = inference_model(manifest, vocabularies)
    assign_weights(model, trainer.averaged_weights())
    translator = Translator(InferenceGraph(model, vocabularies, manifest), manifest)
    turns.search(
        lambda: translator.translate(sources, batch_size=config.training.batch_size),
        model.count_params(),
    )


if __name__ == "__main__":
    main()
