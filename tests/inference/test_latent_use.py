"""Sampling, inferring and choosing z through `Translator`, on a model with both kinds of z."""

import itertools

import numpy as np
import pytest

from tests.helpers import save_tiny_stage
from tf_introvnmt import UserError
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.inference.style import common_z
from tf_introvnmt.models.weights import Z_PROJECTION, variables_of
from tf_introvnmt.search.mbr import consensus

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_loops")]

SHORT, LONG = "You see the dog.", "My cat hears your old friend because you call the king."
GERMAN = "Du siehst den Hund.", "Sie sehen den alten Hund."


@pytest.fixture(scope="module")
def sdec(tmp_path_factory):
    """An untrained model whose words are readable and depend strongly on z."""
    translator = save_tiny_stage(tmp_path_factory.mktemp("sdec"), "sdec")
    decoder = translator._graph.model.decoder
    pieces = translator._graph.target_tokenizer.vocabulary.pieces
    decoder.output_bias.assign([-20.0 if piece.startswith("<") else 0.0 for piece in pieces])
    decoder.latent_gates.kernel.assign(10 * decoder.latent_gates.kernel)
    return translator


def texts(found):
    return [[hypothesis.text for hypothesis in group] for group in found]


@pytest.mark.parametrize("temperature", [0, 1])
def test_samples_depend_on_the_seed_and_on_nothing_else(sdec, temperature):
    def sample(lines, n, **options):
        return texts(sdec.sample(lines, n, temperature=temperature, **options))

    (alone,) = sample([SHORT], 4, seed=3)
    _, blank, beside = sample([LONG, " ", SHORT], 6, seed=3, batch_size=5)
    assert (blank, beside[:4]) == ([""] * 6, alone)
    assert len({*alone, *sample([SHORT], 4, seed=4)[0]}) == 8


def test_no_spread_and_a_z_of_zero_are_plain_search(sdec):
    plain = sdec.translate([SHORT])
    assert texts(sdec.sample([SHORT], 2, spread=0)) == [plain * 2]
    assert sdec.translate([SHORT] * 2, z=[np.zeros(3), np.zeros((500, 3))]) == plain * 2


def test_examples_set_the_sentences_z_for_search_and_for_samples(sdec, tmp_path):
    rows = "\n".join(f"{target};{SHORT}" for target in GERMAN)
    (tmp_path / "like.csv").write_text(f"Target;Source\n{rows}\n;{LONG}\n")
    styled = sdec.like(tmp_path / "like.csv")
    means = np.array([z[0] for z in sdec.infer([SHORT] * 2, GERMAN)])
    np.testing.assert_allclose(styled.manifest.style, common_z(means), atol=1e-5)

    wanted = sdec.translate([LONG], z=[styled.manifest.style])
    assert styled.translate([LONG]) == wanted != sdec.translate([LONG])
    assert texts(styled.sample([LONG], 1, spread=0)) == [wanted]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "No example has both"),
        ([(SHORT, " ")], "No example has both"),
        ([SHORT], "Item 1 is not a pair"),
        (itertools.repeat((SHORT, GERMAN[0])), "over 1,000 examples"),
        (7, "Give a file, or a list"),
        ("absent.tsv", "Cannot read absent.tsv"),
    ],
)
def test_examples_that_show_no_style_are_refused(sdec, examples, message):
    with pytest.raises(UserError, match=message):
        sdec.like(examples)


def test_a_model_whose_z_was_taken_out_refuses_examples(tmp_path):
    deaf = save_tiny_stage(tmp_path, "vnmt")
    kernel = variables_of(deaf._graph.model)[Z_PROJECTION]
    kernel.assign(0 * kernel)
    with pytest.raises(UserError, match="do not depend on z"):
        deaf.like([(SHORT, target) for target in GERMAN])


@pytest.mark.parametrize("is_swapped", [False, True])
def test_examples_whose_languages_are_swapped_get_a_warning(is_swapped, translator, capsys):
    pairs = list(demo_splits().dev.pairs())[:20]
    translator.like([pair[::-1] if is_swapped else pair for pair in pairs])
    assert ("examples seem to be swapped" in capsys.readouterr().err) == is_swapped


