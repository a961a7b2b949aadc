import io

import numpy as np
import pandas as pd
import pytest
from made_up import saved

from labelkin import Dataset, InputError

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


def test_a_column_that_pandas_alone_would_misread():
    assert pd.read_csv(io.StringIO('x\n"1,5"\n'), thousands=",")["x"].tolist() == [15]
    assert dataset(["1,5"]).sources.items.numbers("x").tolist() == [1.5]
