"""In a Label Studio export only what an annotator chose is an answer."""

import pandas as pd
import pytest
from made_up import encoded, read, saved

from labelkin import Dataset, InputError, Project

ITEMS = pd.DataFrame(
    {"id": list("abcd"), "label": ["old", "old", "old", "cat"], "text": ["x y", "x z"] * 2}
)


def choice(control, name):
    return {"from_name": control, "type": "choices", "value": {"choices": [name]}}


def export(control="topic", field="label"):
    """The first two tasks are answered, the third is skipped, and the last is untouched."""
    annotations = [
        [{"id": 1, "completed_by": 1, "result": [choice(control, "cat")]}],
        [{"id": 2, "completed_by": 1, "result": [choice(control, "old")]}],
        [{"id": 3, "was_cancelled": True, "result": [choice(control, "dog")]}],
        [],
    ]
    return [
        {"id": 90 + at, "data": {"item_id": item, field: "old"}, "annotations": annotations[at]}
        for at, item in enumerate("abcd")
    ]


def flat_export():
    said = {"annotator": 1, "created_at": "2024-01-31", "lead_time": 2.0}
    rows = [{"item_id": item, "label": "old", "id": 90 + at} for at, item in enumerate("abcdef")]
    for at, name in ((0, "cat"), (1, "old"), (4, "old"), (5, "old")):
        rows[at] |= {"topic": name, "annotator": 1, "annotation_id": at + 1} | said
    return rows


@pytest.mark.parametrize("control", ["topic", "label"])
@pytest.mark.parametrize("field", ["label", "Label"])
def test_answers_beat_an_old_label(control, field):
    name = saved("export.json", export(control, field))
    labels, notes = read(name)
    assert labels == {"a": "cat", "b": "old", "c": "", "d": ""}
    assert "labels are the annotators' answers" in notes


@pytest.mark.parametrize("control", ["topic", "label", "verdict"])
@pytest.mark.parametrize("field", ["label", "verdict"])
def test_skipped_and_untouched_tasks_are_no_answers(control, field):
    name = saved("export.json", export(control, field))
    data = encoded(ITEMS, reviewed=name)
    assert data.labels.reviewed.tolist() == [True, True, False, False]
    assert [data.classes[code] for code in data.labels.verified[:2]] == ["cat", "old"]
    assert encoded(ITEMS, annotations=name).votes.item.tolist() == [0, 1]


def test_a_project_takes_only_the_answers():
    project = Project.create("p", Dataset(ITEMS.drop(columns="label"), text="text"))
    project.answer(saved("export.json", export()))
    assert project.history()[["id", "label"]].to_numpy().tolist() == [["a", "cat"], ["b", "old"]]


def test_an_export_that_nobody_answered():
    name = saved("export.json", export()[2:])
    assert not encoded(ITEMS, reviewed=name).labels.reviewed.any()
    labels, notes = read(name)
    assert labels == {"c": "old", "d": "old"}
    assert "holds no answers" in notes


def test_of_several_controls_one_must_be_named():
    tasks = export()
    tasks[0]["annotations"][0]["result"].append(choice("mood", "glad"))
    with pytest.raises(InputError, match="Name the choices control"):
        Dataset(saved("export.json", tasks))
    assert read("export.json", label="mood")[0] == {"a": "glad", "b": "", "c": "", "d": ""}


def test_flat_exports():
    expected = {"a": "cat", "b": "old", "c": "", "d": "", "e": "old", "f": "old"}
    assert read(saved("min.json", flat_export()))[0] == expected
    # A CSV export sorts its columns, so only an unanswered task tells controls from fields.
    pd.DataFrame(flat_export()).sort_index(axis="columns").to_csv("export.csv", index=False)
    assert read("export.csv")[0] == expected
    assert read("export.csv", label="topic")[0] == expected
    pd.read_csv("export.csv").dropna().to_csv("export.csv", index=False)
    assert "'label', which was read, or 'topic' holds the answers" in read("export.csv")[1]
