import csv
import gzip
import io
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import read, saved

from labelkin import Dataset, InputError
from labelkin.io import limits


def texts(name):
    return list(Dataset(name).sources.items.text("text"))


@pytest.mark.parametrize(
    "cells",
    [
        ['"An open quote', "plain", 'a screen of 15"'],
        ['"Never closed', "plain", "plain"],
        ['"Hello," she said', 'say "hi"', "plain"],
        ['"Wholly quoted"', "plain", "plain"],
        ['"Yes, wholly"', 'and 5" more', "plain"],
    ],
)
@pytest.mark.parametrize("layout", ["{0}\ta\t{1}\n", "{1}\ta\t{0}\n"])
def test_quotes_in_plain_tsv_are_text(cells, layout):
    rows = [layout.format(*row) for row in enumerate(cells)]
    header = layout.format("id", "text").replace("\ta\t", "\tlabel\t")
    assert texts(saved("a.tsv", header + "".join(rows))) == cells


@given(
    cells=st.lists(st.text('ab" ,;\t\n', max_size=6).map("x{}y".format), min_size=3, max_size=6),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_what_a_csv_writer_quotes_comes_back(cells, separator, quoting):
    frame = pd.DataFrame({"id": range(len(cells)), "label": "a", "text": cells})
    assert texts(saved("a.txt", frame.to_csv(index=False, sep=separator, quoting=quoting))) == cells


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("other", ["Price, EUR", "Q1; why?", "a|b", "size (w, h, d)"])
def test_other_separators_in_a_column_name(separator, other):
    frame = pd.DataFrame({other: ["x"], "label": ["a"]})
    name = saved("a.csv", frame.to_csv(index=False, sep=separator))
    assert Dataset(name).sources.items.columns == [other, "label"]


def test_a_quoted_header_shows_that_a_tsv_is_quoted():
    name = saved("a.tsv", '"id"\t"label"\t"text"\n1\t"a"\t"as R writes \\"this\\""\n')
    assert read(name)[0] == {"1": "a"}


def test_spaces_around_a_quoted_cell():
    assert texts(saved("a.csv", 'id, label, text\n1, a, "x, y" \n2, b, z\n')) == ["x, y", "z"]


def test_a_typed_quotation_in_a_csv_keeps_its_quotes():
    name = saved("a.csv", 'id,label,text\n1,a,"Hi, you" she said\n2,b,a 15" screen')
    assert texts(name) == ['"Hi, you" she said', 'a 15" screen']


def test_a_header_of_two_lines():
    table = Dataset(saved("a.csv", 'label,"unit\nprice",7\na,1,007')).sources.items
    assert table.frame.to_dict("index") == {2: {"label": "a", "unit\nprice": "1", "7": "007"}}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("last", "fault"),
    [("2,b", "2 cells"), ('2,b,"open', "double quote"), (",b,x", "is no id")],
)
def test_faults_have_the_row_number_that_a_spreadsheet_shows(end, last, fault):
    rows = ["Title", "id,label,text", '1,a,"two\nlines"', "", ",", " ", last, "3,a,x"]
    with pytest.raises(InputError, match=f"row 7.*{fault}"):
        Dataset(saved("a.csv", end.join(rows)))


def test_a_row_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 64)
    with pytest.raises(InputError, match="a row over the limit"):
        Dataset(saved("a.csv", f"label,text\na,{'x' * 300}\n"))


def test_a_quote_that_takes_in_rows_of_a_csv_is_refused():
    name = saved("a.csv", 'id,label,text\n1,a,"open\n2,b,plain\n3,a,15"\n4,b,x\n')
    with pytest.raises(InputError, match="row 2: a cell in double quotes takes in the next lines"):
        Dataset(name)
    assert texts(saved("a.csv", 'label,text\na,"Dear Bo\nthanks, Al"\n')) == ["Dear Bo\nthanks, Al"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv.gz", "id,label\n1,é\n"),
        ("a.TSV.GZ", "id\tlabel\n1\té\n"),
        ("a.jsonl.gz", '{"id": 1, "label": "é"}\n'),
    ],
)
def test_gzip(name, text, monkeypatch):
    Path(name).write_bytes(packed := gzip.compress(text.encode()))
    assert read(name)[0] == {"1": "é"}
    with monkeypatch.context() as patch:
        patch.setattr(limits, "GZIP_BYTES", 5)
        with pytest.raises(InputError, match="unpacks to more than"):
            Dataset(name)
    Path(name).write_bytes(packed[:-6])
    with pytest.raises(InputError, match="cut short"):
        Dataset(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("label", ["é", "Größe €", "°C ±", "a"])
def test_encodings_of_a_short_file(encoding, label):
    Path("a.csv").write_bytes(f"id,label\n1,{label}\n".encode(encoding))
    labels, notes = read("a.csv")
    assert labels == {"1": label}
    assert ("Windows-1252" in notes) == (encoding == "cp1252" and label != "a")


def test_files_that_a_sniffer_or_a_parser_alone_would_misread():
    text = "id;label;Price, EUR\n1;a;2,5\n2;b;3,5\n"
    assert csv.Sniffer().sniff(text, ",;").delimiter == ","
    assert read(saved("a.csv", text))[0] == {"1": "a", "2": "b"}

    text = 'label\ttext\na\t"Open\nb\tplain\na\t15"\n'
    options = pyarrow.csv.ParseOptions(delimiter="\t")
    assert len(pyarrow.csv.read_csv(io.BytesIO(text.encode()), parse_options=options)) == 1
    assert len(pd.read_csv(io.StringIO(text), sep="\t")) == 1
    assert texts(saved("a.tsv", text)) == ['"Open', "plain", '15"']


@pytest.mark.parametrize("content", [b"label\n\x81\x8d\x90\n", "label\na\n".encode("utf-16-le")])
def test_an_unknown_encoding_is_not_guessed(content):
    Path("a.csv").write_bytes(content)
    with pytest.raises(InputError, match="not text in a known encoding"):
        Dataset("a.csv")


def test_one_stray_byte_does_not_garble_a_utf_8_file():
    Path("a.csv").write_bytes("label\nété\nnoël\n".encode() + "café\n".encode("cp1252"))
    with pytest.raises(InputError, match="is UTF-8, but line 4 is not"):
        Dataset("a.csv")
