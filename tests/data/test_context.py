import json
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import assert_same_findings, audit, encoded, notes, world

from labelkin import InputError

FOUR = pd.DataFrame({"id": list("abcd"), "label": list("xyxy")})


def links(*rows, columns=("source", "target")):
    return pd.DataFrame([list(row) for row in rows], columns=columns)


def pairs(relation):
    return {
        "abcd"[one] + "abcd"[other] for one, other in zip(*relation.weights.nonzero(), strict=True)
    }


def test_self_links_repeats_and_both_directions_change_nothing():
    data = world(90)
    messy = [data.links, data.links[:20], data.links.set_axis(["target", "source"], axis=1)]
    messy.append(pd.DataFrame({"source": data.items["id"], "target": data.items["id"]}))
    assert_same_findings(
        audit(data.items, links=pd.concat(messy)), audit(data.items, links=data.links)
    )


@pytest.mark.parametrize(
    "source",
    [
        links("ab", "bc", columns=("from", "to")),
        [links("ab"), links("cb")],
        networkx.Graph(["ab", "bc"]),
        np.array([[0, 1], [1, 2]]),
        sp.coo_array(([1, 1], ([0, 1], [1, 2])), shape=(4, 4)),
    ],
)
def test_every_form_of_links(source):
    (relation,) = encoded(FOUR, links=source).relations
    assert pairs(relation) == {"ab", "ba", "bc", "cb"}


def test_types_keep_their_direction_and_a_repeat_its_largest_weight():
    rows = [
        ("a", "b", "cites", 1),
        ("a", "b", "cites", 6),
        ("c", "d", "cites", 2),
        ("d", "a", "", 1),
    ]
    plain, cites = encoded(
        FOUR, links=links(*rows, columns=["source", "target", "type", "weight"])
    ).relations
    assert (pairs(plain), pairs(cites)) == ({"ad", "da"}, {"ab", "cd"})
    assert cites.weights[0, 1] == 3 * cites.weights[2, 3]
    assert pairs(encoded(FOUR, links=links("da"), directed=True).relations[0]) == {"da"}


def test_unknown_ids_are_skipped_with_a_count_unless_most_are_unknown():
    data = world(60)
    stray = pd.concat([data.links, links(("p1", "ghost"), ("ghost", "p2"))])
    assert "2 rows of 182 with an id that is not among the items, such as 'ghost'" in notes(
        audit(data.items, links=stray)
    )
    with pytest.raises(InputError, match="check --id"):
        encoded(FOUR, links=links("ab", "az", "zb"))


@pytest.mark.parametrize("text", ["", "source,target\n", "source,target\np0,p1\n", "hub"])
def test_few_links_or_one_hub(text):
    data = world(120)
    hub = "source,target\n" + "".join(f"p0,{other}\n" for other in data.items["id"])
    Path("links.csv").write_text(hub if text == "hub" else text)
    assert data.caught(audit(data.items, links="links.csv")) > 0.7


def test_a_huge_group_is_one_attribute_and_no_links():
    data = encoded(pd.DataFrame({"label": ["x", "y"] * 50_000, "site": "one"}), group="site")
    assert (data.relations, data.attributes[0].values) == ((), ["one"])


def test_tags():
    (tags,) = encoded(
        FOUR.assign(tags=["p, q", '["q", "r s"]', "", "p|r s"]), tags="tags"
    ).attributes
    assert tags.values == ["p", "q", "r s"]
    assert tags.matrix(4).toarray().tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1]]


def test_order_and_nearness_in_dates():
    days = ["2024-03-01 10:00", "2024-02-28", "2024-03-01 11:30", "2024-03-01 10:30"]
    items = FOUR.assign(day=days, clip=list("1112"))
    order, near = encoded(items, sequence="clip", start="day", within="2h").relations
    assert (pairs(order), pairs(near)) == ({"ba", "ac"}, {"ac", "ca"})


@pytest.mark.parametrize("within", [None, 6])
def test_nearness_against_brute_force(within):
    rng = np.random.default_rng(0)
    clip, start, x, y = rng.integers(3, size=80), *rng.uniform(0, 50, (3, 80))
    end = start + rng.uniform(0, 5, 80)
    items = pd.DataFrame({"label": "a", "clip": clip, "start": start, "end": end, "x": x, "y": y})
    options = {"sequence": "clip", "start": "start", "end": "end", "position": "x,y", "radius": 15}
    near = encoded(items, within=within, **options).relations[-1].weights.toarray() > 0
    expected = (clip == clip[:, None]) & (np.hypot(x - x[:, None], y - y[:, None]) <= 15)
    if within:
        expected &= np.maximum(start - end[:, None], start[:, None] - end) <= within
    np.testing.assert_array_equal(near, expected & ~np.eye(80, dtype=bool))


COCO = {
    "images": [
        {"id": 9, "file_name": "b.jpg"},
        {"id": 4, "file_name": "d.jpg"},
        {"id": 5, "file_name": "a.jpg"},
    ],
    "categories": [{"id": 1, "name": "person"}, {"id": 65, "name": "bed"}],
}
FOUND = [{"image_id": 9, "category_id": 65}] * 2 + [{"image_id": 4, "category_id": 1}]


def test_coco_results_and_annotation_files():
    Path("names.json").write_text(json.dumps(COCO | {"annotations": FOUND}))
    Path("results.json").write_text(json.dumps([row | {"score": 0.25} for row in FOUND]))
    Path("none.json").write_text("[]")
    (scored,) = encoded(FOUR, attributes="results.json", coco_names="names.json").attributes
    (drawn,) = encoded(FOUR, attributes="names.json").attributes
    assert scored.values == drawn.values == ["bed", "person"]
    assert drawn.matrix(4).toarray().tolist() == [[0, 0], [2, 0], [0, 0], [0, 1]]
    assert scored.matrix(4).toarray().tolist() == [[0, 0], [0.5, 0], [0, 0], [0, 0.25]]
    assert not encoded(FOUR, attributes="none.json").attributes
