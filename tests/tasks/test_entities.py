import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from structured_data import conll, sentences

import labelkin
from labelkin.errors import InputError, Notes
from labelkin.io.formats.corpus import Scheme
from labelkin.tasks.entities import encode_entities
from labelkin.tasks.entities.reviews import as_tags, marked
from labelkin.tasks.entities.spans import Chain
from labelkin.tasks.entities.suspects import Mentions, Suspect, other_mentions

SPELT = {
    "IOB2": "B-A I-A B-A O B-B B-A I-A I-A",
    "IOB1": "I-A I-A B-A O I-B I-A I-A I-A",
    "BIOES": "B-A E-A S-A O S-B B-A I-A E-A",
    "BILOU": "B-A L-A U-A O U-B B-A I-A L-A",
}


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    path = tmp_path_factory.mktemp("entities") / "items.conll"
    path.write_text(conll(sentences()))
    return labelkin.audit(labelkin.Dataset(path), top=15)  # as many words as are wrong


def written(text, **options):
    Path("items.conll").write_bytes(text.encode())
    return labelkin.Dataset("items.conll", **options)


def respelt(found, name):
    scheme, rows = Scheme(name, ["LOC", "ORG", "PER"]), []
    for words, tags in found:
        first = np.arange(len(tags)) == 0
        rows.append((words, scheme.write(scheme.read(pd.Series(tags), first), first).tolist()))
    return rows


@pytest.mark.parametrize("name", SPELT)
def test_a_scheme_is_recognised_read_and_written(name):
    tags, first = pd.Series(SPELT[name].split()), np.arange(8) == 0
    scheme = Scheme.of(tags, first)
    assert scheme.name == name
    assert scheme.read(tags, first).tolist() == [1, 2, 1, 0, 3, 1, 2, 2]
    assert scheme.write(scheme.read(tags, first), first).tolist() == tags.tolist()


def test_marked_words_read_back_even_with_brackets_among_them():
    words = ["[", "a", "]", "b c"]
    for codes in ([0, 1, 0, 1], [1, 2, 2, 0], [1, 1, 1, 2]):
        tags = [["O", "B-A", "I-A"][code] for code in codes]
        assert as_tags(marked(words, codes, ["A"]), words) == tags


def test_the_chain_agrees_with_brute_force():
    rng, sentence = np.random.default_rng(0), np.array([0, 0, 0, 1, 2, 2])
    steps, chain = rng.random((6, 3, 3)), Chain(sentence)
    marginals, best = chain.marginals(steps), chain.best(np.log(steps), np.zeros((6, 3)))
    for rows in ([0, 1, 2], [3], [4, 5]):
        paths = np.array(list(product(range(3), repeat=len(rows))))
        weights = np.array([steps[rows, [0, *path[:-1]], path].prod() for path in paths])
        assert best[rows].tolist() == paths[weights.argmax()].tolist()
        for place, row in enumerate(rows):
            exact = np.bincount(paths[:, place], weights) / weights.sum()
            assert marginals[row] == pytest.approx(exact, abs=1e-6)


def test_it_finds_whole_entities_and_says_how_they_are_wrong(audit):
    found = audit.findings.set_index("id")
    suspects = found.loc[["1:3", "1:4", "2:5", "3:3", "3:4"]]
    assert suspects["flagged"].all()
    assert suspects["suggested"].tolist() == ["B-PER", "I-PER", "I-LOC", "B-ORG", "I-ORG"]
    assert found["reason"]["1:3"].startswith("missed: Ada Byron should be [Ada Byron]PER; ")
    assert found["reason"]["2:5"].startswith(
        "wrongly bounded: [New]LOC York should be [New York]LOC"
    )
    assert found["reason"]["3:3"].startswith("wrongly typed: ")
    assert {name.split(":")[0] for name in found.index[found["flagged"]]} == {
        *"123",
        *map(str, range(40, 241, 40)),
    }


@pytest.mark.parametrize(("name", "top"), [("IOB2", 1), ("IOB1", 60), ("BIOES", None)])
def test_suggestions_form_valid_spans_whatever_the_tags(name, top):
    rng, found = np.random.default_rng(0), respelt(sentences(90), name)
    every = sorted({tag for _, tags in found for tag in tags})
    for _, tags in found[::3]:
        tags[rng.integers(len(tags))] = rng.choice(every)
    data = written(conll(found))
    table = labelkin.audit(data, top=top).findings.set_index("id").loc[data.sources.corpus.ids]
    assert (table["flagged"] == (table["suggested"] != table["label"])).all()
    assert table["suggested"].tolist() == [
        tag
        for _, rows in table.groupby(data.sources.corpus.sentence)
        for tag in respelt([([], rows["suggested"].tolist())], name)[0][1]
    ]


