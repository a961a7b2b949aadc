"""The guides' examples run. Those that need an extra are in `media/test_guides.py`."""

import re
import shutil

import pytest
from guides import FROM_PIXELS, PAGES, blocks, follow

from labelkin.experiments import demo

GUIDES = [page for page in PAGES if blocks(page) and page.name not in FROM_PIXELS]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo.run(folder)
    return folder


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, demo_folder):
    shutil.copytree(demo_folder, ".", dirs_exist_ok=True)
    follow([block for block in blocks(page) if "--embed" not in block[1]], cli)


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