def test_mbr_gives_the_consensus_of_the_same_samples(sdec):
    (samples,) = texts(sdec.sample([SHORT], 6))
    assert texts(sdec.sample([SHORT], 6, mbr=True)) == [[samples[consensus(samples)]]]


def test_a_z_has_a_row_for_the_sentence_and_each_token_whatever_its_batch(sdec):
    together = sdec.infer([SHORT, LONG], GERMAN)
    assert [len(z) - 1 for z in together] == [s.tokens for s in sdec.score([SHORT, LONG], GERMAN)]
    np.testing.assert_allclose(sdec.infer([SHORT], GERMAN[:1])[0], together[0], atol=1e-5)


def test_interpolation_runs_from_one_z_to_the_other(sdec):
    start, end = sdec.infer([SHORT] * 2, GERMAN)
    middle = (np.pad(start, [(0, len(end) - len(start)), (0, 0)]) + end) / 2
    path = sdec.interpolate(SHORT, start, end, 3)
    assert path == sdec.translate([SHORT] * 3, z=[start, middle, end])
    assert path[0] != path[2]


def test_details_add_up_to_the_score_however_the_translation_was_found(sdec):
    lines, z = [SHORT, LONG], sdec.infer([SHORT, LONG], GERMAN)
    for found in (
        sdec.n_best(lines, 3, z=z, details=True),
        sdec.sample(lines, 20, details=True),
        sdec.sample(lines, 2, temperature=0.7, details=True),
    ):
        for line, group in zip(lines, found, strict=True):
            for hypothesis in group:
                (_, score), details = hypothesis, hypothesis.details
                assert np.mean(details.log_probs) == pytest.approx(score, abs=1e-4)
                assert "".join(details.source_tokens) == f" {line}</s>".replace(" ", "▁")
                attention = np.array(details.attention)
                assert attention.shape == (len(details.tokens), len(details.source_tokens))
                np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-5)


def test_details_cover_a_split_line_and_a_blank_one(sdec):
    found = sdec.n_best([SHORT, " ".join([SHORT] * 20), ""], 1, details=True)
    one, split, blank = (best.details for (best,) in found)
    assert (split.tokens, split.attention) == (one.tokens * 20, None)
    shifts = len(one.source_tokens) * np.arange(20)[:, None]
    assert split.alignment == (shifts + one.alignment).ravel().tolist()
    assert blank == ([], [], [], [], []) == sdec.n_best([""], 1, details=True)[0][0].details


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda t: t.sample([SHORT], 257), "from 1 to 256"),
        (lambda t: t.sample([SHORT], 2, seed=-1), "seed is -1"),
        (lambda t: t.sample([SHORT], 2, seed=None), "seed is None"),
        (lambda t: t.sample([SHORT], 2, seed=1.5), "whole number"),
        (lambda t: t.sample([SHORT], 2, spread=float("nan")), "spread is nan"),
        (lambda t: t.translate([SHORT], z=np.zeros((4, 3))), "1 sentences and 4 z"),
        (lambda t: t.translate([SHORT], z=[np.zeros((2, 4))]), r"shape \(2, 4\), not \(rows, 3\)"),
        (lambda t: t.translate([SHORT], z=[np.full(3, np.nan)]), "holds NaN"),
        (lambda t: t.interpolate(SHORT, *GERMAN), "such as `infer` gives"),
    ],
)
def test_misuse_gets_a_remedy(misuse, message, sdec):
    with pytest.raises(UserError, match=message):
        misuse(sdec)


def test_a_model_without_z_says_what_it_lacks(translator_without_z):
    for method in translator_without_z.infer, translator_without_z.reconstruct:
        with pytest.raises(UserError, match="rnnsearch model has no z"):
            method([SHORT], GERMAN[:1])
    with pytest.raises(UserError, match="only its words can be drawn"):
        translator_without_z.sample([SHORT], 2, spread=0.5)
