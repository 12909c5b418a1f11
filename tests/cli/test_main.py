import subprocess
import sys

import pytest

from tf_introvnmt.cli.main import COMMANDS, run


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_of_its_own_with_an_example(name, capsys):
    assert run([name, "--help"]) == 0
    text = capsys.readouterr().out
    assert f"introvnmt {name} --" in text
    assert ("--run_dir" in text) == (name in ("train", "distill", "report"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "Did you mean 'train'?"),
        ("train --config=demo", "--run_dir is missing"),
        ("train demo", "'demo' is not a flag"),
        ("train --confg=demo", "Did you mean: config"),
        ("train --config=demo --run_dir=run --seed=x", "--seed=x"),
        ("train --config=demo --run_dir=run --set=seed", "has no value"),
        ("train --config=demo --run_dir=run --source=a", "give both source and target"),
        ("train --config=demo --run_dir=run --source=a --target=b", "Cannot read a"),
        ("train --config=demo --set=data.name=null --run_dir=run", "names no corpus"),
        ("train --config=demo --run_dir=run --init_from=absent", "absent does not exist"),
        ("train --config=demo --run_dir=run --langs=de,en", "The demo corpus is en,de"),
        ("data", "Give --corpus, or --source and --target"),
        ("data --corpus=a --source=b --target=c", "not all three"),
        ("data --corpus=a --output=out.tsv", "Cannot read a"),
        ("data --corpus=a --columns=0,1", "greater than 0"),
        ("data --source=- --target=-", "--corpus=-"),
        ("average --model=absent --output=out", "absent does not exist"),
        ("filter --model=absent --corpus=a", "Give either --keep"),
        ("filter --model=absent --corpus=a --keep=0.5 --threshold=0.5", "Give either --keep"),
        ("filter --model=absent --corpus=a --keep=80", "as in 0.8"),
        ("filter --model=absent --corpus=a --threshold=nan", "from 0 to 1"),
        ("filter --model=absent --corpus=a --keep=1 --output=out.tsv", "absent does not exist"),
        ("data --corpus=a --output=out.TMX.gz", "cannot be written as a .tmx file"),
        ("report --run_dir=absent", "holds no trained stage"),
        ("train --flagfile=absent", "absent"),
        ("translate --model=absent", "absent does not exist"),
        ("translate --model=one,two", "give --model once for each"),
        ("translate --model=absent --input=in.en", "Cannot read in.en"),
        ("translate --model=absent --output=.", "is a folder"),
        ("translate --model=absent --output=no/out.de", "there is no folder"),
        ("translate --model=absent --output=out.de", "absent does not exist"),
        ("translate --model=absent --beam_size=65", "from 1 to 64"),
        ("translate --model=absent --output=new/", "is a folder"),
        ("translate --model=absent --output=out.xlsx", "no .xlsx file"),
        ("translate --model=absent --output=out.TMX.gz", "no .tmx file"),
        ("translate --model=absent --output=out.tar.gz", "no .tar file"),
        ("translate --model=absent --output=out.html", "no .html file"),
        ("translate --model=absent --output=out.jsonl", "Give --format=jsonl"),
        ("translate --model=absent --output=out.json --format=jsonl", "End its name in .jsonl"),
        ("report --run_dir=absent --output=report.pdf", "End its name in .html"),
        ("translate --model=a --model=", "--model is missing"),
        ("score --model=a --model=b", "--model is given twice"),
        ("serve --model a --port=1 -model a", "--model is given twice"),
        ("translate --model=a --input=x --input=y", "--input is given twice"),
        ("score --model=a --source=x --target=y --target=z", "--target is given twice"),
        ("export --model=a --export_dir=x --export_dir=y", "--export_dir is given twice"),
        ("train --config=demo --dev_corpus=x --dev_corpus=y", "--dev_corpus is given twice"),
        ("average --model=a --model=b --output=x --output=y", "--output is given twice"),
        ("score --model=absent --corpus=absent --batch_size=0", "batch_size is 0"),
        ("translate --flagfile", "has no value"),
        ("translate --model=\x1b[2Jabsent", r"\x1b[2Jabsent does not exist"),
        ("translate --model=absent --quality", "Give --format=jsonl"),
        ("translate --server=http://h --quality --format=jsonl", "give --model"),
        ("translate --server=localhost:8501", "http://HOST:8501"),
        ("translate --server=http://h --model=m", "one or the other"),
        ("translate --server=http://h --beam_size=2", "--beam_size cannot be sent"),
        ("translate --server=http://h --timeout=0", "timeout is 0"),
        ("translate --model=absent --timeout=5", "applies to a server alone"),
        ("train --config=demo --run_dir=run --langs=en", "as in en,de"),
        ("serve --model=absent", "absent does not exist"),
        ("serve --model=absent --host=", "--host is missing"),
        ("serve --model=absent --port=70000", "from 0 to 65535"),
        ("serve --model=absent --model_name=a/b", "does not fit in a URL"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(line.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert message in err


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8-sig", "absent does not exist"), ("utf-16", "Save it as UTF-8")],
)
def test_a_flagfile_as_windows_saves_it(encoding, message, tmp_path, capsys):
    (tmp_path / "flags").write_text("--model=absent\r\n--n_best=2\r\n", encoding)
    assert run(["translate", f"--flagfile={tmp_path / 'flags'}"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--flagfile=first --model=mine", "mine does not exist"),
        ("--flagfile first --flagfile=second", "two does not exist"),
        ("--flagfile=nested", "outer does not exist"),
        ("--model=mine --flagfile=first", "--model is given twice"),
        ("--flagfile=twice", "one does not exist"),  # which is an ensemble
        ("--flagfile=twice --model=mine --model=yours", "mine does not exist"),
        ("--flagfile=circle", "does not name itself"),
        ("--flagfile=nested --output=first", "same file as the input first"),
    ],
)
def test_only_a_flagfiles_path_may_be_overridden(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flagfiles = {
        "first": "# a comment\n\n--model=one\n",
        "second": "--model=two\n",
        "nested": "--flagfile=first\n--model=outer\n",
        "twice": "--model=one\n--flagfile=\n--model=two\n",
        "circle": "--flagfile=circle\n",
    }
    for name, text in flagfiles.items():
        (tmp_path / name).write_text(text)
    assert run(["translate", *line.split()]) == 1
    assert message in capsys.readouterr().err


def test_help_and_mistakes_do_not_wait_for_tensorflow(tmp_path):
    program = """
import sys
from tf_introvnmt.cli.main import run
assert run(["train", "--help"]) == 0
assert run(["train", "--config=demo", "--run_dir=" + sys.argv[1], "--source=a", "--target=b"]) == 1
print("tensorflow" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert output.endswith("\nFalse\n")
