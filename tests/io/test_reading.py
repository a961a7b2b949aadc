"""Files as people really save them give the same findings as a clean one, or name the cause."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import assert_same_findings, audit, encoded, read, saved, world

from labelkin import Dataset, InputError
from labelkin.io import limits, reading

DATA = world(60, classes=("Théorie", "Systems, big", "NA"))
ITEMS = DATA.items.assign(size=DATA.features[:, 0].round(2))
ITEMS.loc[0, ["id", "text"]] = ["#1", 'a "quoted", word; and\na line ' + ITEMS["text"][0]]


def as_csv(frame=ITEMS, **options):
    return frame.to_csv(index=False, **options)


SAVED = {
    "plain.csv": as_csv().encode(),
    "a[1].csv": as_csv().encode(),
    "tabs.tsv": as_csv(sep="\t").encode(),
    "semicolons.csv": as_csv(sep=";", decimal=",").encode(),
    "marked.csv": as_csv().encode("utf-8-sig"),
    "wide.txt": as_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": as_csv(sep=";", lineterminator="\r\n").encode("cp1252"),
    "title.csv": ("My export\n\n" + as_csv()).encode(),
    "padded title.csv": ("My export;;;\n;;;\n" + as_csv(sep=";")).encode(),
    "hint.csv": ("sep=;\n" + as_csv(sep=";")).encode(),
    "blank rows.csv": as_csv().replace("\np5,", "\n\n,,,\np5,").encode() + b"\n\n",
    "capitals.csv": as_csv(ITEMS.rename(columns={"label": "Label", "id": "ID "})).encode(),
    "all quoted.csv": as_csv(quoting=csv.QUOTE_ALL).encode(),
    "spare column.csv": as_csv(ITEMS.assign(**{"": ""})).encode(),
    "lines.jsonl": ITEMS.to_json(orient="records", lines=True).encode(),
    "array.json": ITEMS.to_json(orient="records").encode(),
    "columns.parquet": ITEMS.to_parquet(),
}


@pytest.fixture(scope="module")
def clean():
    return audit(ITEMS)


@pytest.mark.parametrize("name", SAVED)
def test_saved_files(name, clean):
    Path(name).write_bytes(SAVED[name])
    assert_same_findings(audit(name), clean)


def test_a_workbook_with_a_cover_sheet_and_a_title(clean):
    with pd.ExcelWriter("items.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["this file"], "When": [2024]}).to_excel(book, sheet_name="cover")
        ITEMS.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "My export"
    assert_same_findings(audit("items.xlsx"), clean)


def test_polars_and_a_named_index(clean):
    assert_same_findings(audit(polars.DataFrame(ITEMS.to_dict("list"))), clean)
    found = audit(ITEMS.set_index("id")).findings
    assert list(found.index) == list(found["id"])
    pd.testing.assert_frame_equal(found.set_axis(clean.findings.index), clean.findings, atol=1e-3)


def test_a_first_quote_far_down():
    rows = [f"{row},a,plain" for row in range(30_000)] + ['x,b,"late, and\nquoted"']
    Path("items.csv").write_text("\n".join(["id,label,text", *rows]))
    table = Dataset("items.csv").sources.items
    assert len(table) == 30_001
    assert table.frame["text"].iloc[-1] == "late, and\nquoted"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,label\n1,a\n2,b,c\n3,a\n", "row 3: 3 cells where the header has 2"),
        ("a.csv", b'id,label\n1,"a\n2,b\n3,a\n', "row 2: a double quote is not closed"),
        ("a.csv", b"id,label\n1,a\n2,b\n1,a\n", "id '1' is in both row 2 and row 4"),
        ("a.csv", b"id,label\n1,a\n,b\n", "row 3, column 'id': the empty cell is no id"),
        ("a.csv", b"id,label,label\n1,a,b\n", "two columns named 'label'"),
        ("a.csv", b"id,lable\n1,a\n", "no column 'label'.*Did you mean 'lable'"),
        ("a.csv", b"id,label\n", "has no rows"),
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\x89PNG\0\0\0", "not text"),
        ("a.csv", b"id,label\n1,\n2,\n", "no labels"),
        ("a.csv", b"id,label\n1,a\n2,b\n3,a\n", "only 3 labels"),
        ("a.csv", b"label\n" + b"a\n" * 20, "only one class, 'a'"),
        ("a.csv", b"label\n" + b"a\nb\n" * 20, "nothing to check the labels against"),
        ("a.csv", b"label\na\nb\na|b\n", "row 4.*Multi-label"),
        ("a.jsonl", b'{"label": "a"}\n{"label": ["a", "b"]}', "row 2.*Multi-label"),
        ("a.jsonl", b'{"label": "a"}\n{"label": }', "row 2 is not valid JSON"),
        ("a.xlsx", b"id,label\n", "not a readable .xlsx"),
        ("a.parquet", b"id,label\n", "not a readable .parquet"),
        ("a.xls", b"", "give a table as CSV"),
    ],
)
def test_faults_are_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        audit(name)


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="10,500 different values.*limit is 10,000"):
        Dataset(pd.DataFrame({"label": range(10_500)}))
    with pytest.raises(InputError, match="limit of 1,000,000 characters"):
        audit(ITEMS.assign(text=["x" * 1_000_001, *ITEMS["text"][1:]]))
    for depth in (40, 100_000):
        Path("deep.json").write_text("[" * depth + "]" * depth)
        with pytest.raises(InputError, match="limit of 32 levels"):
            Dataset("deep.json")

    book = openpyxl.Workbook()
    book.active["A1"] = "label"
    book.save("a.xlsx")
    np.savez_compressed("a.npz", np.zeros((60, 1_000)))
    monkeypatch.setattr(limits, "XLSX_BYTES", 1_000)
    monkeypatch.setattr(limits, "NPZ_BYTES", 1_000)
    for reader in (lambda: Dataset("a.xlsx"), lambda: Dataset(ITEMS, features="a.npz")):
        with pytest.raises(InputError, match="unpacks to"):
            reader()


def test_a_small_workbook_that_spans_a_vast_range_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "label", "far"
    book.save("a.xlsx")
    with pytest.raises(InputError, match="Cell limit exceeded"):
        Dataset("a.xlsx")


CELLS = st.one_of(
    st.sampled_from(
        ["", "a", "b", "1", "1,5", "nan", "inf", "1e999", "2024-01-31", "12:30", '"', "\r"]
    ),
    st.text(max_size=5),
    st.integers(),
    st.floats(),
    st.none(),
    st.lists(st.integers(), max_size=2),
)


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", ""]), CELLS, CELLS), min_size=14, max_size=24
    ),
    role=st.sampled_from(
        [None, "text", "use", "group", "tags", "start", "trusted", "annotator", "id"]
    ),
    name=st.sampled_from(["a.csv", "a.jsonl"]),
)
def test_any_table_gives_findings_or_a_clear_error(rows, role, name):
    header, text = ["label", "x", "y"], io.StringIO()
    if name == "a.csv":
        csv.writer(text).writerows([header, *rows])
    else:
        text.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    Path(name).write_bytes(text.getvalue().encode())
    try:
        result = audit(name, **({role: "x"} if role else {}))
    except InputError:
        return
    assert len(result.findings) == sum(row[0] != "" for row in rows)
    assert result.findings["score"].between(0, 1).all()
    result.to_html("report.html")


@given(content=st.binary(max_size=60) | st.text('ab,;"\n\r \t', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_clear_error(content):
    for name in ("a.csv", "a.json", "a.jsonl"):
        Path(name).write_bytes(b"id,label\n" * (name == "a.csv") + content)
        try:
            assert len(Dataset(name)) > 0
        except InputError as error:
            assert name in str(error)  # noqa: PT017


TABLE = "id,label,amount\na,cat,1.5\nb,dog,2\nc,cat,4\n"


@pytest.mark.parametrize(
    "rows", ["Total,,7.5", ",Grand total,7.5", "Summe,,$7.50", ",,7.5", "Total,,7.5\nAverage,,2.5"]
)
def test_totals_are_left_out(rows):
    labels, notes = read(saved("a.csv", TABLE + rows))
    assert list(labels) == ["a", "b", "c"]
    assert "row 5 looks like totals" in notes


@pytest.mark.parametrize("row", ["total,cat,7.5", "d,,7.5", "d,total,3", "4,total,3", "4,,3"])
def test_items_that_resemble_totals_stay(row):
    assert len(read(saved("a.csv", TABLE + row))[0]) == 4


def test_two_common_spellings_are_two_classes_with_a_note():
    labels, notes = read(pd.DataFrame({"label": ["Billing", "billing"] * 5}))
    assert set(labels.values()) == {"Billing", "billing"}
    assert "'Billing', 'billing' are spelt almost alike" in notes


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("00152", "152"),
        ("123456789012", "1.23E+11"),
        ("1234567890123456789", "1234567890123450000"),
    ],
)
@pytest.mark.parametrize("role", ["reviewed", "annotations", "probs", "links"])
@pytest.mark.parametrize("in_items", [False, True])
def test_shortened_ids(whole, short, role, in_items):
    ours, theirs = (short, whole) if in_items else (whole, short)
    other = {
        "reviewed": {"id": [theirs], "label": "a"},
        "annotations": {"id": [theirs], "label": "a", "annotator": "x"},
        "probs": {"id": [theirs], "a": 1.0},
        "links": {"source": [theirs], "target": theirs},
    }
    with pytest.raises(InputError, match="A spreadsheet seems to have taken the ids for numbers"):
        encoded(pd.DataFrame({"id": [ours], "label": "a"}), **{role: pd.DataFrame(other[role])})


def test_ids_rounded_to_the_same():
    with pytest.raises(InputError, match="both row 2 and row 3.*A spreadsheet"):
        read(saved("a.csv", "id,label\n1.23E+11,a\n1.23E+11,b\n"))


@pytest.mark.parametrize("row", [",,kg", "-,-,[kg]", "(text),(class),mg / l", ",,%", ",,m2"])
def test_a_row_of_units_is_left_out(row):
    labels, notes = read(saved("a.csv", TABLE.replace("\n", f"\n{row}\n", 1)))
    assert list(labels) == ["a", "b", "c"]
    assert "row 2 looks like units" in notes


@pytest.mark.parametrize(
    "text",
    [
        "id,label,amount\nz,,tbd\na,cat,1\nb,dog,2\nc,cat,4\n",
        "label,amount\ncat,tbd\ncat,1\ndog,2\ncat,4\n",
        "label,amount\n,n/a\ncat,1\ndog,2\ncat,4\n",
        "label,text,amount\n,hello,tbd\ncat,a,1\ndog,b,2\ncat,c,4\n",
    ],
)
def test_items_that_resemble_units_stay(text):
    assert len(read(saved("a.csv", text))[0]) == 4


def test_reading_and_encoding_a_plain_table_imports_nothing_that_it_does_not_use():
    saved("a.csv", "label,size,colour\n" + "a,1,red\nb,2,blue\nb,3,red\n" * 9)
    code = (
        "import sys; from labelkin.data import arguments, copies, encode; "
        "from labelkin.errors import Notes; from labelkin.io.reading import read_table; "
        "from labelkin.data.layouts import as_items; from labelkin.data.roles import Roles; "
        "table = read_table('a.csv', 'items', ['label'], Notes()); "
        "encode.encode(as_items(table, Roles(), [], [], False), Notes()); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy.stats", "scipy.linalg", "PIL", "rapidfuzz"} & set(imported)


def test_a_suffix_that_is_refused_is_read_once_a_reader_is_listed(monkeypatch):
    Path("items.ods").write_text("id,label\na,cat\nb,dog\n")
    with pytest.raises(InputError, match="give a table as CSV"):
        Dataset("items.ods")
    monkeypatch.setitem(reading.FILES, ".ods", reading.FILES[".csv"])
    assert Dataset("items.ods").sources.labels().tolist() == ["cat", "dog"]
