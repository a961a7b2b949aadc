from datetime import datetime

import pandas as pd
import pytest
from made_up import audit, encoded, read, world

from labelkin import Dataset, InputError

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
