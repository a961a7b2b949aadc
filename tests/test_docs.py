"""The guides' examples run. Those that need an extra are in `media/test_guides.py`."""

import os
import re
import shutil

import pytest
import typer.main
from guides import PAGES, ROOT, blocks, check_excerpt, follow, needs_an_extra, refreshed
from made_up import world

import labelkin
from labelkin.cli import app
from labelkin.experiments import demo

GUIDES = [page for page in PAGES if not all(map(needs_an_extra, blocks(page)))]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo.run(folder)
    return folder


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, demo_folder):
    shutil.copytree(demo_folder, ".", dirs_exist_ok=True)
    steps = [block for block in blocks(page) if not needs_an_extra(block)]
    follow(steps, cli, refresh=page if os.environ.get("LABELKIN_REFRESH_GUIDES") else None)


def test_an_excerpt_must_have_been_printed_in_its_order():
    printed = "3 labels are flagged.\nUsed\nWrote report.html.\n"
    check_excerpt("3 labels are flagged.\n...\nWrote report.html.", printed)
    for excerpt in ("3 labels are doubted.", "Wrote report.html.\nUsed"):
        with pytest.raises(AssertionError, match="is not in"):
            check_excerpt(excerpt, printed)


def test_a_refreshed_excerpt_shows_the_same_parts_of_the_new_output():
    printed = (
        "1 label is flagged.\nAbout 2 are wrong.\n\nUsed\n  text\n\n"
        "Top suspects\n  id  reason  \n  7   a long\n      one\n  8   short\n\nWrote a.csv.\n"
    )
    old = "30 labels are flagged.\n...\nTop suspects\n  id  reason\n  5   other\n...\n"
    new = "1 label is flagged.\n...\nTop suspects\n  id  reason\n  7   a long\n      one\n...\n"
    assert refreshed(old, printed) == refreshed(new, printed) == new
    with pytest.raises(AssertionError, match="Nothing like 'Patterns"):
        refreshed("Patterns\n", printed)


def options_of(command):
    for parameter in command.params:
        yield from (name for name in parameter.opts[:1] if name.startswith("-"))
    for subcommand in getattr(command, "commands", {}).values():
        yield from options_of(subcommand)


def names_in_the_reference():
    code = " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/reference.md").read_text("utf-8")))
    return set(re.findall(r"[\w-]+", code))


def test_the_reference_names_every_command_and_option():
    command = typer.main.get_command(app)
    names = {*command.commands, *options_of(command)}
    assert {"audit", "--label"} < names
    assert not names - names_in_the_reference()


def test_the_reference_names_every_key_of_json(cli):
    world(60).save()
    lines = [
        "audit items.csv --text text --target 0.1 --cleaned cleaned.csv --issues issues.csv",
        "diff items.csv cleaned.csv --text text",
        "init p.labelkin items.csv --text text",
        "ask p.labelkin -n 5",
        "answer p.labelkin batch.csv",
        "status p.labelkin",
    ]
    keys = {key for line in lines for key in cli(line, "--json").json}
    assert "certificate" in keys
    assert not keys - names_in_the_reference()


@pytest.mark.parametrize("name", labelkin.__all__)
def test_each_public_name_is_in_the_python_reference_with_an_example(name):
    assert f"::: labelkin.{name}\n" in (ROOT / "docs/python.md").read_text("utf-8")
    public = getattr(labelkin, name)
    for one in [getattr(public, member) for member in getattr(public, "__all__", [])] or [public]:
        assert re.search(r"Examples:.*>>> ", one.__doc__, re.DOTALL)


@pytest.mark.parametrize("name", ["Audit", "Diff", "Gain"])
def test_each_member_of_a_result_has_an_example(name):
    members = {key: one for key, one in vars(getattr(labelkin, name)).items() if key[0] != "_"}
    assert "summary" in members
    assert not [key for key, one in members.items() if ">>> " not in one.__doc__]


def test_the_modules_that_the_pages_name_exist():
    text = " ".join(page.read_text("utf-8") for page in PAGES)
    paths = set(re.findall(r"`(\w+/[\w/]+\.py)`", text))
    assert "auditing/__init__.py" in paths
    roots = ROOT, ROOT / "src", ROOT / "src/labelkin"
    assert not {path for path in paths if not any((root / path).exists() for root in roots)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor and not anchor.startswith("labelkin."):  # `make docs` checks the generated ones
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]
