"""Every count in a reason is recounted from the user's tables."""

import re
from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
from made_up import audit, notes, world

import labelkin


def claims(result, pattern):
    flagged = result.findings.query("flagged")
    found = [(row, re.search(pattern, row.reason)) for row in flagged.itertuples()]
    found = [(row, match.groups()) for row, match in found if match]
    assert len(found) > len(flagged) / 2
    return found


def test_counts_of_linked_items():
    data = world()
    labels, graph = data.items.set_index("id")["label"], networkx.from_pandas_edgelist(data.links)
    result = audit(data.items[["id", "label"]], links=data.links)
    for row, (some, of, name) in claims(result, r"(\d+) of (\d+) linked items? (?:is|are) (\w+)"):
        others = labels[list(set(graph[row.id]) - {row.id})]
        assert (int(some), int(of), name) == ((others == name).sum(), len(others), row.suggested)


def test_counts_of_the_other_holders_of_an_attribute():
    data = world()
    labels = data.items.set_index("id")["label"]
    result = audit(data.items[["id", "label"]], attributes=data.attributes)
    for row, (some, of, thing, name) in claims(
        result, r"(\d+) of (\d+) other items with '(.*?)' are (\w+)"
    ):
        holders = set(data.attributes["id"][data.attributes["attribute"] == thing])
        assert row.id in holders
        others = labels[list(holders - {row.id})]
        assert (int(some), int(of)) == ((others == name).sum(), len(others))


def test_the_small_probabilities_of_many_classes_are_seen_to_differ():
    data = world(1500, [f"c{number}" for number in range(150)], noise=0.3, signal=2)
    result = audit(data.items[["id", "label"]], features=data.features, links=data.links)
    reasons = " ".join(result.findings["reason"])
    compared = re.findall(r"\(([\d.]+)\) better than \w+ \(([\d.]+)\)", reasons)
    assert len(compared) > 20
    assert all(float(better) > float(worse) for better, worse in compared)


def test_duplicates_with_different_labels_are_reported():
    data = world(noise=0)
    other = next(label for label in data.truth if label != data.truth[0])
    result = audit(pd.concat([data.items, data.items[:1].assign(id="copy", label=other)]))
    assert "2 items are in conflict with a duplicate" in notes(result)
    assert result.findings["id"].iloc[0] == "copy"
    assert (
        f"item p0 has the same content and is labelled {data.truth[0]}"
        in result.findings["reason"].iloc[0]
    )


def test_texts_that_differ_only_in_a_word_of_their_own_are_no_duplicates():
    items = world(60).items
    items.loc[:1, ["text", "label"]] = [["w0x0 order 17a", "Theory"], ["w0x0 order 29b", "Vision"]]
    assert "duplicate" not in notes(audit(items))


def test_counts_of_the_other_texts_with_a_word():
    items = world().items
    result = audit(items, text="text")
    words = items.set_index("id")["text"].str.split()
    pattern = r"(\d+) of (\d+) other items that mention '(\w+)' are (\w+)"
    for row, (some, of, word, name) in claims(result, pattern):
        holds = words.map(lambda text, word=word: word in text)
        assert holds[row.id]
        others = items.set_index("id")["label"][holds].drop(row.id)
        assert (int(some), int(of)) == ((others == name).sum(), len(others))


def test_counts_of_the_other_rows_with_the_same_values():
    rng = np.random.default_rng(0)
    days = (np.datetime64("2021-03-01") + rng.integers(300, size=600)).astype(str)
    items = pd.DataFrame(
        {"plan": rng.choice(list("ab"), 600), "day": days, "fee": rng.lognormal(size=600)}
    )
    left = (1 * (items["plan"] == "a") + (items["fee"] > 1.234) + (days > "2021-07")) >= 2
    items["label"] = np.where(left ^ (rng.random(600) < 0.1), "left", "stayed")
    said = claims(audit(items), r"(\d+) of (\d+) other items with (.*) are (\w+)")
    ends = {
        " at least ": " >= ",
        " under ": " < ",
        " from ": " >= ",
        " before ": " < ",
        "plan ": "plan == ",
    }
    for row, (some, of, rule, name) in said:
        query = re.sub(r"\d{4}-\d\d-\d\d", r"'\g<0>'", rule)
        for words, sign in ends.items():
            query = query.replace(words, sign)
        others = items.query(query)["label"].drop(int(row.id))
        assert (int(some), int(of)) == ((others == name).sum(), len(others))
    assert all(
        any(column in rule for _, (_, _, rule, _) in said) for column in ("plan", "day", "fee")
    )


@pytest.mark.parametrize("evidence", ["text", "links", "attributes", "columns", "sets"])
def test_every_count_lists_the_items_that_it_counts(evidence):
    data = world()
    items, options = data.items, {"text": "text"}
    if evidence == "columns":
        items, options = items.assign(**dict(zip("abcde", data.features.T, strict=True))), {}
    elif evidence == "sets":
        options |= {"multi_label": True, "links": data.links}
    elif evidence != "text":
        options = {evidence: getattr(data, evidence)}
    table = items if "text" in options else items.drop(columns="text")
    result = labelkin.audit(labelkin.Dataset(table, **options), top=20)
    labels, cases = items.set_index("id")["label"], list(result._results.cases)
    assert sum(len(case["counts"]) for case in cases) > len(cases) / 2
    for case in cases:
        assert len(case["counts"]) == len(re.findall(r"\d of \d", case["reason"]))
        for count in case["counts"]:
            some, of = map(int, re.search(r"(\d+) of (\d+)", count["text"]).groups())
            assert count["sizes"] == [some, of - some]
            name, word = count["text"].split()[-1], re.search("mention '(.*)'", count["text"])
            for rows, agree in zip(count["rows"], (True, False), strict=True):
                assert all((labels[row[0]] == name) == agree for row in rows)
                assert all(row[0] != case["id"] for row in rows)
                assert not word or all(word[1] in row[2] for row in rows)


def test_no_reason_cites_a_column_that_the_detector_left_out():
    data = world(400, signal=5)
    items = data.items[["id", "label"]].assign(**dict(zip("vwxyz", data.features.T, strict=True)))
    results = audit(items)._results
    without = replace(results, detection=replace(results.detection, left_out=("v",)))
    before, after = (" ".join(one.table["reason"]) for one in (results, without))
    assert " v " in before
    assert " v " not in after
    assert " w " in after
