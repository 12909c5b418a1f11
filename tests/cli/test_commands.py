import json
import os
import subprocess
import sys

import pytest

import tf_introvnmt
from tests.conftest import unpack_stored_run
from tests.helpers import write_lines
from tf_introvnmt import api
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits

pytestmark = pytest.mark.slow

DEV = demo_splits().dev


@pytest.fixture
def command(stored_run, translator, translator_without_z, monkeypatch, capsys):
    """Runs a command on the stored run, whose models are loaded once, and gives what it printed."""

    def load(model, *_, **__):
        return translator_without_z if str(model).endswith("rnnsearch") else translator

    monkeypatch.setattr(api, "load", load)

    def command(name, *flags, model=stored_run):
        assert run([name, f"--model={model}", *flags]) == 0
        return capsys.readouterr().out

    return command


@pytest.fixture
def corpus(tmp_path):
    source = write_lines(tmp_path / "dev.en", DEV.sources)
    return f"--source={source}", f"--target={write_lines(tmp_path / 'dev.de', DEV.targets)}"


def test_translate_keeps_lines_in_step_across_chunks(command, translator, tmp_path):
    blanks = ["", "  ", "\t", "\u200b"]
    lines = [blanks[i // 4 % 4] if i % 4 == 0 else DEV.sources[i] for i in range(100)]
    out = command("translate", f"--input={write_lines(tmp_path / 'in', lines)}", "--batch_size=2")
    assert out.split("\n") == [*translator.translate(lines), ""]
    is_blank = [not line.strip(" \t\u200b") for line in out.splitlines()]
    assert is_blank == [i % 4 == 0 for i in range(100)]


def test_n_best_is_one_line_in_either_format(command, tmp_path):
    lines = ['The "dog"\u2028sees you.', ""]
    flags = f"--input={write_lines(tmp_path / 'in', lines)}", "--n_best=3"
    rows = list(map(json.loads, command("translate", *flags, "--format=jsonl").splitlines()))
    assert [row["source"] for row in rows] == lines
    assert len(rows[0]["scores"]) == len(set(rows[0]["translations"])) == 3
    assert all("\u2028" in text for text in rows[0]["translations"])
    plain = "\t".join(rows[0]["translations"]).replace("\u2028", " ")
    assert command("translate", *flags) == f"{plain}\n\n"


def test_samples_and_their_consensus_are_those_of_the_api(command, translator, tmp_path):
    lines = ["You see the dog.", ""]
    flags = f"--input={write_lines(tmp_path / 'in', lines)}", "--seed=5", "--temperature=1"
    samples = [sample.text for sample in translator.sample(lines, 4, seed=5, temperature=1)[0]]
    assert command("translate", *flags, "--samples=4") == "\t".join(samples) + "\n\n"
    (best,), _ = translator.sample(lines, 20, seed=5, temperature=1, mbr=True, details=True)
    out = command("translate", *flags, "--mbr", "--format=jsonl", "--details")
    row = json.loads(out.splitlines()[0])
    assert (row["translations"], row["details"]) == ([best.text], [best.details._asdict()])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("translate --samples=3 --n_best=2", "one or the other"),
        ("translate --samples=0", "from 1 to 256"),
        ("translate --temperature=1", "Give --samples too"),
        ("translate --details", "Give --format=jsonl too"),
        ("evaluate --source=a --target=b --samples=1", "from 2 to 32"),
        ("evaluate --split=dev --draws=5", "Give --diagnostics too"),
        ("evaluate --source=a --split=dev", "one or the other"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(flags, message, capsys):
    assert run([*flags.split(), "--model=nowhere"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.long
def test_evaluate_takes_references_as_files_or_as_groups(command, translator, tmp_path):
    # On two clauses the tiny model may ramble, past the length that diagnostics take.
    sources = [source for source in DEV.sources if "because" not in source][:20]
    ours = translator.translate(sources)
    texts = {
        "en": sources,
        "de": ["Nein."] * 10 + ours[10:],
        "more": ours[:10] + [""] * 10,
        "all.en": sources + sources[:10],
        "all.de": ["Nein."] * 10 + ours[10:] + ours[:10],
    }
    path = {name: write_lines(tmp_path / name, lines) for name, lines in texts.items()}
    files = f"--source={path['en']}", f"--target={path['de']}", f"--reference={path['more']}"
    groups = f"--source={path['all.en']}", f"--target={path['all.de']}", "--group"
    more = "--samples=2", "--diagnostics", "--draws=2"
    out = command("evaluate", *files, *more, "--format=json")
    assert command("evaluate", *groups, *more, "--format=json") == out
    (found,) = json.loads(out)
    assert (round(found["BLEU"]["score"]), found["diagnostics"]["pairs"]) == (100, 30)
    text = command("evaluate", *files, *more)
    assert f"rate {round(found['diagnostics']['rate'], 2):g}" in " ".join(text.split())
    assert f"distinct {round(found['samples']['distinct'], 2):g}" in " ".join(text.split())


def test_evaluate_finds_a_runs_own_dev_set(command, corpus):
    greedy = "evaluate", "--beam_size=1"
    assert command(*greedy, "--split=dev") == command(*greedy, *corpus)


@pytest.mark.parametrize(
    ("second", "flags", "message"),
    [
        ("rnnsearch", "--samples=2 --spread=0.5", "rnnsearch: This rnnsearch model has no z"),
        ("export", "--samples=2", "export: This export is of format 1"),
        ("export", "--diagnostics", "export: This export is of format 1"),
    ],
)
def test_evaluate_names_an_unfit_model_before_it_loads_any(
    second, flags, message, stored_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.delattr(api, "load")
    models = f"--model={stored_run}", f"--model={unpack_stored_run(tmp_path, 1) / second}"
    assert run(["evaluate", *models, "--split=dev", *flags.split()]) == 1
    assert message in capsys.readouterr().err


def test_a_failed_translation_keeps_the_old_output(command, stored_run, tmp_path, capsys):
    (tmp_path / "in").write_bytes(b"The dog sees you.\n" * 20 + b"\xff\n")
    (tmp_path / "out").write_text("old")
    files = f"--input={tmp_path / 'in'}", f"--output={tmp_path / 'out'}"
    assert run(["translate", f"--model={stored_run}", *files, "--batch_size=1"]) == 1
    assert "Line 21" in capsys.readouterr().err
    assert (tmp_path / "out").read_text() == "old"


def test_logged_and_evaluated_bleu_are_the_sacrebleu_commands(command, corpus, expected, tmp_path):
    output = tmp_path / "output.de"
    command("translate", f"--input={tmp_path / 'dev.en'}", f"--output={output}", "--beam_size=1")
    sacrebleu = [sys.executable, "-m", "sacrebleu", tmp_path / "dev.de", "-i", output, "-w", "4"]
    theirs = json.loads(subprocess.check_output(sacrebleu))
    (ours,) = json.loads(command("evaluate", *corpus, "--beam_size=1", "--format=json"))
    assert 10 < theirs["score"] < 100
    assert ours["BLEU"]["signature"] == theirs["signature"]
    assert ours["BLEU"]["score"] == pytest.approx(theirs["score"], abs=1e-4)
    assert expected["logged_dev_bleu"] == pytest.approx(theirs["score"], abs=1e-4)


def test_evaluate_tests_a_later_model_against_the_first_as_sacrebleu_does(
    command, corpus, stored_run, translator, translator_without_z, tmp_path
):
    outputs = [
        write_lines(tmp_path / name, model.translate(DEV.sources, beam_size=1))
        for name, model in {"first": translator, "second": translator_without_z}.items()
    ]
    sacrebleu = [sys.executable, "-m", "sacrebleu", tmp_path / "dev.de", "-i", *outputs]
    paired_test = "--metrics", "bleu", "--paired-bs", "--format", "json", "--quiet"
    theirs = [
        system["BLEU"] for system in json.loads(subprocess.check_output([*sacrebleu, *paired_test]))
    ]

    flags = f"--model={stored_run / 'rnnsearch'}", *corpus, "--beam_size=1"
    first, second = json.loads(command("evaluate", *flags, "--format=json"))
    assert first["BLEU"]["score"] == pytest.approx(theirs[0]["score"])
    assert second["BLEU"]["score"] == pytest.approx(theirs[1]["score"])
    assert first["BLEU"]["score"] != second["BLEU"]["score"]
    assert "p_value" not in first["BLEU"]
    assert second["BLEU"]["p_value"] == pytest.approx(theirs[1]["p_value"])
    assert 0 < second["BLEU"]["p_value"] < 1

    lines = command("evaluate", *flags).splitlines()
    assert ["p = " in line for line in lines] == [False] * 5 + [True] * 3
    assert f"p = {theirs[1]['p_value']:.3f}" in lines[5]


def test_score_prints_a_row_for_each_pair(command, corpus, translator):
    header, *rows = (line.split("\t") for line in command("score", *corpus).splitlines())
    assert header == ["log_prob", "tokens", "kl", "quality"]
    for row, score in zip(rows, translator.score(DEV.sources, DEV.targets), strict=True):
        assert list(map(float, row)) == pytest.approx(score, rel=1e-5)


@pytest.mark.parametrize("flags", [["score"], ["evaluate", "--beam_size=1"]])
def test_one_file_with_both_sides_equals_two(flags, command, corpus, tmp_path):
    table = write_lines(tmp_path / "a.csv", ["DE;EN", *(f"{y};{x}" for x, y in DEV.pairs())])
    assert command(*flags, f"--corpus={table}", "--langs=en,de") == command(*flags, *corpus)


def test_score_warns_of_one_file_given_as_both_sides(command, stored_run, tmp_path, capsys):
    text = write_lines(tmp_path / "dev.en", DEV.sources[:40])
    assert run(["score", f"--model={stored_run}", f"--source={text}", f"--target={text}"]) == 0
    assert "Warning: " in capsys.readouterr().err


def test_score_has_no_kl_without_a_latent(command, corpus, stored_run):
    out = command("score", *corpus, model=stored_run / "rnnsearch")
    assert out.startswith("log_prob\ttokens\n-")


def test_translate_gives_the_quality_that_score_does(command, translator, tmp_path):
    lines = ["", "You see the dog.", "cat " * 2600]
    flags = f"--input={write_lines(tmp_path / 'in', lines)}", "--n_best=2", "--format=jsonl"
    blank, row, long = map(json.loads, command("translate", *flags, "--quality").splitlines())
    scores = translator.score([row["source"]] * 2, row["translations"])
    assert row["qualities"] == pytest.approx([score.quality for score in scores], abs=1e-5)
    assert blank["qualities"] == long["qualities"] == [None, None]


def test_quality_is_refused_before_a_model_without_z_is_loaded(stored_run, monkeypatch, capsys):
    monkeypatch.delattr(api, "load")
    flags = f"--model={stored_run / 'rnnsearch'}", "--format=jsonl", "--quality"
    assert run(["translate", *flags]) == 1
    assert "This rnnsearch model has no z" in capsys.readouterr().err


def test_filter_drops_the_misaligned_pairs(command, tmp_path):
    x, y = DEV.sources[:60], DEV.targets[:60]
    rows = [f"{x[i]}\t{y[i if i % 3 else i - 1]}" for i in range(60)]
    corpus = f"--corpus={write_lines(tmp_path / 'a.tsv', rows)}"
    kept = command("filter", corpus, "--keep=0.6").splitlines()
    assert len(kept) == 36
    assert kept == [row for i, row in enumerate(rows) if i % 3 and row in kept]


def test_a_filter_that_keeps_nothing_leaves_the_output_as_it_was(
    command, corpus, stored_run, tmp_path, capsys
):
    output = write_lines(tmp_path / "clean.tsv", ["old"])
    flags = f"--model={stored_run}", *corpus, "--threshold=1", f"--output={output}"
    assert run(["filter", *flags]) == 1
    assert "Kept 0 of 300 pairs" in capsys.readouterr().err
    assert (tmp_path / "clean.tsv").read_text() == "old\n"


@pytest.mark.long
def test_export_prints_the_new_version_and_a_tilde_is_the_home_folder(
    run_copy, expected, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(run_copy)
    write_lines(tmp_path / "in", expected["sources"])
    assert run(["export", "--model=~/run/export", "--export_dir=~/models [en-de]"]) == 0
    assert capsys.readouterr() == (f"{tmp_path / 'models [en-de]/1'}\n", "")
    assert run(["translate", "--model=~/models [en-de]", "--input=~/in", "--output=~/out"]) == 0
    assert (tmp_path / "out").read_text("utf-8").splitlines() == expected["translations"]["export"]
    assert not (run_copy / "~").exists()


@pytest.mark.long
def test_a_pipe_carries_translations_and_no_chatter(stored_run, expected):
    ours = ("TF_", "KERAS_")  # set by this process, as they would not be in a user's shell
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {"LC_ALL": "C"}
    stage = stored_run / "introvnmt"
    process = subprocess.run(
        [sys.executable, "-m", tf_introvnmt.__name__, "translate", f"--model={stage}"],
        input="\n".join(expected["sources"]).encode(),
        capture_output=True,
        env=environment,
        check=True,
    )
    assert process.stdout.decode().splitlines() == expected["translations"]["introvnmt"]
    assert process.stderr == b""