def test_a_sheet_comes_back_and_changes_only_the_reviewed_tags(cli):
    text = conll(respelt(sentences(), "BIOES"), "\t", "\r\n")
    written(text)
    cli("audit items.conll --sheet sheet.csv --spot-checks 25 --top 16")
    sheet = pd.read_csv("sheet.csv")
    ids = sheet["id"].str.lstrip("'")
    assert sheet["random"].sum() == 25
    verdict = np.where(ids.str.startswith("2:"), "As suggested", "as labelled")
    sheet.assign(verdict=verdict).to_csv("sheet.csv", index=False)
    ran = cli("audit items.conll --reviewed sheet.csv --cleaned cleaned.conll --json")
    assert (ran.json["error_basis"], ran.json["changed"]) == ("spot check", 2)
    mended = text.replace("New\tX\tS-LOC\r\nYork\tX\tO", "New\tX\tB-LOC\r\nYork\tX\tE-LOC")
    assert Path("cleaned.conll").read_bytes() == mended.encode()


@pytest.mark.parametrize(
    ("name", "verdict", "expected"),
    [
        ("1:2-3", "a", "O B-A I-A O"),
        ("1:1-4", "[w]A x [y z]A", "B-A O B-A I-A"),
        ("1:3-4", "B-A B-A", "B-A I-A B-A B-A"),
        ("1:3", "I-A", "B-A I-A I-A O"),
        ("1:1", "O", "O B-A O O"),
    ],
)
def test_verdicts(name, verdict, expected):
    first = "O" if verdict == "a" else "B-A"
    reviewed = pd.DataFrame({"id": [name], "label": [verdict]})
    data = written(f"w {first}\nx I-A\ny O\nz O\n", reviewed=reviewed)
    arrays = encode_entities(data.sources, Notes(silent=True)).arrays
    assert [arrays.classes[code] for code in arrays.labels.standing] == expected.split()


@pytest.mark.parametrize(
    ("name", "verdict", "message"),
    [("1:1-3", "O", "not among the words"), ("1:1", "Z", "no verdict"), ("0.04", "O", "a time")],
)
def test_bad_verdicts(name, verdict, message):
    data = written("w B-A\nx O\n", reviewed=pd.DataFrame({"id": [name], "label": [verdict]}))
    with pytest.raises(InputError, match=message):
        labelkin.audit(data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a O\nb B-A\n\nc\n", "line 4: 'c' has 1 field"),
        ("a O\nb c B-A\nd O\n", "line 2.*3 fields"),
        ("-DOCSTART- O\n\na O\nb PER\n", "line 4: 'PER' is no tag"),
        ("a O\nb ORG\n", "line 2: 'ORG' is no tag"),
        ("a O\n", "every tag is O"),
        ("\n", "no words"),
    ],
)
def test_a_bad_line_is_named(text, message):
    with pytest.raises(InputError, match=message):
        labelkin.audit(written(text))


def test_comments_numbered_words_and_a_byte_order_mark():
    corpus = written("\ufeff# id = 1\n1\tNew York\tB-A\n2\t#\tO\n\n\n1\tc\tO").sources.corpus
    assert corpus.words.tolist() == ["New York", "#", "c"]
    assert corpus.ids.tolist() == ["1:1", "1:2", "2:1"]


def test_lists_of_tokens_and_tags():
    words, tags = map(list, zip(*sentences(60), strict=True))
    names = sorted({tag for row in tags for tag in row})
    codes = [[names.index(tag) for tag in row] for row in tags]
    feature = {"feature": {"_type": "ClassLabel", "names": names}, "_type": "Sequence"}
    about = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})}
    pq.write_table(pa.table({"tokens": words, "ner_tags": codes}, metadata=about), "a.parquet")
    found = labelkin.audit(
        labelkin.Dataset("a.parquet", reviewed=pd.DataFrame({"id": ["1:3-4"], "label": ["PER"]}))
    )
    assert found.cleaned()["ner_tags"].tolist() == [["O", "O", "B-PER", "I-PER", "O"], *tags[1:]]

    for column, message in ((codes, "are numbers"), ([*tags[:-1], ["O"]], "row 60: .* 1 tag")):
        pd.DataFrame({"tokens": words, "tags": column}).to_json(
            "a.jsonl", orient="records", lines=True
        )
        with pytest.raises(InputError, match=message):
            labelkin.Dataset("a.jsonl")


