import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import DATA, GIVEN, start, table

import labelkin
from labelkin import Dataset, InputError, Project


def test_batches_add_up_to_the_whole_and_the_project_can_be_moved():
    items = DATA.items.rename(columns={"id": "key"}).assign(size=DATA.features[:, 0].round(2))
    late = (DATA.links.map(lambda name: int(name[1:])) >= 200).any(axis=1)
    first = Dataset(
        items[:200],
        id="key",
        text="text",
        use="size",
        links=DATA.links[~late],
        features=DATA.features[:200],
    )
    items[200:].to_csv("more.csv", sep=";", decimal=",", index=False)
    Project.create("p.labelkin", first).add(
        Dataset("more.csv", links=DATA.links[late], features=DATA.features[200:])
    )
    Path("elsewhere").mkdir()
    moved = Project.open(shutil.move("p.labelkin", "elsewhere/odd name?#.db"))
    whole = Dataset(
        items, id="key", text="text", use="size", links=DATA.links, features=DATA.features
    )
    scores = labelkin.audit(whole).findings.set_index("id")["score"][items["key"]]
    np.testing.assert_allclose(moved.export()["score"], scores, atol=0.05)


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (DATA.items[:1], {}, "already has an item 'p0'"),
        (table(a="Theory"), {}, "no column 'text'"),
        (table(a="Theory").assign(text="x"), {"features": np.ones((1, 2))}, "have no --features"),
        (table(a="Theory").assign(text="x"), {"group": "text"}, "--group was fixed"),
        (table(a="Thoery").assign(text="x"), {}, "Did you mean 'Theory'"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(items, options, message):
    with pytest.raises(InputError, match=message):
        start().add(Dataset(items, **options))


def test_votes_reviews_and_trust_arrive_as_answers():
    votes = pd.DataFrame(
        {"id": ["p0"] * 3, "annotator": list("abc"), "label": ["Vision", "Theory", "Theory"]}
    )
    items = DATA.items.assign(sure=DATA.items.index == 1, label=["", *DATA.items["label"][1:]])
    data = Dataset(
        items, annotations=votes, trusted="sure", reviewed=table(p2="Theory", p3="no class fits")
    )
    export = Project.create("p.labelkin", data).export()
    assert list(export["label"][:4]) == ["Theory", GIVEN["p1"], "Theory", ""]
    assert list(export["status"][1:4]) == ["trusted", "trusted", "set aside"]


def test_links_by_position_belong_to_their_own_batch():
    items = DATA.items[["label", "text"]]
    project = Project.create("p.labelkin", Dataset(items[:60]))
    project.add(Dataset(items[60:70], links=np.array([[0], [3]])))
    assert list(project.state().campaign.data.adjacency().nonzero()[0]) == [60, 63]


def test_a_batch_whose_labels_are_not_found_says_so(caplog):
    start().add(Dataset(pd.DataFrame({"id": ["new"], "text": "w0x0", "topic": "Theory"})))
    assert "has no column 'label', so its items are unlabelled" in caplog.text
