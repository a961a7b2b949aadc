"""The data folder as one set: its real errors if it has `true_label`, or else injected ones."""

from benchmarks import injected, scores
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Rows, Table
from benchmarks.tables import real_errors


def rows(run: Run) -> Rows:
    if not run.has("items.csv"):
        return []
    data = Set.read(run.folder)
    return injected.rows(run, [data]) if data.real is None else real_errors.variants(run, data)


TABLE = Table(
    "Your own data",
    "Cells are labelkin / expert / cleanlab. cleanlab has five-fold logistic regression on the "
    "content, and the expert also tries context features, and boosted trees on a table.",
    rows,
    remark=scores.in_sum,
)
