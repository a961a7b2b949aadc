"""The guides' examples that need an extra."""

from pathlib import Path

import pandas as pd
import pytest
from drawn import folders, video
from guides import ROOT, blocks, follow
from made_up import world

from labelkin.models import pictures

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def _with_a_quick_detector(monkeypatch):
    """The drawings hold no objects, so there is no need to enlarge them."""
    monkeypatch.setattr(pictures, "SHORTEST", 32)


def test_scenes(cli):
    folders(5)
    follow(blocks(ROOT / "docs/scenes.md"), cli)
    assert Path("report.html").exists()


def test_activities(cli, xclip):
    video("kitchen.mp4", 40)
    starts = pd.Series(range(0, 40, 4))
    columns = {"video": "kitchen.mp4", "sequence": "kitchen", "start": starts, "end": starts + 3}
    pd.DataFrame(columns | {"label": ["reach"] * 5 + ["pour"] * 5}).to_csv(
        "segments.csv", index=False
    )
    follow(blocks(ROOT / "docs/activities.md"), cli)
    assert len(pd.read_csv("data/items.csv")) == 10


def test_embeddings(cli):
    world(40).save()
    follow([block for block in blocks(ROOT / "docs/documents.md") if "--embed" in block[1]], cli)
