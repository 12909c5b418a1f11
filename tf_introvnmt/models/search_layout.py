"""Copies of a decoder's weights in the layouts that a search multiplies fastest."""

import tensorflow as tf

from tf_introvnmt.layers.linear import linears_of
from tf_introvnmt.models.model import TranslationModel


def lay_out_for_search(model: TranslationModel) -> None:
    """Makes those copies, after which the weights must not change."""
    if model.config.has_plugin:  # whose layers might read the weights in their own way
        return
    model.decoder.output_table().transpose_for_search()
    for linear in linears_of(model.decoder):
        linear.pad_for_search()


def variables_in_use(model: TranslationModel) -> list[tf.Variable]:
    """The copies, and all the weights but those that are no longer read."""
    copies = []
    unread = []
    for linear in linears_of(model.decoder):
        if linear.padded_kernel is not None:
            copies.append(linear.padded_kernel)
            unread.append(linear.kernel)
    table = model.decoder.output_table()
    if table.columns is not None:
        copies.append(table.columns)
        unread += [] if table.looks_up_in_table() else table.weights
    unread_ids = set(map(id, unread))
    return [*copies, *(weight.value for weight in model.weights if id(weight) not in unread_ids)]
