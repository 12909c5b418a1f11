"""Splitting lines that are longer than anything the model was trained on."""

import tensorflow as tf

from tf_introvnmt.data.tokenizer import Tokenizer


def split_long_lines(
    lines: tf.RaggedTensor, tokenizer: Tokenizer, max_length: int
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cuts ids [B, (pieces)] into segments of 1 to `max_length` pieces, losing none.

    A line that fits is one segment, and a blank line is none. A longer line is cut after each
    sentence; a sentence that is still too long, between words; and a word, wherever it must be.

    Returns:
        The segments [N, (pieces)], and the line [N] that each belongs to.
    """
    lines = lines.with_row_splits_dtype(tf.int32)
    pieces, owners = lines.values, lines.value_rowids()
    total = tf.size(pieces)

    # Entry i of these says what lies between piece i and the next.
    ends_line = tf.range(1, total + 1) == tf.gather(lines.row_limits(), owners)
    ends_word = tf.concat([tf.gather(tokenizer.starts_word, pieces), [True]], axis=0)[1:]
    ends_sentence = ends_word & tf.gather(tokenizer.ends_sentence, pieces)
    must_cut = ends_line | (ends_sentence & tf.gather(lines.row_lengths() > max_length, owners))

    def cut(start: tf.Tensor, splits: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        window = tf.range(start, tf.minimum(start + max_length, total))
        # The first place where a cut is due; failing that the last word end; failing that the last.
        merit = window - start + tf.where(tf.gather(ends_word, window), max_length, 0)
        merit = tf.where(tf.gather(must_cut, window), 3 * max_length - (window - start), merit)
        end = start + 1 + tf.argmax(merit, output_type=tf.int32)
        return end, splits.write(splits.size(), end)

    splits = tf.TensorArray(tf.int32, size=0, dynamic_size=True, element_shape=[]).write(0, 0)
    _, splits = tf.while_loop(lambda start, _: start < total, cut, (0, splits))
    segments = tf.RaggedTensor.from_row_splits(pieces, splits.stack(), validate=False)
    return segments, tf.gather(owners, segments.row_starts())
