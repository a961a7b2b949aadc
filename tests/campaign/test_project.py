import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, HOSTILE, world
from sklearn.naive_bayes import GaussianNB

import labelkin
from labelkin import Dataset, InputError, Project
from labelkin.io.writing import write_table

DATA = world(300, noise=0.2)
GIVEN, TRUTH = (
    pd.Series(list(labels), DATA.items["id"]) for labels in (DATA.items["label"], DATA.truth)
)


def start(labelled=100, **options):
    items = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < labelled, ""))
    return Project.create("p.labelkin", Dataset(items, links=DATA.links), **options)


def filled(batch, labels=GIVEN):
    return batch.assign(label=labels[batch["id"]].array)


def table(**labels):
    return pd.DataFrame({"id": list(labels), "label": list(labels.values())})


@pytest.mark.parametrize(
    ("labelled", "policy"),
    [(0, "repair"), (3, "repair"), (100, "keep"), (0, "probabilistic"), (3, "iwmlr"), (0, "cnld")],
)
def test_a_campaign_from_any_start_ends_with_good_predictions(labelled, policy):
    project, asked = start(labelled, policy=policy, strategy="entropy", classes=CLASSES), []
    assert project.status()["labelled"] == labelled
    for number in (1, 2):
        batch = project.ask(60)
        assert list(batch) == ["id", "round", "label", "text"]
        assert set(batch["round"]) == {number}
        assert len(project.answer(filled(batch)).answers) == 60
        asked += list(batch["id"])
    assert len(set(asked) - set(GIVEN.index[:labelled])) == 120
    export = project.export()
    assert list(export)[:6] == ["id", "label", "status", "score", "predicted", "confidence"]
    assert (export["predicted"] == DATA.truth).mean() > 0.85
    assert (
        (export["status"] == "unlabelled").sum() == (export["label"] == "").sum() == 180 - labelled
    )
    assert [row["answers"] for row in project.status()["rounds"]][-2:] == [60, 60]


def test_answer_says_what_it_doubts_and_why_and_history_keeps_it():
    project = start()
    receipt = project.answer(filled(project.ask(150, strategy="random")), annotator="vendor")
    doubted = receipt.answers.query("fate == 'doubted'")
    assert doubted["id"].isin(DATA.wrong).mean() > 0.8
    assert (doubted["reason"] != "").all()
    before = project.history()
    project.answer(filled(doubted[["id"]], TRUTH), trusted=True)
    pd.testing.assert_frame_equal(project.history()[: len(before)], before)
    export = project.export().set_index("id").loc[doubted["id"]]
    assert list(export["label"]) == list(TRUTH[doubted["id"]])
    assert set(export["status"]) == {"trusted"}
    records = {row["annotator"]: row["disagreement"] for row in project.status()["annotators"]}
    assert records["vendor"] == pytest.approx(
        receipt.answers["id"].isin(DATA.wrong).mean(), abs=0.05
    )


@pytest.mark.parametrize("dropped", [[], ["round"]])
def test_a_file_given_twice_counts_once_and_blanks_are_skipped(dropped):
    project = start()
    batch = filled(project.ask(20, strategy="random")).drop(columns=dropped)
    batch.loc[:4, "label"] = ""
    first, second = project.answer(batch), project.answer(batch)
    assert (len(first.answers), first.blank, len(second.answers), second.repeated) == (15, 5, 0, 15)
    assert list(project.waiting()["id"]) == list(batch["id"][:5])
    assert project.undo() == "15 answers without a name"


