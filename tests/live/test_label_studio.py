"""Against the real server, and in its own pages. Run with: make test-label-studio

$LABELKIN_ITEMS may name a CSV of `text,true_label` to use in place of the made-up items.
"""

import os
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, world
from playwright.sync_api import expect
from real_studio import PASSWORD, Person, chosen, configuration, eventually

from labelkin import InputError, Project
from labelkin.web.studio.client import Studio
from labelkin.web.studio.ledger import ASSISTED


def truths():
    if path := os.environ.get("LABELKIN_ITEMS"):
        items = pd.read_csv(path).drop_duplicates("text").sample(400, random_state=0)
        return dict(zip(items["text"], items["true_label"], strict=True))
    # Four classes are learnt from 20 answers, which leaves predictions no room to improve.
    made = world(400, classes=(*CLASSES, "Robotics", "Networks", "Security", "Graphics", "Speech"))
    return dict(zip(made.items["text"], made.truth, strict=True))


def answers():
    rows = Project.open("p.labelkin").history().query("not undone")
    people = rows["annotator"].str.removesuffix(ASSISTED)
    return sorted(zip(rows["id"], people, rows["label"], strict=True))


def predictions():
    return Project.open("p.labelkin").export().set_index("id")["predicted"]


def queue(owner, project, version="labelkin"):
    """The tasks that are stored as the next ones, in their order."""
    stored = owner.call("GET", f"predictions/?project={project}")
    done = {task["id"] for task in owner.tasks(project) if task["is_labeled"]}
    stored = [one for one in stored if one["task"] not in done]
    ours = [one for one in stored if one["model_version"] == version and one["score"] < 0.5]
    return [one["task"] for one in sorted(ours, key=lambda one: one["score"])]


