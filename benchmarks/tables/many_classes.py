"""Many items in many classes. It is slow, so it runs only on request."""

from functools import partial

from benchmarks import made_up
from benchmarks.table import Table
from benchmarks.tables import speed

TABLE = Table(
    "Speed with many items and classes",
    f"Whole processes, once each. {made_up.DESCRIPTION}.",
    lambda _: [partial(speed.many_classes, 200_000, classes) for classes in (1_000, 10_000)],
    means=False,
    timed=True,
)
