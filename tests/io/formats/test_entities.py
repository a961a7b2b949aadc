"""Tagged text is read as the same words and tags in every format, and goes back as it came."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import saved

from labelkin import Dataset, InputError

TEXT = "Ada Berg, of 😀 New York."
WORDS = ["Ada", "Berg", ",", "of", "😀", "New", "York", "."]
TAGS = ["B-PER", "I-PER", "O", "O", "O", "B-Home town", "O", "O"]
BETTER = ["B-PER", "I-PER", "O", "B-ORG", "O", "B-LOC", "I-LOC", "O"]
SPANS = [(0, 8, "PER"), (15, 18, "Home town")]
BETTER_SPANS = [(0, 8, "PER"), (10, 12, "ORG"), (15, 23, "LOC")]
TOKENS = [{"start": TEXT.rindex(word), "end": TEXT.rindex(word) + len(word)} for word in WORDS]


def retagged(name, tags, **options):
    path = Path(f"cleaned{Path(name).suffix}")
    Dataset(name, **options).sources.corpus.write(np.array(tags, object), path, [])
    return path.read_bytes().decode()


def studio_value(start, end, kind):
    return {"start": start, "end": end, "text": TEXT[start:end], "labels": [kind]}


def studio(spans):
    control = {"from_name": "ner", "to_name": "text", "type": "labels"}
    results = [control | {"value": studio_value(*span)} for span in spans]
    return {"id": 1, "data": {"text": TEXT}, "annotations": [{"id": 1, "result": results}]}


def prodigy(spans):
    starts, ends = ([token[edge] for token in TOKENS] for edge in ("start", "end"))
    listed = [
        {
            "start": a,
            "end": b,
            "label": kind,
            "token_start": starts.index(a),
            "token_end": ends.index(b),
        }
        for a, b, kind in spans
    ]
    return {"text": TEXT, "tokens": TOKENS, "spans": listed, "_input_hash": 1, "answer": "accept"}


def ground_truth(spans):
    listed = [{"startOffset": a, "endOffset": b, "label": kind} for a, b, kind in spans]
    return {"source": TEXT, "ner": {"annotations": {"entities": listed}}, "ner-metadata": {"a": 1}}


RECORDS = [
    lambda spans: {"id": 1, "text": TEXT, "label": list(map(list, spans)), "Comments": []},
    lambda spans: {
        "text": TEXT,
        "entities": [{"label": kind, "start_offset": a, "end_offset": b} for a, b, kind in spans],
    },
    studio,
    prodigy,
    ground_truth,
]


@pytest.mark.parametrize("record", RECORDS)
def test_offsets_come_back_as_offsets(record):
    name = saved("all.jsonl", record(SPANS))
    corpus = Dataset(name).sources.corpus
    assert (corpus.words.tolist(), corpus.tags.tolist()) == (WORDS, TAGS)
    assert json.loads(retagged(name, TAGS)) == record(SPANS)
    assert json.loads(retagged(name, BETTER)) == record(BETTER_SPANS)


def test_offsets_in_a_csv_file():
    cell = json.dumps([studio_value(*span) for span in SPANS])
    pd.DataFrame({"body": [TEXT], "label": [cell]}).to_csv("all.csv", index=False)
    retagged("all.csv", BETTER, text="body")
    assert Dataset("cleaned.csv", text="body").sources.corpus.tags.tolist() == BETTER


def test_untagged_texts_nested_entities_and_scripts_without_spaces():
    rows = [
        {"text": "Nobody saw this", "label": None},
        {"text": "No names", "label": []},
        {"text": "在北京大学", "label": [[1, 3, "LOC"], [1, 5, "ORG"]]},
        {"text": "anti-Oslofjord भारत", "label": [[5, 9, "LOC"]]},
    ]
    corpus = Dataset(saved("all.json", rows)).sources.corpus
    assert corpus.words.tolist() == [
        "No",
        "names",
        *"在北京大学",
        "anti",
        "-",
        "Oslo",
        "fjord",
        "भारत",
    ]
    assert corpus.ids[corpus.tags.str.startswith("B")].tolist() == ["3:2", "4:3"]
    cleaned = json.loads(retagged("all.json", corpus.tags.str.replace("ORG", "PER")))
    assert cleaned == [*rows[:2], rows[2] | {"label": [[1, 5, "PER"], [1, 3, "LOC"]]}, rows[3]]


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ([20, 40, "LOC"], "row 1: the entity from 20 to 40 does not fit"),
        (studio_value(15, 18, "LOC") | {"start": 16, "end": 19}, "'New' has offsets that give"),
    ],
)
def test_offsets_that_miss_their_words_are_refused(span, message):
    with pytest.raises(InputError, match=message):
        Dataset(saved("all.json", [{"text": TEXT, "label": [span]}]))


def conll(line, tags, end="\n"):
    rows = [
        line.format(n=n, word=word, tag=tag)
        for n, (word, tag) in enumerate(zip(WORDS, tags, strict=True), 1)
    ]
    return end.join([*rows, "", *rows, ""])


@pytest.mark.parametrize(
    ("name", "top", "line"),
    [
        ("a.conll", "-DOCSTART- -X- O\n", "{word} -X- _ {tag}"),
        ("a.tsv", "", "{word}\t{tag}"),
        ("a.tsv", "Token\tTag\n", "{word}\t{tag}"),
        ("eng.train", "", "{word}\tNN\tI-NP\t{tag}"),
        ("a.tsv", "#\tsource\t[2009]\n", "{n}\t{word}\t{tag}\tO"),
        ("a.iob2", "# text = x\n", "{n}\t{word}\t{tag}\t-\tann"),
        (
            "a.conllu",
            "# newdoc\n1-2" + "\t_" * 9 + "\n",
            "{n}\t{word}" + "\t_" * 7 + "\tNE={tag}|A=b",
        ),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_conll_comes_back_with_only_its_tags_changed(name, top, line, end):
    corpus = Dataset(saved(name, top + conll(line, TAGS, end))).sources.corpus
    assert (corpus.words.tolist(), corpus.tags.tolist()) == (WORDS * 2, TAGS * 2)
    assert retagged(name, BETTER * 2) == top + conll(line, BETTER, end)


def test_conllu_words_without_the_key_are_outside():
    line = "{n}\t{word}" + "\t_" * 7 + "\tner={tag}"
    name = saved("a.conllu", conll(line, TAGS).replace("ner=O", "_"))
    assert retagged(name, BETTER * 2) == conll(line, BETTER).replace("ner=O", "_")


def test_two_columns_of_tags_that_are_not_nested_need_a_choice():
    name = saved("a.conll", "Ada B-PER B-LOC\nsat O O\n\nBo B-PER B-PER\n")
    with pytest.raises(InputError, match="columns 2 and 3.*--label"):
        Dataset(name)
    assert Dataset(name, label="3").sources.corpus.tags.tolist() == ["B-LOC", "O", "B-PER"]


def test_a_table_whose_classes_look_like_tags_stays_a_table():
    assert Dataset(saved("a.tsv", "id\tlabel\n1\tB-cell\n\n2\tO\n")).task.name == "single label"


@pytest.mark.parametrize(
    ("saved_as", "written_as"),
    [("utf-8", "utf-8"), ("utf-8-sig", "utf-8-sig"), ("utf-16", "utf-8"), ("cp1252", "utf-8")],
)
def test_a_conll_file_goes_back_in_the_encoding_that_a_table_would(saved_as, written_as):
    Path("items.conll").write_bytes("Zoë B-LOC\nleft O\n".encode(saved_as))
    cleaned = retagged("items.conll", ["B-PER", "O"]).encode()
    assert cleaned == "Zoë B-PER\nleft O\n".encode(written_as)
