"""The page's alternatives, from a translator with scripted samples and a scripted beam."""

from types import SimpleNamespace

from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.serving.preview.alternatives import find_alternatives


def hypothesis(text):
    made = Hypothesis(text, -1.0)
    made.warnings = (f"Check {text}.",)
    return made


def alternatives(samples, beam):
    """Each letter is a translation. The model's own is "a", and without `samples` it has no z."""

    def n_best(_, n):
        return [list(map(hypothesis, "a" if n == 1 else beam))]

    translator = SimpleNamespace(
        manifest=SimpleNamespace(parts=SimpleNamespace(has_z=bool(samples)), functions=None),
        n_best=n_best,
        sample=lambda *_, **__: [list(map(hypothesis, samples))],
    )
    found, note = find_alternatives(translator, "text", take_turn=lambda call: call())
    assert all(each.warnings == (f"Check {each.text}.",) for each in found)
    return [(each.text, each.origin) for each in found], note


def test_samples_come_by_frequency_and_the_beam_fills_up_with_new_texts():
    found, note = alternatives(samples="bccacccaab", beam="acdd efghi")
    assert found == [
        ("a", "The model's own translation, and 3 of 10 samples of z"),
        ("c", "5 of 10 samples of z"),
        ("b", "2 of 10 samples of z"),
        ("d", "Rank 3 in a beam of 10"),
        ("e", "Rank 6 in a beam of 10"),
    ]
    assert note == ""


def test_enough_samples_need_no_beam():
    found, _ = alternatives(samples="bcdefggggg", beam=None)
    assert [text for text, _ in found] == list("agbcdef")
    assert found[0] == ("a", "The model's own translation")


def test_it_says_why_none_comes_from_z():
    for samples, reason in ("a" * 10, "Every sample of z gave the same"), ("", "has no z"):
        found, note = alternatives(samples, beam="bacdefghij")
        assert [text for text, _ in found] == list("abcde")
        assert reason in note


def test_a_lone_translation_comes_with_the_reason():
    found, note = alternatives(samples="a" * 10, beam="a" * 10)
    assert len(found) == 1
    assert note.endswith("10 samples of z and a beam of 10 gave no other translation.")
