"""The guides' examples run. Those that need an extra are in `media/test_guides.py`."""

import re
import shutil

import pytest
from guides import PAGES, ROOT, blocks, check_excerpt, follow, needs_an_extra

from labelkin.experiments import demo

GUIDES = [page for page in PAGES if blocks(page)]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo.run(folder)
    return folder


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, demo_folder):
    shutil.copytree(demo_folder, ".", dirs_exist_ok=True)
    follow([block for block in blocks(page) if not needs_an_extra(block)], cli)


def test_an_excerpt_must_have_been_printed_in_its_order():
    printed = "3 labels are flagged.\nUsed\nWrote report.html.\n"
    check_excerpt("3 labels are flagged.\n...\nWrote report.html.", printed)
    for excerpt in ("3 labels are doubted.", "Wrote report.html.\nUsed"):
        with pytest.raises(AssertionError, match="is not in"):
            check_excerpt(excerpt, printed)


def test_the_reference_names_every_option_and_python_name():
    promised = (ROOT / "tests/interface.txt").read_text()
    options = re.findall(r"^labelkin [a-z ]*?(--?[a-z-]+)", promised, re.MULTILINE)
    owners = "labelkin|Audit|Gain|Project|noise|measures"
    names = re.findall(rf"^(?:{owners})\.(\w+)$", promised, re.MULTILINE)
    assert options
    assert names
    code = " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/reference.md").read_text()))
    assert not {*options, *names} - set(re.findall(r"[\w-]+", code))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]