class Annotator:
    """Labels in the browser, and picks another class than the true one at the rate `slips`."""

    def __init__(self, person, page, project, truth, slips):
        self.email, self.page, self.truth, self.slips = person.email, page, truth, slips
        self.rng = np.random.default_rng(0)
        page.route(lambda url: not url.startswith(person.address), lambda route: route.abort())
        page.goto(f"{person.address}/user/login/")
        page.fill("[name=email]", person.email)
        page.fill("[name=password]", PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.goto(f"{person.address}/projects/{project}/data")
        self.take(page.get_by_role("button", name="Label All Tasks"))

    def take(self, button):
        with self.page.expect_response(re.compile("id=next_task"), timeout=90_000) as served:
            button.click(timeout=90_000)
        self.task = served.value.json()

    def label(self):
        """The task, who labelled it, with what, its true class, and the prediction shown."""
        task, true = self.task, self.truth[self.task["data"]["text"]]
        said = true
        if self.rng.random() < self.slips:
            said = str(self.rng.choice(sorted(set(self.truth.values()) - {true})))
        expect(self.page.locator(".lsf-current-task__task-id")).to_contain_text(str(task["id"]))
        guess = next((one["result"][0]["value"]["choices"][0] for one in task["predictions"]), None)
        if guess:
            expect(self.page.locator(f'input[name="{guess}"]')).to_be_checked()
        self.page.locator(f'input[name="{said}"]').check()
        self.take(self.page.get_by_role("button", name="Submit current annotation"))
        return str(task["id"]), self.email, said, true, guess


def test_two_annotators_label_a_hundred_tasks(address, connect, browser, cli):
    truth, owner = truths(), Person(address, "good")
    project = owner.new_project(sorted(set(truth.values())), list(truth))
    backend = connect(owner, project)
    good, bad = (
        Annotator(person, browser.new_page(), project, truth, slips)
        for person, slips in [(owner, 0), (Person(address, "bad"), 0.5)]
    )
    rows = []
    for turn in range(100):
        if turn == 20:
            first_guesses = predictions()
        if turn == 50:
            backend.kill()
        if turn == 70:
            assert len(answers()) == 50
            connect(owner, project)
        rows.append((good, bad)[turn % 2].label())
    done = pd.DataFrame(rows, columns=["id", "annotator", "said", "true", "guess"])
    assert answers() == sorted(row[:3] for row in rows)

    never = [task for task in owner.tasks(project) if not task["is_labeled"]]
    early, late = (
        np.mean([guesses[str(task["id"])] == truth[task["data"]["text"]] for task in never])
        for guesses in (first_guesses, predictions())
    )
    shown = done["guess"].notna()
    ratings = {row["annotator"]: row for row in cli("status p.labelkin --json").json["annotators"]}

    def marked():
        return {str(t["id"]) for t in owner.tasks(project) if t["data"].get("labelkin_suggested")}

    doubted = set(Project.open("p.labelkin").export().query("status == 'doubted'")["id"])
    eventually(lambda: marked() == doubted)
    wrong = set(done["id"][done["said"] != done["true"]])
    print(
        f"\n{shown.sum()} predictions shown. Right: {early:.2f} after 20 answers, then {late:.2f}"
    )
    print(f"{len(wrong)} wrong, {len(doubted)} doubted, {len(wrong & doubted)} both\n{ratings}")
    page = good.page
    page.goto(f"{address}/projects/{project}/data")
    page.get_by_text("Doubted", exact=True).click()
    expect(page.locator("body")).to_contain_text(f"Tasks: {len(doubted)} / 400")
    expect(page.get_by_text(f"{bad.email}{ASSISTED} chose").first).to_be_visible()
    page.screenshot(path="doubted.png")

    assert shown[20:50].all()
    assert shown[75:].all()
    assert late > early
    careful, careless = (ratings[one.email + ASSISTED]["disagreement"] for one in (good, bad))
    assert careful < 0.15 < 0.3 < careless
    assert len(doubted & wrong) > max(len(doubted), len(wrong)) / 2
    logs = "".join(path.read_text() for path in Path().glob("connect-*.log"))
    assert "Note:" not in logs
    assert owner.token not in logs


def test_the_next_task_is_the_one_that_the_strategy_wants(address, connect):
    truth, owner = truths(), Person(address, "owner")
    project = owner.new_project(sorted(set(truth.values())), [])
    backend = connect(owner, project)
    owner.call("POST", f"projects/{project}/import", [{"text": text} for text in truth])
    for task in owner.tasks(project)[:40]:
        owner.annotate(task["id"], truth[task["data"]["text"]])
    eventually(lambda: Path("p.labelkin").exists() and len(answers()) == 40)

    def wanted():
        opened = Project.open("p.labelkin")
        path = Path("copy.labelkin")
        path.write_bytes(opened.path.read_bytes())
        return [int(name) for name in Project.open(path).ask(100)["id"][:20]]

    expected = wanted()
    eventually(lambda: queue(owner, project) == expected)
    owner.call("PATCH", f"projects/{project}/", {"show_collab_predictions": False})
    eventually(lambda: queue(owner, project, "") == expected)
    backend.kill()
    for name in expected[:3]:
        task = owner.call("GET", f"projects/{project}/next/")
        assert (task["id"], task["predictions"]) == (name, [])
        owner.call("POST", f"tasks/{name}/annotations/", {"result": chosen(CLASSES[0])})


def test_skips_drafts_and_deleted_or_converted_predictions(address, connect):
    made, owner = world(60), Person(address, "owner")
    nested = {"title": "Nested", "label_config": configuration(CLASSES).replace("$", "$doc.")}
    project = owner.call("POST", "projects/", nested)["id"]
    texts = [{"doc": {"text": text}} for text in made.items["text"]]
    owner.call("POST", f"projects/{project}/import", texts)
    tasks = [task["id"] for task in owner.tasks(project)]
    given = [owner.annotate(*pair) for pair in zip(tasks[:20], made.truth, strict=False)]
    connect(owner, project)
    skipped = eventually(lambda: queue(owner, project))[0]
    owner.call("POST", f"tasks/{skipped}/annotations/", {"was_cancelled": True})
    eventually(lambda: len(ahead := queue(owner, project)) == 20 and skipped not in ahead)

    def act(action, **options):
        some = {"selectedItems": {"all": False, "included": tasks[-3:]}}
        owner.call("POST", f"dm/actions?project={project}&id={action}", some | options)

    act("retrieve_tasks_predictions")
    stored = owner.call("GET", f"predictions/?task={tasks[-1]}")
    (version,) = (one["model_version"] for one in stored if one["result"])
    act("predictions_to_annotations", model_version=version)
    assert sum(task["is_labeled"] for task in owner.tasks(project)) == 23
    owner.call("POST", f"dm/actions?project={project}&id=delete_tasks_predictions", {})
    owner.call("POST", f"annotations/{given[0]}/convert-to-draft")
    connect(owner, project, "--once")
    assert {int(answer[0]) for answer in answers()} == set(tasks[1:20])


def test_a_bad_token_is_told_apart_by_its_cause(address):
    owner = Person(address, "owner")
    page = f"{address}/projects/{owner.new_project(CLASSES, [])}"
    legacy = owner.call("GET", "current-user/token")["token"]
    for token, words in [(legacy, "legacy token"), (owner.token[:-5], "copy all"), ("x", "wrong")]:
        with pytest.raises(InputError, match=words), closing(Studio(page, token)) as studio:
            studio.project()
