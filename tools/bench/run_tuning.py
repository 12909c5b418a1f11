"""Our tuning of a pretrained model as a contestant."""

from pathlib import Path

from tools.bench.turns import Turns


def main() -> None:
    turns = Turns()  # before the imports, which count as start-up
    from tf_introvnmt.config.loading import load_config
    from tf_introvnmt.runtime import choose_threads, start_tensorflow

    config = load_config("config.yaml")
    choose_threads(config.model.embedding_size)
    start_tensorflow()
    from tf_introvnmt.models.weights import warm_start
    from tf_introvnmt.storage.stages import load_weights
    from tf_introvnmt.training.team import default_strategy
    from tf_introvnmt.training.trainer import build_trainer

    plan = turns.plan
    sizes = config.text.vocab_size, config.text.vocab_size
    trainer = build_trainer(config.system, config, sizes, default_strategy())
    warm_start(trainer.model, load_weights(Path(plan["stage"])))
    for step, (source, target) in enumerate(plan["batches"]):
        turns.step(int(trainer.step(source, target, step, plan["learning_rate"])["tokens"]))


if __name__ == "__main__":
    main()
