"""Injected errors in items with links, attributes or an order."""

from benchmarks import injected, scores
from benchmarks.table import Table

SETS = [
    "cora",
    "cora-text",
    "citeseer",
    "facebook-pages",
    "chameleon-filtered",
    "imdb",
    "ade20k-rooms",
    "mit67-test-objects",
    "cad120",
]

TABLE = Table(
    "Linked and ordered data",
    "One draw of each noise on whole sets; cells are labelkin / expert / cleanlab. cleanlab has "
    "five-fold logistic regression on the content and attributes, and the expert the best, by "
    "held-out loss, of that and three designs with two-hop smoothing and the neighbours' labels.",
    lambda run: injected.rows(run, run.sets(*SETS)),
    remark=scores.in_sum,
)
