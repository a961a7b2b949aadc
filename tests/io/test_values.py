import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from made_up import audit, encoded, read, saved, world

from labelkin import Dataset, InputError
from labelkin.io.table import Table

NAN = np.nan


def dataset(cells, separator=","):
    frame = pd.DataFrame({"label": "a", "x": cells})
    return Dataset(saved("a.csv", frame.to_csv(index=False, sep=separator)), use="x")


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", ["$1,237.16", "-$5.00", "($20.50)", "$ 3"], [1237.16, -5, -20.5, 3]),
        (",", ["$1,237", "$800"], [1237, 800]),
        (";", ["1237,16 €", "1.237,16\xa0€", "-5 €"], [1237.16, 1237.16, -5]),
        (";", ["CHF 1'237.15", "CHF 8.00"], [1237.15, 8]),
        (",", ["₹1,23,456.50", "₹12.00"], [123456.5, 12]),
        (",", ["41.2%", "5%", ""], [0.412, 0.05, NAN]),
        (";", ["41,2 %", "5 %"], [0.412, 0.05]),
        (",", ["1 day", "2 days", "3 days"], [1, 2, 3]),
        (",", ["2 kg", "3 kg", "5 g", "4G"], [2, 3, NAN, NAN]),
        (",", ["1,132", "640"], [1132, 640]),
        (",", ["1,132", "2,005"], [1132, 2005]),
        (",", ["1,132", "0,5"], [1.132, 0.5]),
        (",", ["2.677", "800"], [2.677, 800]),
        (";", ["2.677", "0.5", "800"], [2.677, 0.5, 800]),
        (";", ["2.677", "0,5", "800"], [2677, 0.5, 800]),
        (";", ["2,677", "800"], [2.677, 800]),
    ],
)
def test_values(separator, cells, values):
    found, _ = dataset(cells, separator).sources.items.try_numbers("x")
    np.testing.assert_allclose(found, values)


def test_a_point_between_thousands_in_a_file_with_semicolons():
    data = dataset(["2.677", "800"], ";")
    assert data.sources.items.numbers("x").tolist() == [2677, 800]
    assert "column 'x': the point may mark decimals or thousands" in data.notes[0]


def test_hashtags_are_no_error_cells():
    data = dataset([f"#tag{row}" for row in range(100)] + [f"{row / 7:.2f}" for row in range(200)])
    assert data.encoding.content.columns.numbers == []


@pytest.mark.parametrize("stray", ["#DIV/0!", "#WERT!", "#NAME?", "####", "tbd"])
def test_error_cells_do_not_turn_numbers_into_text(stray):
    data = dataset([stray] * 20 + [f"{row / 7:.2f}" for row in range(280)])
    assert data.encoding.content.columns.numbers == ["x"]
    assert f"20 cells without a finite number, such as '{stray}' in row 2" in " ".join(data.notes)


def test_codes_among_words_stay_categories():
    assert dataset(["1", "2", "3", "many"] * 20).encoding.content.columns.categories == ["x"]


def test_a_comma_that_could_mean_either_is_refused():
    with pytest.raises(InputError, match="row 2.*a decimal or a thousands comma"):
        dataset(["1,132", "640"], "\t").sources.items.numbers("x")


def test_numbers_that_pandas_alone_would_misread():
    assert pd.read_csv(io.StringIO('x\n"1,5"\n'), thousands=",")["x"].tolist() == [15]
    assert dataset(["1,5"]).sources.items.numbers("x").tolist() == [1.5]


MOMENTS = [datetime(2024, 1, 31, 14, 5), datetime(2024, 2, 3, 9, 30)]


def seconds(cells):
    return Dataset(pd.DataFrame({"x": cells})).sources.items.times("x").tolist()


def since_1970(moments):
    return [(moment - datetime(1970, 1, 1)).total_seconds() for moment in moments]


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y at %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
    ],
)
def test_styles(style):
    assert seconds([moment.strftime(style) for moment in MOMENTS]) == since_1970(MOMENTS)


def test_offsets_and_clock_times():
    assert seconds(["1970-01-01T01:00:00+01:00", "1970-01-01 00:00:01.5"]) == [0, 1.5]
    assert seconds(["01:30", "25:00:15.5"]) == [5400, 90_015.5]


def test_dates_far_from_today():
    far = [datetime(9999, 12, 31, 23, 59, 59), datetime(1598, 1, 1), datetime(1, 1, 1)]
    for cells in (far, [moment.isoformat() for moment in far]):
        assert seconds(cells) == since_1970(far)
    items = world(60).items.assign(end=["9999-12-31", "2024-01-01"] * 30, start="1598-01-01")
    result = audit(items, text="text", use="end", start="start", end="end", within="2D")
    assert len(result.findings) == 60


@pytest.mark.parametrize("cells", [["03/04/2024", "05/06/2024"], ["13/04/2024", "04/13/2024"]])
def test_an_unknown_order_is_never_guessed(cells):
    items = pd.DataFrame({"label": ["a", "b"], "x": cells})
    with pytest.raises(InputError, match="row 0.*whether the day or the month comes first"):
        encoded(items, start="x")
    assert "'x' was not read as dates" in read(items, use="x")[1]


@pytest.mark.parametrize("cell", ["May", "1.2.3", "31/02/2024", "12"])
def test_what_is_no_date(cell):
    with pytest.raises(InputError, match="row 2.*is not a number or a date"):
        seconds(["31/01/2024", "30/01/2024", cell])


def test_a_span_of_time_beside_serial_numbers():
    items = pd.DataFrame({"label": ["a", "b"], "x": [45_000, 45_003]})
    assert "takes for seconds" in read(items, start="x", within="7D")[1]


def test_a_column_that_pandas_alone_would_misread():
    cells = ["31/01/2024 14:05", "01/02/2024"]
    assert pd.to_datetime(cells, dayfirst=True, errors="coerce").hasnans
    assert seconds(cells) == since_1970([MOMENTS[0], datetime(2024, 2, 1)])


def test_digits_of_other_scripts_are_numbers():
    arabic, hindi, wide = "\u0661\u0662\u066b\u0665", "\u0967\u0968", "\uff13"
    table = Table("t", pd.DataFrame({"x": [arabic, hindi, wide, "\u22124"]}))
    assert list(table.numbers("x")) == [12.5, 12, 3, -4]
