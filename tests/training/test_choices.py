"""What a run chooses when it is given no config."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tf_introvnmt
from tf_introvnmt import load_config
from tf_introvnmt.config.dotted_keys import nest
from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.training import run as run_module
from tf_introvnmt.training.choices import Job, choose, with_chosen_settings


def job(pairs, minutes=30, cores=2, has_gpu=False, characters=100):
    return Job(pairs, 14 * pairs, characters, minutes, cores, has_gpu)


def chosen(job, system="introvnmt"):
    settings = {"system": system}
    return config_of(nest(choose(load_config(overrides=settings), job) | settings))


@given(
    job=st.builds(
        job,
        pairs=st.integers(1, 10**8),
        minutes=st.floats(0.001, 1e5) | st.just(math.inf),
        cores=st.integers(1, 256),
        has_gpu=st.booleans(),
        characters=st.integers(1, 6000),
    ),
    system=st.sampled_from(list(SYSTEMS)),
)
def test_any_job_gets_a_valid_config_whose_stages_outlast_their_warm_ups(job, system):
    config = chosen(job, system)
    stages = stages_of(config).values()
    assert sum(stage.share for stage in stages) == pytest.approx(1)
    assert all(stage.warmup_steps < stage.steps for stage in stages)
    assert config.text.vocab_size > 260 + job.characters


def test_z_enters_at_the_readout_only_where_it_is_fitted_to_a_frozen_translator():
    for config in chosen(job(1000)), load_config("multi30k"), load_config("tatoeba"):
        assert config.model.z_enters == "readout"
    for config in chosen(job(1000), "vnmt"), load_config("multi30k_paper"), load_config("wmt14"):
        assert config.model.z_enters == "gates"


def test_the_model_grows_with_the_corpus_and_shrinks_with_the_budget():
    small, medium = chosen(job(1000)), chosen(job(14_000))
    assert small.text.vocab_size < medium.text.vocab_size
    assert small.model.decoder_size < medium.model.decoder_size
    assert chosen(job(14_000, minutes=2)).model.decoder_size < medium.model.decoder_size
    assert chosen(job(170_000)).model.decoder_size == medium.model.decoder_size
    assert chosen(job(170_000, has_gpu=True)).model.decoder_size > medium.model.decoder_size
    assert chosen(job(170_000)).model.dropout < medium.model.dropout


def test_a_student_plans_for_the_time_that_its_teacher_has_left():
    corpus = Corpus(["a sentence"] * 20_000, ["ein Satz " * 20] * 20_000)
    splits = Splits(corpus, corpus.thinned(10), None)

    def stages(minutes, teachers_minutes):
        asked = load_config(overrides={"max_minutes": minutes})
        return with_chosen_settings(asked, asked.given, splits, 0, teachers_minutes).stages

    assert stages(20, 10) == stages(10, 0) != stages(20, 0)


def test_what_is_given_stays_and_the_rest_is_printed_and_stored(tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run_module, "train_stages", interrupt)
    own = {"data.name": "demo", "model.dropout": 0.45, "stages.introvnmt.objective": "paper"}
    with pytest.raises(KeyboardInterrupt):
        tf_introvnmt.train(load_config(overrides=own), tmp_path)
    stored = load_config(tmp_path / "config.yaml")
    introspective = stored.stages.introvnmt
    assert (stored.model.dropout, introspective.objective, introspective.free_nats) == (
        0.45,
        "paper",
        0,
    )
    printed = capsys.readouterr().err
    assert f"vocab_size={stored.text.vocab_size}" in printed
    assert f"steps={stored.stages.rnnsearch.steps}" in printed
    assert "dropout" not in printed
