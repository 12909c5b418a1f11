"""The manual's links, paths and API reference are true. test_demo.py runs its examples."""

import functools
import re
from pathlib import Path

import pytest

import tf_introvnmt
from tf_introvnmt import extending
from tools import api_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
FOLDERS = [ROOT, ROOT / "tf_introvnmt"]  # the manual gives a path from either


def name_of(page):
    return page.name


@functools.cache
def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """The headings, as GitHub spells them in an address."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def missing_paths(text):
    """The source files and tools that `text` names, and that do not exist."""
    paths = re.findall(r"(?<![\w/.])((?:\w+/)+\w+\.py|(?:tools|tests|configs)/[\w/.]*\w)", text)
    paths += [name.replace(".", "/") + ".py" for name in re.findall(r"-m (tools[\w.]*\w)", text)]
    return [path for path in paths if not any((folder / path).exists() for folder in FOLDERS)]


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=name_of)
def test_every_link_resolves(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_source_path_exists(page):
    assert missing_paths(page.read_text(encoding="utf-8")) == []


def test_a_broken_link_and_a_missing_path_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Using `z`?\n[a](#using-z) [b](#gone) [c](gone.md) [d](page.md#using-z)")
    assert broken_links(page) == ["#gone", "gone.md"]
    text = "`models/sdec.py`, `models/gone.py` and python -m tools.gone"
    assert missing_paths(text) == ["models/gone.py", "tools/gone.py"]


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert {f"docs/{page.name}" for page in pages} <= set(links(readme))


def test_the_api_reference_is_current_and_has_every_public_name():
    page = api_reference.PAGE.read_text(encoding="utf-8")
    assert page == api_reference.reference(), "Run: python -m tools.api_reference"
    for name in *tf_introvnmt.__all__, *extending.__all__:
        assert f"\n### {name}\n" in page
    assert "- `beam_size`: 1 is greedy search" in page
    assert "#### `Objective.losses`" in page
    assert "z: Iterable[ArrayLike] | None = None" in page
