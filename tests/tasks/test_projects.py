"""A project of named entities."""

import json
from pathlib import Path

import pandas as pd
import pytest
from structured_data import conll, sentences

from labelkin import Dataset, InputError, Project

RAW = pd.DataFrame({"text": ["they flew to Cape Town again", "we met Mia Wong today", "so it is."]})


@pytest.fixture
def project():
    """The sentences 0 to 119 have tags, and 120 to 122 have none."""
    Path("items.conll").write_text(conll(sentences(120)))
    project = Project.create("p.labelkin", Dataset(Path("items.conll").resolve()))
    project.add(Dataset(RAW))
    return project


def said(id, label, **more):
    return pd.DataFrame({"id": [id], "label": [label], **more})


def test_wrong_sentences_are_doubted_and_untagged_ones_are_predicted(project):
    rows = project.export().set_index("id")
    assert set(rows.index[rows["status"] == "doubted"]) == {"0", "1", "2", "39", "79", "119"}
    assert rows.loc["1", ["label", "predicted"]].tolist() == [
        "they flew to [New]LOC York again",
        "they flew to [New York]LOC again",
    ]
    assert rows.loc["1", "ner_tags"] == ["O", "O", "O", "B-LOC", "O", "O"]
    assert rows.loc["120", ["status", "ner_tags"]].tolist() == ["unlabelled", []]
    assert rows.loc["120", "predicted"] == "they flew to [Cape Town]LOC again"
    assert rows.loc["122", "tokens"] == ["so", "it", "is", "."]
    new = project.predict(Dataset(pd.DataFrame({"text": ["shares of Initech fell"]})))
    assert new["ner_tags"].tolist() == [["O", "O", "B-ORG", "O"]]
    assert sorted(project.classes) == ["LOC", "ORG", "PER"]


def test_a_batch_names_a_sentences_document_but_not_the_folder_of_its_file(project):
    assert project.ask(1, review=True)["document"].str.fullmatch(r"items\.conll \d+").all()


def test_answers_are_stored_in_one_form_and_screened(project):
    forms = ["O O O B-loc I-loc O", "we met  [Mia Wong]org today", "o"]
    answers = pd.DataFrame({"id": [120, 121, 122], "label": forms})
    receipt = project.answer(answers, annotator="ann").answers.set_index("id").sort_index()
    assert receipt["label"].tolist() == [
        "they flew to [Cape Town]LOC again",
        "we met [Mia Wong]ORG today",
        "so it is .",
    ]
    assert receipt["fate"].tolist()[:2] == ["accepted", "doubted"]
    assert receipt.loc["121", "reason"].startswith("wrongly typed: [Mia Wong]ORG should be")
    assert project.answer(answers, annotator="ann").repeated == 3

    project.answer(said(121, "we met [Mia Wong]PER today"), annotator="bo")
    project.answer(said(122, "no class fits"), trusted=True)
    rows = project.export().set_index("id")
    assert rows.loc["121", ["label", "status"]].tolist() == [
        "we met [Mia Wong]PER today",
        "accepted",
    ]
    assert rows.loc["122", "status"] == "set aside"


@pytest.mark.parametrize(
    "label", ["we met [Mia]PER today", "we met [Mia Wong]PRE today", "ok", "PER"]
)
def test_an_answer_with_other_words_or_an_unknown_type_is_refused(project, label):
    with pytest.raises(InputError, match="is no answer about 'we met Mia Wong today'"):
        project.answer(said(121, label))
    assert len(project.history()) == 120


def test_spaces_and_brackets_in_words_and_types_survive():
    items = pd.DataFrame(
        {
            "id": ["a", "b"],
            "tokens": [["[", "New York", "]"], ["x"]],
            "ner_tags": [["O", "B-big city", "O"], ["O"]],
        }
    )
    project = Project.create("p.labelkin", Dataset(items))
    project.answer(said("b", "[x]a letter"), classes=["a letter"], trusted=True)
    rows = project.export().set_index("id")
    assert rows["tokens"].to_dict() == {"a": ["[", "New", "York", "]"], "b": ["x"]}
    assert rows["ner_tags"].tolist() == [["O", "B-big_city", "I-big_city", "O"], ["B-a_letter"]]


def test_the_commands_lead_to_a_certified_file_that_can_be_audited(cli):
    Path("first.conll").write_text(conll(sentences(120)[:100]))
    Path("more.conll").write_text(conll(sentences(120)[100:]))
    assert "with 100 items" in cli("init p.labelkin first.conll --target 0.1").out
    assert "Added 20 items" in cli("add p.labelkin more.conll").out
    assert "must end in" in cli("ask p.labelkin --out batch.json", code=2).err
    truth = Project.open("p.labelkin").export().set_index("id")["predicted"]
    while not json.loads(cli("status p.labelkin --json").out)["certificate"]["met"]:
        cli("ask p.labelkin --review --out review.csv")
        sheet = pd.read_csv("review.csv", dtype=str)
        right = sheet["id"].map(truth)
        verdicts = right.mask(right == sheet["label"], "as labelled")
        sheet.assign(verdict=verdicts).to_csv("review.csv", index=False)
        cli("answer p.labelkin review.csv --trusted")
    assert "sentence" in cli("status p.labelkin").out
    cli("export p.labelkin --out labels.jsonl")
    exported = pd.read_json("labels.jsonl", lines=True)
    assert exported["tokens"].tolist() == [words for words, _ in sentences(120)]
    assert exported["ner_tags"][0] == ["O", "O", "B-PER", "I-PER", "O"]
    assert "607 words in IOB2; 120 entities" in cli("audit labels.jsonl --label ner_tags").out
