"""Ten million items. Their files take 7 GB of the temporary folder, so it runs only on request."""

from functools import partial

from benchmarks import made_up
from benchmarks.table import Table
from benchmarks.tables import speed

TABLE = Table(
    "Speed on ten million items",
    f"One whole process. {made_up.DESCRIPTION} in 20 classes.",
    lambda _: [partial(speed.alone, 10_000_000)],
    timed=True,
)
