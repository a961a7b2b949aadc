"""Ten million items. They take 13 GB of the temporary folder, so it runs only on request."""

from benchmarks import made_up, timing
from benchmarks.table import Row, Table
from benchmarks.tables import speed


def row() -> Row:
    small, large = speed.audit_made_up(1_000_000), speed.audit_made_up(10_000_000)
    return timing.beside("10,000,000 items", large, "1,000,000 items", small)


TABLE = Table(
    "Speed on ten million items",
    f"Whole processes, once each. {made_up.DESCRIPTION} in 20 classes.",
    lambda _: [row],
    timed=True,
)
