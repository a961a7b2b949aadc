"""Label Studio's own SDK checks what we write, and converts what we read."""

import json
import warnings
from pathlib import Path

import pytest
from made_up import assert_same_findings, audit, world

import labelkin

with warnings.catch_warnings(action="ignore"):
    from label_studio_sdk.converter import Converter
    from label_studio_sdk.label_interface import LabelInterface

pytestmark = pytest.mark.filterwarnings("ignore")
CONFIGURATION = """<View><Text name="body" value="$text"/><Choices name="topic" toName="body">
<Choice value="Theory"/><Choice value="Systems"/><Choice value="Vision"/></Choices></View>"""


def annotation(number, who, control, choice, **more):
    result = {
        "from_name": control,
        "to_name": "body",
        "type": "choices",
        "value": {"choices": [choice]},
    }
    return {
        "id": number,
        "completed_by": who,
        "was_cancelled": False,
        "ground_truth": True,
        "result": [result],
    } | more


def export(tasks, configuration, minimal):
    Path("export.json").write_text(json.dumps(tasks))
    if not minimal:
        return "export.json"
    Converter(configuration, ".", download_resources=False).convert_to_json_min(
        "export.json", "min", is_dir=False
    )
    return "min/result.json"


@pytest.mark.parametrize("minimal", [False, True])
def test_an_export_gives_the_same_findings_as_a_table(minimal):
    items = world(90).items.assign(who=[1, 2, 3] * 30)
    tasks = [
        {
            "id": 500 + row.Index,
            "data": {"item_id": row.id, "text": row.text},
            "annotations": [annotation(row.Index + 1, row.who, "topic", row.label)],
        }
        for row in items.itertuples()
    ]
    result = audit(export(tasks, CONFIGURATION, minimal), label="topic", text="text")
    assert_same_findings(result, audit(items, text="text", annotator="who"))
    assert sorted(result.annotators["annotator"]) == ["1", "2", "3"]


def test_several_annotations_are_votes_and_skipped_ones_are_not():
    data = world(60, noise=0)
    tasks = [
        {
            "id": row.Index,
            "data": {"text": row.text},
            "annotations": [
                annotation(
                    4 * row.Index, {"id": 1, "email": "one@example.org"}, "topic", row.label
                ),
                annotation(4 * row.Index + 1, None, "topic", row.label),
                annotation(4 * row.Index + 2, 3, "topic", "Vision", was_cancelled=True),
                annotation(4 * row.Index + 3, 4, "topic", "Vision", result=None),
            ],
        }
        for row in data.items.itertuples()
    ]
    result = audit(export(tasks, CONFIGURATION, minimal=False))
    assert result.annotators.set_index("annotator")["labels"].to_dict() == {
        "(unnamed)": 60,
        "one@example.org": 60,
    }
    assert not result.findings["flagged"].any()


@pytest.mark.parametrize("minimal", [False, True])
def test_suspects_go_out_as_valid_tasks_and_come_back_as_reviews(minimal):
    data = world(120, ("A & B", '<"C">', "$5"))
    labelkin.audit(data.dataset()).to_sheet("tasks.json", spot_checks=30)
    configuration, tasks = Path("tasks.xml").read_text(), json.loads(Path("tasks.json").read_text())
    interface = LabelInterface(configuration)
    interface.validate()
    assert all(interface.validate_task({"data": task["data"]}) for task in tasks)
    assert all(interface.validate_prediction(task["predictions"][0]) for task in tasks)
    stray = json.loads(json.dumps(tasks[0]["predictions"][0]))
    stray["result"][0]["value"]["choices"] = ["no such class"]
    assert not interface.validate_prediction(stray)

    truth = dict(zip(data.items["id"], data.truth, strict=True))
    for number, task in enumerate(tasks, 1):
        task |= {
            "id": number,
            "annotations": [annotation(number, 1, "verdict", truth[task["data"]["item_id"]])],
        }
    result = labelkin.audit(data.dataset(reviewed=export(tasks, configuration, minimal)))
    assert result.summary()["overruled"] == len(
        data.wrong & {task["data"]["item_id"] for task in tasks}
    )
    assert "30 of those at random" in result.summary()["used"]["labels"]