def test_the_same_answer_to_a_recheck_counts_again_and_a_correction_replaces():
    project = start(300)
    batch = project.ask(5)
    assert len(project.answer(filled(batch)).answers) == 5
    assert len(project.answer(filled(batch, TRUTH)).answers) == 5
    assert len(project.history()) == 310
    assert len(project.state().campaign.answers.item) == 305
    assert list(project.export().set_index("id")["label"][batch["id"]]) == list(TRUTH[batch["id"]])


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (table(p200="Theory", ghost="Theory"), "'ghost' is not the id of an item"),
        (table(p200="Thoery"), "Did you mean 'Theory'"),
        (table(p200="wro", p201="2"), "'wro' is not one of the classes"),
        (pd.concat([table(p200="Theory"), table(p200="Vision")]), "two different answers"),
        (table(p200="Theory").assign(round="1.5"), "is not a round"),
        (table(p200="Theory").assign(round=77), "not yet asked"),
    ],
)
def test_faulty_answers_change_nothing(answers, message):
    project = start()
    before = project.path.read_bytes()
    with pytest.raises(InputError, match=message):
        project.answer(answers)
    assert project.path.read_bytes() == before


def test_new_classes_spellings_and_setting_aside():
    project = start()
    project.answer(
        table(p200="new: Robotics", p201="theory ", p202="No class fits", p203="Visions"),
        classes=["Visions"],
    )
    export = project.export()[200:204]
    assert list(export["label"]) == ["Robotics", "Theory", "", "Visions"]
    assert export["status"][202] == "set aside"
    assert "p202" not in set(project.ask(500)["id"])


def test_a_batch_larger_than_the_pool_is_the_rest_with_a_note(caplog):
    project = start(290, strategy="margin")
    assert len(project.ask(6)) == 6
    assert len(project.ask(50)) == 4
    assert "Only 4 items left to ask; 6 await an answer." in caplog.text
    assert project.ask(5).empty


def test_undo_walks_back_through_every_kind_of_change():
    project, exports = start(), []
    changes = [
        lambda: project.add(
            Dataset(pd.DataFrame({"id": ["new"], "text": "w0x1", "label": "Other"})),
            classes=["Other"],
        ),
        lambda: project.add(links=pd.DataFrame({"source": ["new"], "target": ["p3"]})),
        lambda: project.ask(10),
        lambda: project.answer(filled(project.waiting().query("id != 'new'"))),
    ]
    for change in changes:
        exports.append(project.export())
        change()
    for export in reversed(exports):
        project.undo()
        pd.testing.assert_frame_equal(project.export(), export)
    with pytest.raises(InputError, match="nothing to undo"):
        project.undo()
    assert project.history()["undone"].sum() >= 10
    assert set(project.ask(3)["round"]) == {2}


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


def test_the_classifier_predicts_new_items_and_a_users_own_is_not_stored(caplog):
    project, unseen = start(300, classifier=GaussianNB(), pseudo="jury"), world(60, seed=9)
    model = project.classifier()
    assert isinstance(model.estimator, GaussianNB)
    assert (model.predict(unseen.items[["text"]]) == unseen.truth).mean() > 0.8
    assert not isinstance(Project.open("p.labelkin").classifier().estimator, GaussianNB)
    assert "made with a GaussianNB, which is not stored" in caplog.text


@pytest.mark.parametrize("name", ["batch.csv", "batch.xlsx"])
def test_the_commands(cli, name):
    data = world(120, HOSTILE)
    data.items["id"] = [f"{number:03}" for number in range(120)]
    data.items[:80].assign(label="").to_csv("items.csv", index=False)
    data.items[80:].to_csv("more.csv", index=False)
    cli("init p.labelkin items.csv --text text")
    assert "already exists" in cli("init p.labelkin items.csv", code=2).err
    assert cli("add p.labelkin more.csv --json").json["items"] == 40
    cli(f"ask p.labelkin -n 30 --strategy random --out {name}")

    batch = Dataset(name).sources.items.frame
    batch["label"] = data.truth[batch["id"].str.lstrip("'").astype(int)]
    write_table(batch, f"filled {name}", sources=[])
    Path(f"filled {name}").replace(name)
    assert "may hold someone's work" in cli(f"ask p.labelkin --out {name}", code=2).err
    assert "Recorded 30 answers" in cli(f"answer p.labelkin {name} --annotator vendor").out
    assert "70 of 120 items labelled" in cli("status p.labelkin").out
    cli(f"ask p.labelkin --out {name}")
    cli("export p.labelkin --out labels.csv")
    export = pd.read_csv("labels.csv", dtype=str).replace("'=1+1", "=1+1")
    assert list(export["id"]) == list(data.items["id"])
    assert set(export["predicted"]) == set(HOSTILE)
    assert "round 2" in cli("undo p.labelkin").out


