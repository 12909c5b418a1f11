"""One of our systems as a contestant: its arguments are the system and any key.path=value."""

import sys
from pathlib import Path

from tools.bench.turns import Turns


def main() -> None:
    turns = Turns()  # before the imports, which count as start-up
    from tf_introvnmt.runtime import start_tensorflow

    start_tensorflow()
    from tf_introvnmt.config.loading import load_config, parse_override
    from tf_introvnmt.data.batching import training_batches
    from tf_introvnmt.data.corpus import read_corpus
    from tf_introvnmt.data.lines import read_lines
    from tf_introvnmt.data.preparation import encode_corpus
    from tf_introvnmt.text.vocabulary import Vocabularies, Vocabulary
    from tf_introvnmt.training.team import default_strategy
    from tf_introvnmt.training.trainer import build_trainer
    from tools.bench.bare_training import train_step, trained_translator

    system, *overrides = sys.argv[1:]
    config = load_config("config.yaml", dict(map(parse_override, overrides)))
    joint = Vocabulary(Path("pieces.model").read_bytes())
    vocabularies = Vocabularies(joint, joint)
    ids = encode_corpus(read_corpus("train.src", "train.trg"), vocabularies, config.text)
    trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())
    batches = training_batches(ids.source, ids.target, config.training, config.seed)
    for step in range(turns.total_steps):
        turns.step(train_step(trainer, next(batches), step))

    translator = trained_translator(system, trainer, vocabularies)
    sources = list(read_lines("dev.src"))
    turns.search(
        lambda: translator.translate(sources, batch_size=config.training.batch_size),
        trainer.model.count_params(),
    )


if __name__ == "__main__":
    main()
