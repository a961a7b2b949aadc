"""Each tool's export gives the right labels, and takes corrections back in its own format."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest
from made_up import read, saved

from labelkin import Dataset, InputError
from labelkin.io.writing import write_table


def lines(name, records):
    return saved(name, "".join(json.dumps(record) + "\n" for record in records))


def given(name, **options):
    sources = Dataset(name, **options).sources
    return dict(zip(sources.ids, sources.items.text(sources.roles.label), strict=True))


def corrected(name, changes, **options):
    """The path of the export, written again with other labels for the items at these places."""
    sources = Dataset(name, **options).sources
    frame = sources.items.frame.reset_index(drop=True)
    labels = frame[sources.roles.label].to_numpy(object, copy=True)
    for place, label in changes.items():
        labels[place] = label
    path = Path(f"cleaned{Path(name).suffix}")
    write_table(
        frame.assign(**{sources.roles.label: labels}), path, sources=[], original=sources.items
    )
    return path


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


DOCCANO = "id,text,label,Comments\n1,a,C#,\n2,b,Java,\n3,c,Java#C#,\n4,d,C##Java,hm\n"


def test_doccano_joins_classes_by_a_hash():
    name = saved("all.csv", DOCCANO)
    assert list(given(name, multi_label=True).values())[2:] == ['["Java", "C#"]', '["C#", "Java"]']
    with pytest.raises(InputError, match="row 4.*--multi-label"):
        Dataset(name)
    cleaned = corrected(name, {0: '["C#", "Java"]'}, multi_label=True).read_text()
    assert cleaned.replace('"', "") == DOCCANO.replace("a,C#", "a,C##Java")


def test_a_hash_inside_a_class_joins_nothing():
    assert given(saved("a.csv", "id,text,label\n1,a,Issue #4\n2,b,C#\n"))["1"] == "Issue #4"


def test_a_list_of_one_class_stays_a_list():
    rows = [
        {"id": at, "text": "x", "label": [name], "Comments": []} for at, name in enumerate("ab")
    ]
    cleaned = records(corrected(lines("all.jsonl", rows), {0: "new"}))
    assert cleaned == [rows[0] | {"label": ["new"]}, rows[1]]


def asked(item, answer, who="ann", **said):
    return {"text": "x", "_input_hash": item, "_annotator_id": who, "answer": answer, **said}


def test_prodigy_counts_only_what_was_accepted():
    rows = [asked(1, "reject", label="a"), asked(1, "accept", label="b")]
    rows += [asked(2, "ignore", label="a"), asked(3, "accept", label="a", spans=[{"start": 0}])]
    name = lines("a.jsonl", rows)
    assert given(name) == {"1": "b", "2": "", "3": "a"}
    cleaned = records(corrected(name, {0: "a", 1: "b", 2: ""}))
    assert [row["answer"] for row in cleaned] == ["accept", "ignore", "accept", "ignore"]
    assert given("cleaned.jsonl") == {"1": "a", "2": "b", "3": ""}


def test_prodigy_choices_of_several_annotators_are_votes():
    options = [{"id": 0, "text": "no"}, {"id": 1, "text": "yes"}, {"id": 2, "text": "maybe"}]
    picks = [(1, "ann", 0), (1, "bo", 1), (1, "cy", 1), (2, "ann", 0)]
    rows = [asked(item, "accept", who, accept=[one], options=options) for item, who, one in picks]
    name = lines("a.jsonl", rows)
    assert read(name)[0] == {"1": "1", "2": "0"}
    cleaned = records(corrected(name, {0: "1", 1: "2"}))
    assert cleaned == [rows[0] | {"answer": "ignore"}, *rows[1:3], rows[3] | {"accept": [2]}]


def test_prodigy_questions_about_single_entities_are_refused():
    with pytest.raises(InputError, match="ner.manual"):
        Dataset(lines("a.jsonl", [asked(1, "accept", _view_id="ner")]))


def job(code, name="topic", **about):
    return {"source": "x", name: code, f"{name}-metadata": {"confidence": 0.5, **about}}


def test_ground_truth_names_its_codes_in_the_metadata():
    rows = [job(1, **{"class-name": "b"}), job(0, **{"class-name": "a"})]
    rows.append({"source": "x", "topic-metadata": {"failure-reason": "expired"}})
    name = lines("output.manifest", rows)
    assert given(name) == {"0": "b", "1": "a", "2": ""}
    first = {"source": "x", "topic": 0, "topic-metadata": {"class-name": "a"}}
    assert records(corrected(name, {0: "a"})) == [first, *rows[1:]]


def test_ground_truth_with_several_classes_or_jobs():
    rows = [
        job([0, 2], **{"class-map": {"0": "a", "2": "c"}}) | job(0, "mood", **{"class-name": "x"})
    ]
    with pytest.raises(InputError, match="several questions: 'topic', 'mood'.*--label"):
        Dataset(name := lines("output.manifest", rows))
    assert given(name, label="topic", multi_label=True) == {"0": '["a", "c"]'}
    (row,) = records(corrected(name, {0: ["c"]}, label="topic", multi_label=True))
    assert (row["topic"], row["topic-metadata"]) == ([2], {"class-map": {"2": "c"}})
    with pytest.raises(InputError, match="row 1: 'topic' is not the result of a job that"):
        Dataset(lines("boxes.manifest", [job({"annotations": [{"top": 1}]})]))


@pytest.mark.parametrize(
    "form",
    [
        lambda name: {"Answer.topic": name},
        lambda name: {"Answer.topic.label": name, "Answer.comment": ""},
        lambda name: {"Answer.taskAnswers": json.dumps([{"topic": {"label": name}}])},
        lambda name: {f"Answer.topic.{one}": str(one == name).lower() for one in "ab"},
        lambda name: {
            "Answer.taskAnswers": json.dumps([{one: {"on": one == name} for one in "ab"}])
        },
    ],
)
@pytest.mark.parametrize("end", [[], ["x"], ["", ""]])
def test_mechanical_turk_rows_are_votes_unless_rejected(form, end):
    votes = [("h1", "W1", "Approved", "a"), ("h1", "W2", "Rejected", "b")]
    votes += [("h1", "W3", "Rejected", "b"), ("h2", "W1", "Submitted", "b"), ("h2", "W2", "", "b")]
    header = [
        "HITId",
        "WorkerId",
        "AssignmentStatus",
        "Input.text",
        *form("a"),
        "Approve",
        "Reject",
    ]
    with Path("batch.csv").open("w", newline="") as file:
        rows = [[*vote[:3], "two\nlines", *form(vote[3]).values(), *end] for vote in votes]
        csv.writer(file).writerows([header, *rows])
    assert read("batch.csv", text="text", id="HITId")[0] == {"h1": "a", "h2": "b"}


def annotation(number, kind, value):
    result = {"from_name": "topic", "to_name": "body", "type": kind, "value": {kind: value}}
    return {"id": number, "completed_by": number, "result": [result]}


def test_label_studio_takes_corrections_back():
    said = [[["a"]], [["a"], ["b"], ["b"]], []]
    tasks = [
        {
            "id": at,
            "data": {"text": "x"},
            "annotations": [annotation(10 * at + n, "choices", one) for n, one in enumerate(own)],
        }
        for at, own in enumerate(said)
    ]
    cleaned = json.loads(
        corrected(saved("export.json", tasks), {0: "b", 1: "b", 2: "a"}).read_text()
    )
    assert cleaned[0] == tasks[0] | {"annotations": [annotation(0, "choices", ["b"])]}
    assert [one.get("was_cancelled") for one in cleaned[1]["annotations"]] == [True, None, None]
    assert read("cleaned.json")[0] == {"0": "b", "1": "b", "2": "a"}


def test_label_studio_taxonomies_in_full_and_flat():
    paths = [[["Pets", "Cats"]], [["Wild", "Cats"]]]
    expected = {"0": "Pets > Cats", "1": "Wild > Cats"}
    tasks = [
        {"id": at, "data": {}, "annotations": [annotation(at, "taxonomy", path)]}
        for at, path in enumerate(paths)
    ]
    name = saved("export.json", tasks)
    assert given(name) == expected
    cleaned = json.loads(corrected(name, {0: "Wild > Cats"}).read_text())
    assert cleaned[0]["annotations"] == [annotation(0, "taxonomy", paths[1])]
    flat = [
        {"id": at, "topic": json.dumps([{"taxonomy": path}]), "annotator": 1, "annotation_id": at}
        for at, path in enumerate(paths)
    ]
    pd.DataFrame(flat).to_csv("export.csv", index=False)
    assert given("export.csv", label="topic") == expected
