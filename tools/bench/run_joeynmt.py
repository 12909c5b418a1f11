"""JoeyNMT as a contestant: its own batches, training loop and search."""

from pathlib import Path
from typing import Any

from tools.bench.turns import Turns


def settings(turns: Turns) -> dict[str, Any]:
    plan = turns.plan
    model = plan["model"]
    training = plan["training"]
    width = model["encoder_size"]
    never = 10**9
    side = {
        "level": "bpe",
        "voc_file": "pieces.txt",
        "tokenizer_type": "sentencepiece",
        "tokenizer_cfg": {"model_file": "pieces.model"},
    }
    rnn = {
        "type": "recurrent",
        "rnn_type": "gru",
        "num_layers": 1,
        "dropout": model["dropout"],
        "embeddings": {"embedding_dim": model["embedding_size"], "scale": False},
    }
    batch = {"batch_size": training["batch_size"], "batch_type": "sentence"}
    return {
        "name": "contestant",
        "joeynmt_version": "2.3.0",
        "model_dir": "joeynmt",
        "use_cuda": False,
        "random_seed": plan["seed"],
        "data": {
            "dataset_type": "plain",
            "train": "train",
            "dev": "dev",
            "src": side | {"lang": "src"},
            "trg": side | {"lang": "trg"},
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "embed_initializer": "normal",
            "embed_init_weight": model["embedding_size"] ** -0.5,
            "encoder": rnn | {"hidden_size": width, "bidirectional": True},
            "decoder": rnn
            | {"hidden_size": width, "hidden_dropout": model["dropout"]}
            | {"attention": "bahdanau", "init_hidden": "bridge", "input_feeding": True},
        },
        "training": batch
        | {"optimizer": "adam", "learning_rate": training["learning_rate"]}
        | {"scheduling": "exponential", "decrease_factor": 1.0}  # it has no constant rate
        | {"clip_grad_norm": training["clip_norm"], "normalization": "tokens"}
        | {"label_smoothing": training["label_smoothing"], "early_stopping_metric": "bleu"}
        | {"updates": turns.total_steps, "epochs": never, "shuffle": True}
        | {"validation_freq": never, "logging_freq": never},
        "testing": batch
        | {"beam_size": plan["search"]["beam_size"], "beam_alpha": 1.0, "eval_metrics": []}
        | {"max_output_length": plan["max_output_length"]},
    }


def main() -> None:
    turns = Turns()
    from joeynmt.config import parse_global_args, set_validation_args
    from joeynmt.prediction import predict, prepare
    from joeynmt.training import TrainManager

    class Counted(TrainManager):
        def _train_step(self, batch: Any) -> Any:
            result = super()._train_step(batch)
            turns.step(int(batch.ntokens))
            return result

    Path("joeynmt").mkdir()
    args = parse_global_args(settings(turns), rank=0, mode="train")
    model, train, dev, _ = prepare(args, rank=0, mode="train")
    where = {"device": args.device, "n_gpu": args.n_gpu, "autocast": args.autocast}
    Counted(
        model=model,
        model_dir=args.model_dir,
        rank=0,
        seed=args.seed,
        train_args=args.train,
        dev_args=set_validation_args(args.test),
        **where,
    ).train_and_validate(train, dev)
    turns.search(
        lambda: predict(model, dev, args=args.test, **where)[2],
        sum(weight.numel() for weight in model.parameters()),
    )


if __name__ == "__main__":
    main()
