"""Mistakes that language models, rules and professionals make the same way each time."""

from dataclasses import replace
from functools import partial

from benchmarks.tables import real_errors

SETS = [
    "real/cebab-stars-llm",
    "real/cifar10h-vote",
    "real/code-defects",
    "real/fomc-llm",
    "real/relevance-llm",
    "real/triage-nurses",
    "real/yoruba-rules",
]

TABLE = replace(
    real_errors.TABLE,
    title="Consistent errors",
    caption="The method and the cells are those of the real errors above. These labels are by "
    "language models, rules, nurses and single voters, and some of the tasks are subjective.",
    rows=partial(real_errors.rows, sets=SETS),
)