def test_a_file_given_again_with_or_without_a_name_counts_once():
    project = start()
    batch = filled(project.ask(20, strategy="random"))
    project.answer(batch[:10])
    assert project.answer(batch, annotator="vendor").repeated == 10
    assert project.answer(batch).repeated == 20
    assert project.answer(batch[10:], annotator="second opinion").repeated == 0


@pytest.mark.parametrize(
    "edit",
    [{"label": "Theory, Vision"}, {"label": "Theory"}, {"remarks": "ask Jo"}, {"round": None}],
)
def test_no_output_replaces_work_that_the_project_does_not_hold(cli, edit):
    project = start()
    batch = project.ask(5, out="work.csv").assign(label="Vision")
    project.answer(batch)
    batch.assign(**edit).to_csv("work.csv", index=False)
    before = Path("work.csv").read_bytes()
    for command in ["ask", "export"]:
        cli(f"{command} p.labelkin --out work.csv", code=2)
    assert Path("work.csv").read_bytes() == before


def test_links_by_position_belong_to_their_own_batch():
    items = DATA.items[["label", "text"]]
    project = Project.create("p.labelkin", Dataset(items[:60]))
    project.add(Dataset(items[60:70], links=np.array([[0], [3]])))
    assert list(project.state().campaign.data.adjacency().nonzero()[0]) == [60, 63]


def test_classes_that_look_alike_are_all_kept_if_all_are_common():
    project, names = start(0), ["a", "A", "relevant", "irrelevant"]
    project.answer(DATA.items[:40].assign(label=names * 10))
    assert list(project.export()["label"][:4]) == names


def test_a_batch_whose_labels_are_not_found_says_so(caplog):
    start().add(Dataset(pd.DataFrame({"id": ["new"], "text": "w0x0", "topic": "Theory"})))
    assert "has no column 'label', so its items are unlabelled" in caplog.text


def test_the_first_answers_found_the_classes_but_a_slip_among_them_is_refused():
    project, answers = start(0), DATA.items[:40].assign(label=["signal", "noise"] * 20)
    with pytest.raises(InputError, match="'singal' is not one of the classes"):
        project.answer(answers.assign(label=["singal", *answers["label"][1:]]))
    project.answer(answers)
    assert project.classes == ["signal", "noise"]


def test_answers_that_nobody_asked_for_get_a_round_and_are_counted_without_a_jury():
    project = start(3)
    for _ in range(2):
        project.answer(table(p200="Theory", p201="no class fits"), annotator="ann")
    status = project.status()
    assert [(row["round"], row["answers"]) for row in status["rounds"]] == [(0, 3), (1, 2)]
    assert status["answers_by_annotator"][1] == {
        "annotator": "ann",
        "answers": 2,
        "trusted": 0,
        "no_class_fits": 1,
    }


@pytest.mark.parametrize("policy", ["repair", "cnld"])
def test_status_and_export_count_the_same_doubted_labels(policy):
    project = start(200, policy=policy)
    project.answer(filled(project.ask(80, strategy="random")), annotator="ann")
    project.answer(filled(DATA.items[["id"]][:30], TRUTH), trusted=True)
    status, doubted = project.status(), (project.export()["status"] == "doubted").sum()
    assert status["doubted"] == sum(row["doubted"] for row in status["rounds"]) == doubted > 10


@pytest.mark.parametrize("order", [1, -1], ids=["wrong last", "wrong first"])
def test_of_answers_that_disagree_the_best_supported_is_the_label(order):
    project, ids = start(200), DATA.items[["id"]][200:210]
    right = filled(ids, TRUTH)
    wrong = right.assign(label=np.where(right["label"] == "Theory", "Vision", "Theory"))
    for name, answers in [("ann", right), ("bob", wrong)][::order]:
        project.answer(answers, annotator=name)
    export = project.export()[200:210]
    assert list(export["label"]) == list(right["label"])
    assert set(export["status"]) == {"accepted"}
    assert export["score"].max() < 0.5


