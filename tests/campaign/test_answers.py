import numpy as np
import pandas as pd
import pytest
from projects import DATA, TRUTH, filled, start, table

from labelkin import InputError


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


def test_a_file_given_again_with_or_without_a_name_counts_once():
    project = start()
    batch = filled(project.ask(20, strategy="random"))
    project.answer(batch[:10])
    assert project.answer(batch, annotator="vendor").repeated == 10
    assert project.answer(batch).repeated == 20
    assert project.answer(batch[10:], annotator="second opinion").repeated == 0


def test_classes_that_look_alike_are_all_kept_if_all_are_common():
    project, names = start(0), ["a", "A", "relevant", "irrelevant"]
    project.answer(DATA.items[:40].assign(label=names * 10))
    assert list(project.export()["label"][:4]) == names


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
    for rows in ("answers_by_annotator", "annotators"):
        assert "llm (model-labelled)" in [row["annotator"] for row in status[rows]]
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