def test_probabilities_of_any_scheme():
    probs = pd.DataFrame(
        {"id": ["1:2", "1:1"], "O": [0.5, 0], "S-A": [0, 0.75], "E-A": [0.5, 0.25]}
    )
    data = written("w B-A\nx O\n", probs=probs)
    arrays = encode_entities(data.sources, Notes(silent=True)).arrays
    assert arrays.probs.tolist() == [[0, 0.75, 0.25], [0.5, 0, 0.5]]


def test_the_report_shows_an_entity_in_its_sentence_beside_its_mentions(audit, page):
    audit.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    page.get_by_label("Search").fill("2:5 'new york again'")
    page.get_by_label("Type").select_option("ORG")
    assert "2:4-5" not in page.inner_text("#list")
    page.get_by_label("Type").select_option("LOC")
    page.get_by_label("Mistake").select_option("wrongly bounded")
    page.click("details.suspect >> text=2:4-5")
    page.wait_for_selector(".case")
    assert page.inner_text(".case p >> nth=0") == "they flew to [New]LOC York again"
    assert "[New York]LOC" in page.inner_text(".mentions tr >> nth=0")


def test_the_listed_mentions_are_those_that_the_reason_counts():
    """In its own document the name is a place, although elsewhere it is mostly a person."""
    text = "-DOCSTART- O\n\n" + "to O\nParis B-PER\n\n" + "to O\nParis B-LOC\n\n" * 3
    corpus = written(text + "-DOCSTART- O\n\n" + "Paris B-PER\nsaid O\n\n" * 9).sources.corpus
    given = corpus.scheme.read(corpus.tags, corpus.first)
    best = np.where(np.arange(len(given)) == 1, given[3], given)
    found = other_mentions(Suspect(1, 2, 1, "wrongly typed"), Mentions(corpus, given), best, given)
    assert found.claim == "3 of 3 other mentions in the document are LOC"
    assert (found.places.tolist(), set(found.tagged)) == ([3, 5, 7], {"LOC"})


def test_each_suspect_shows_as_many_mentions_as_its_reason_says(audit):
    cases = [case for case in audit._results.cases if "other mention" in case["reason"]]
    assert len(cases) > 3
    for case in cases:
        tally = case["mentions"]["tally"]
        assert f"{tally[0][1]} of {sum(size for _, size in tally)} other" in case["reason"]
        assert case["reason"].endswith(case["mentions"]["rows"][0][1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit items.conll --method cnld", "cannot work on named entities"),
        ("simulate detect items.conll --out x", "named entities"),
        ("audit items.conll --group x", "take no --group"),
        ("audit items.conll --cleaned a.csv", "must end in .conll"),
        ("audit items.conll --sheet a.json", "must end in .xlsx"),
    ],
)
def test_refusals(cli, line, message):
    written(conll(sentences(12)))
    assert message in " ".join(cli(line, code=2).err.split())


def test_untagged_texts_can_start_a_project_but_cannot_be_audited():
    data = labelkin.Dataset(pd.DataFrame({"text": ["Ada flew.", "Bo did not"]}), task="entities")
    project = labelkin.Project.create("tags.labelkin", data, classes=["PER"])
    project.answer(pd.DataFrame({"id": [0], "label": ["[Ada]PER flew ."]}))
    assert project.export()["ner_tags"].tolist() == [["B-PER", "O", "O"], []]
    with pytest.raises(InputError, match="holds no named entities"):
        labelkin.audit(pd.DataFrame({"text": ["Ada flew."], "label": ["a"]}), task="entities")


@pytest.mark.parametrize(
    "option",
    [
        {"links": pd.DataFrame({"source": [0], "target": [1]})},
        {"features": np.eye(2)},
        {"annotator": "who"},
    ],
)
def test_a_project_of_texts_refuses_what_it_would_not_use(option):
    texts = pd.DataFrame({"text": ["Ada flew.", "Bo did not"], "who": ["a", "b"]})
    data = labelkin.Dataset(texts, task="entities", **option)
    with pytest.raises(InputError, match=f"takes no --{next(iter(option))}"):
        labelkin.Project.create("tags.labelkin", data, classes=["PER"])
    assert not Path("tags.labelkin").exists()


def test_a_project_of_short_sentences_is_not_advised_to_embed_them(cli, monkeypatch):
    monkeypatch.setattr("labelkin.data.embeddings.missing", lambda extra: True)
    written(conll(sentences(40)))
    for line in ("init tags.labelkin items.conll", "status tags.labelkin --json"):
        ran = cli(line)
        assert "--embed" not in ran.out + ran.err
