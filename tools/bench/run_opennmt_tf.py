"""OpenNMT-tf as a contestant: its own batches, training loop and search. It is given pieces."""

from collections.abc import Iterator
from typing import Any

from tools.bench.turns import Turns

# How many lengths share a batch.
TRAIN_BUCKET = 2
SEARCH_BUCKET = 5


def build(plan: dict[str, Any]) -> Any:
    import opennmt
    import tensorflow as tf
    import tensorflow_addons

    sizes = plan["model"]
    training = plan["training"]
    cell = {"num_layers": 1, "cell_class": tf.keras.layers.GRUCell, "dropout": sizes["dropout"]}
    model = opennmt.models.SequenceToSequence(
        source_inputter=opennmt.inputters.WordEmbedder(sizes["embedding_size"]),
        target_inputter=opennmt.inputters.WordEmbedder(sizes["embedding_size"]),
        encoder=opennmt.encoders.RNNEncoder(
            num_units=sizes["encoder_size"], bidirectional=True, **cell
        ),
        decoder=opennmt.decoders.AttentionalRNNDecoder(
            num_units=sizes["encoder_size"],
            bridge_class=opennmt.layers.DenseBridge,
            attention_mechanism_class=tensorflow_addons.seq2seq.BahdanauAttention,
            **cell,
        ),
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    )
    tf.random.set_seed(plan["seed"])
    vocabularies = dict.fromkeys(["source_vocabulary", "target_vocabulary"], "opennmt_pieces.txt")
    params = {
        "optimizer": "Adam",
        "optimizer_params": {"global_clipnorm": training["clip_norm"]},
        "learning_rate": training["learning_rate"],
        "label_smoothing": training["label_smoothing"],
        "beam_width": plan["search"]["beam_size"],
        "length_penalty": 1.5,  # its formula is milder than ours: at 1 its outputs are short
        "maximum_decoding_length": plan["max_output_length"],
    }
    model.initialize(vocabularies, params)
    # From its own far smaller embeddings it learns too slowly for its search to be worth timing.
    model.create_variables()
    table = model.features_inputter.embedding
    table.assign(tf.random.normal(table.shape, stddev=0.15))
    return model


def main() -> None:
    turns = Turns()
    import opennmt
    import tensorflow as tf

    model = build(turns.plan)
    batch_size = turns.plan["training"]["batch_size"]
    batches = model.examples_inputter.make_training_dataset(
        "train.pieces.src",
        "train.pieces.trg",
        batch_size,
        shuffle_buffer_size=-1,
        length_bucket_width=TRAIN_BUCKET,
    )
    tokens = tf.Variable(0)

    class Counted(opennmt.training.Trainer):
        def _accumulate_gradients(self, batch: Any) -> None:
            tokens.assign(tf.reduce_sum(batch[1]["length"]))
            super()._accumulate_gradients(batch)

        def _steps(self, *args: Any, **kwargs: Any) -> Iterator[float]:
            for loss in super()._steps(*args, **kwargs):
                turns.step(int(tokens.numpy()))
                yield loss

    Counted(model, model.get_optimizer())(batches, max_step=turns.total_steps)

    dev = model.examples_inputter.make_inference_dataset(
        "dev.pieces.src", batch_size, length_bucket_width=SEARCH_BUCKET
    )
    infer = tf.function(model.infer, input_signature=[dev.element_spec])

    def translate() -> list[str]:
        lines = {}
        for batch in dev:
            found = infer(batch)
            rows = (found[name].numpy() for name in ("index", "tokens", "length"))
            for index, pieces, lengths in zip(*rows, strict=True):
                lines[index] = b"".join(pieces[0, : lengths[0]]).decode().replace("▁", " ").strip()
        return [lines[index] for index in sorted(lines)]

    turns.search(translate, model.count_params())


if __name__ == "__main__":
    main()
