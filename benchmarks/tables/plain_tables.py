"""Injected errors in tables of numbers and categories."""

from benchmarks import injected, scores
from benchmarks.table import Table

SETS = [
    "tables/airline-satisfaction",
    "tables/bank-marketing",
    "tables/hpc-jobs",
    "tables/letter-recognition",
    "tables/online-shoppers",
    "tables/telecom-churn",
]

TABLE = Table(
    "Plain tables",
    "One draw of each noise on whole sets; cells are labelkin / expert / cleanlab, where cleanlab "
    "has five-fold logistic regression and the expert the better of that and boosted trees. Top is "
    "the share of wrong labels among as many top scores as there are wrong labels, F1 is of the "
    "default flags, and Left is the share of labels that are wrong after `--apply-suggestions`, "
    "or once each of a peer's flags takes its suggestion.",
    lambda run: injected.rows(run, run.sets(*SETS)),
    remark=scores.in_sum,
)
