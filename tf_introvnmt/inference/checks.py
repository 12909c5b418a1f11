"""The limits on what a translator is asked, and the checks that explain them."""

import numbers
import unicodedata
from collections.abc import Iterable
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from tf_introvnmt.config.schema import MAX_BEAM_SIZE
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.interface import functions_of
from tf_introvnmt.storage.manifest import Manifest

MAX_SCORED_PIECES = 1024  # on a side of what is scored whole, in time that grows with its square
MAX_BATCH_SIZE = 1_000_000
MAX_SAMPLES = 256
MAX_SEED = 2**31 - 1
MAX_GRAPH_SEED = 2**63 - 1  # the graph takes an int64, which has room for a seed per sample
MAX_SPREAD = 10
MAX_TEMPERATURE = 10
MAX_Z = 1000  # standard deviations from the prior's mean


def check_range(name: str, value: object, least: float, most: int, whole: bool = True) -> None:
    """Refuses a `value` that is not a number, or a `whole` one, from `least` to `most`."""
    is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
    if not (is_number and least <= cast(float, value) <= most):
        number = "whole number" if whole else "number"
        raise UserError(f"{name} is {value!r}. Give a {number} from {least} to {most}.")


def check_search_sizes(n_best: int, beam_size: int | None, batch_size: int) -> None:
    check_range("n_best", n_best, 1, MAX_BEAM_SIZE)
    if beam_size is not None:
        check_range("beam_size", beam_size, 1, MAX_BEAM_SIZE)
    if beam_size is not None and n_best > beam_size:
        raise UserError(f"A beam of {beam_size} cannot give the {n_best} best. Raise beam_size.")
    check_batch_size(batch_size)


def check_batch_size(batch_size: int) -> None:
    check_range("batch_size", batch_size, 1, MAX_BATCH_SIZE)


def check_sampling(samples: int, seed: int, spread: float, temperature: float | None) -> None:
    check_range("samples", samples, 1, MAX_SAMPLES)
    check_range("seed", seed, 0, MAX_SEED)
    check_range("spread", spread, 0, MAX_SPREAD, whole=False)
    if temperature is not None:
        check_range("temperature", temperature, 0, MAX_TEMPERATURE, whole=False)


def check_has_z(manifest: Manifest) -> None:
    if not manifest.parts.has_z:
        raise UserError(
            f"This {manifest.system} model has no z. Use one that has, such as vnmt or sdec."
        )


def check_has_both_directions(manifest: Manifest) -> None:
    if not manifest.has_both_directions:
        raise UserError(
            "This model translates one way. Train one with --set=training.both_directions=true."
        )


def check_can_infer(manifest: Manifest) -> None:
    check_has_z(manifest)
    if not manifest.parts.infers_z_from_target:
        raise UserError(
            f"The z of {manifest.system} depends on the source alone, so a target gives no other. "
            "Draw it with `sample`, or use a model such as vnmt or sdec."
        )


def check_can_vary(manifest: Manifest, spread: float, temperature: float | None) -> None:
    if not manifest.parts.has_z and (spread != 1 or temperature == 0):
        raise UserError(
            f"This {manifest.system} model has no z, so only its words can be drawn. "
            "Give a temperature above 0, and no spread."
        )


def offers(manifest: Manifest, function: str) -> bool:
    """Whether the model's graph has that function of `interface.Graph`."""
    return function in (manifest.functions or functions_of(manifest.parts))


def check_offers(manifest: Manifest, function: str) -> None:
    if not offers(manifest, function):
        raise UserError(
            f"This export is of format {manifest.format_version}, and can only search and score. "
            "Give its run as the model, or export that run again."
        )


def check_takes_glossary(manifest: Manifest) -> None:
    if not offers(manifest, "terms"):
        raise UserError(
            "This export was made before there were glossaries, and cannot take one. Give its run "
            "as the model, or export that run again."
        )


def checked_lines(sentences: Iterable[str]) -> list[str]:
    """Lists the `sentences`, with '?' for any lone surrogate, which no tensor can hold."""
    lines = _checked_strings(sentences)
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"Sentence {number} is over {MAX_LINE_CHARACTERS:,} characters. Split it first."
            )
    return lines


def checked_pairs(sources: Iterable[str], targets: Iterable[str]) -> tuple[list[str], list[str]]:
    """Gives the `checked_lines` of both sides, which must be equally many."""
    sources = checked_lines(sources)
    targets = checked_lines(targets)
    if len(sources) != len(targets):
        raise UserError(
            f"Got {len(sources)} sources and {len(targets)} targets. Give as many of each."
        )
    return sources, targets


def checked_sides(pairs: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Splits `pairs` into their sources and their targets, which may be of any length."""
    pairs = list(pairs)
    for number, pair in enumerate(pairs, 1):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UserError(f"Item {number} is not a pair. Give a list of (source, target).")
    sources = _checked_strings(source for source, _ in pairs)
    targets = _checked_strings(target for _, target in pairs)
    return sources, targets


def _checked_strings(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise UserError("Got one string where a list of them is expected. Write [sentence].")
    if not isinstance(sentences, Iterable):
        kind = type(sentences).__name__
        raise UserError(f"Got a {kind} where sentences are expected. Give a list of strings.")
    lines = list(sentences)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise UserError(f"Sentence {number} is a {type(line).__name__}. Give strings only.")
    return [line.encode(errors="replace").decode() for line in lines]


def is_surely_short(text: str) -> bool:
    """Whether any model can score `text` whole. A piece is at least a byte, after a first space."""
    return len(unicodedata.normalize("NFC", text).encode(errors="replace")) < MAX_SCORED_PIECES


def check_all_fit(fits: Iterable[bool]) -> None:
    for number, is_fit in enumerate(fits, 1):
        if not is_fit:
            raise UserError(
                f"Pair {number} is too long: the model takes up to {MAX_SCORED_PIECES:,} pieces "
                "at once on each side. Split it into shorter pairs."
            )


def checked_z(z: Iterable[ArrayLike], sentences: int, manifest: Manifest) -> list[np.ndarray]:
    """Gives `z` as one float32 array [L, Z] per sentence."""
    check_has_z(manifest)
    size = manifest.model.latent_size
    remedy = "Give a list of arrays such as `infer` gives."
    try:
        arrays = [np.atleast_2d(np.asarray(each, np.float32)) for each in z]
    except (TypeError, ValueError):
        raise UserError(f"z is not a list of arrays of numbers. {remedy}") from None
    if len(arrays) != sentences:
        raise UserError(f"Got {sentences} sentences and {len(arrays)} z. Give one z for each.")
    wanted = f"(rows, {size})" if manifest.parts.word_z else f"(1, {size})"
    for number, array in enumerate(arrays, 1):
        if array.shape[1:] != (size,) or (len(array) != 1 and not manifest.parts.word_z):
            raise UserError(f"z {number} has the shape {array.shape}, not {wanted}. {remedy}")
        if not (np.abs(array) <= MAX_Z).all():
            raise UserError(f"z {number} holds NaN or a number beyond ±{MAX_Z}. {remedy}")
    return arrays
