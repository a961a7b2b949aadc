"""Give a set to labelkin, in a random order and under ids that say nothing of the class."""

from typing import Any

import numpy as np
import pandas as pd

import labelkin
from benchmarks.sets import Set


def aliases(data: Set) -> np.ndarray:
    """The id under which labelkin knows each item: its position after the shuffle."""
    return np.random.default_rng(2).permutation(len(data)).astype(str)


def dataset(
    data: Set,
    given: np.ndarray | str,
    *,
    opinions: bool = False,
    reviewed: np.ndarray | None = None,
    random: np.ndarray | bool = True,
    **options: Any,
) -> labelkin.Dataset:
    """`reviewed` marks the items whose true label is known, and `random` those drawn by chance."""
    ids = aliases(data)
    shuffle, alias = ids.astype(int).argsort(), pd.Series(ids, data.ids)
    items = pd.DataFrame({"id": ids, "label": given}).join([data.content, data.order])
    options |= {name: name for name in data.order}
    if data.has_text:
        options["text"] = "text"
    if data.has_columns and (data.has_text or data.features is not None):
        options["use"] = [name for name in data.content if name != "text"]
    if data.features is not None:
        options["features"] = data.features[shuffle]
    if opinions:
        items, options["opinion"] = items.join(data.opinions), list(data.opinions)
    for name in ("links", "attributes", "annotations"):
        if (table := getattr(data, name)) is not None:
            ends = {end: table[end].map(alias) for end in table.filter(["id", "source", "target"])}
            options[name] = table.assign(**ends).sample(frac=1, random_state=0, ignore_index=True)
    if reviewed is not None and reviewed.any():
        reviews = pd.DataFrame({"id": ids, "label": data.truth, "random": random})
        options["reviewed"] = reviews[reviewed].reset_index(drop=True)
    return labelkin.Dataset(items.iloc[shuffle].reset_index(drop=True), **options)


def in_order(table: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    return table.set_index(table["id"].astype(str)).loc[ids].reset_index(drop=True)


def audit(data: Set, given: np.ndarray, **options: Any) -> tuple[labelkin.Audit, pd.DataFrame]:
    """The audit at its defaults, and its findings in the order of the set.

    With one label an item, the column `repaired` holds the labels that `--apply-suggestions` gives.
    """
    found, ids = labelkin.audit(dataset(data, given, **options)), aliases(data)
    findings = in_order(found.findings, ids)
    if not options.get("multi_label"):
        findings["repaired"] = in_order(found.cleaned(apply_suggestions=True), ids)["label"]
    return found, findings