def test_a_models_answers_are_marked_and_never_trusted(cli):
    project = start()
    batch = filled(project.ask(20, strategy="random", annotator="llm"))
    assert len(project.waiting(annotator="LLM")) == 20 > len(project.waiting(annotator="ann"))
    batch.to_csv("batch.csv", index=False)
    assert (
        "never trusted"
        in cli("answer p.labelkin batch.csv --annotator llm --model --trusted", code=2).err
    )
    assert "Give the model a name" in cli("answer p.labelkin batch.csv --model", code=2).err
    assert (
        "20 model-labelled answers"
        in cli("answer p.labelkin batch.csv --annotator llm --model").out
    )
    assert (
        "never trusted" in cli("answer p.labelkin batch.csv --annotator LLM --trusted", code=2).err
    )

    project.answer(batch[:5], annotator="ann")
    export, status = project.export(), project.status()
    assert set(export["id"][export["model_labelled"]]) == set(batch["id"][5:])
    assert (status["model_labelled"], project.history()["model_labelled"].sum()) == (15, 20)
    for table in ("answers_by_annotator", "annotators"):
        assert "llm (model-labelled)" in [row["annotator"] for row in status[table]]
    assert not set(project.ask(300, annotator="llm")["id"]) & set(batch["id"])


def test_a_model_that_is_asked_twice_counts_once_and_a_person_twice():
    project = start(3)
    for _ in range(2):
        again = table(p200="Theory").assign(round=project.ask(1)["round"][0])
        project.answer(again, annotator="llm", model=True)
        project.answer(again, annotator="ann")
    assert list(project.history()["annotator"][3:]) == ["llm", "ann"] * 2
    assert list(project.state().counted["annotator"][3:]) == ["ann", "llm", "ann"]


def test_names_that_differ_in_case_are_one_annotator():
    project = start(3)
    project.answer(table(p200="Theory", p201="Theory").assign(annotator=["Dee", "dee"]))
    project.answer(table(p202="Theory"), annotator=" DEE")
    assert list(project.history()["annotator"][3:]) == ["Dee"] * 3


def test_undo_can_pass_over_other_peoples_answers():
    project = start(3)
    project.answer(table(p200="Theory"), annotator="ann")
    project.answer(table(p201="Theory", p202="Theory"), annotator="bob")
    assert project.undo("Ann") == "the answer 'Theory' to item 'p200' by 'ann'"
    with pytest.raises(InputError, match="'ann' has no answer"):
        project.undo("ann")
    assert project.undo() == "2 answers by 'bob'"


def test_predict_uses_links_to_the_projects_items_and_stores_nothing(cli):
    new = (DATA.links.map(lambda name: int(name[1:])) >= 240).any(axis=1)
    blank = DATA.items.assign(text=DATA.items["text"].where(DATA.items.index < 240, ""))
    project = Project.create(
        "p.labelkin", Dataset(blank[:240], text="text", links=DATA.links[~new])
    )
    before = project.path.read_bytes()
    blank[240:].assign(label="Theory").to_csv("new.csv", index=False)
    DATA.links[new].to_csv("links.csv", index=False)
    cli("predict p.labelkin new.csv --links links.csv")
    found = pd.read_csv("predictions.csv")
    assert (list(found), list(found["id"])) == (
        ["id", "predicted", "confidence"],
        list(GIVEN.index[240:]),
    )
    assert (found["predicted"] == DATA.truth[240:]).mean() > 0.75
    assert project.path.read_bytes() == before


def test_items_to_predict_may_reuse_ids_unless_links_name_them():
    project, unseen = start(300), world(60, seed=9)
    found = project.predict(Dataset(unseen.items))
    assert list(found["id"]) == list(unseen.items["id"])
    assert (found["predicted"] == unseen.truth).mean() > 0.85
    with pytest.raises(InputError, match="a link could mean either"):
        project.predict(Dataset(unseen.items, links=unseen.links))
