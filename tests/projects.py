"""A small project whose true labels are known, for the tests of campaigns."""

import pandas as pd
from made_up import world

from labelkin import Dataset, Project

DATA = world(300, noise=0.2)
GIVEN, TRUTH = (
    pd.Series(list(labels), DATA.items["id"]) for labels in (DATA.items["label"], DATA.truth)
)


def start(labelled=100, **options):
    items = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < labelled, ""))
    return Project.create("p.labelkin", Dataset(items, links=DATA.links), **options)


def filled(batch, labels=GIVEN):
    return batch.assign(label=labels[batch["id"]].array)


def table(**labels):
    return pd.DataFrame({"id": list(labels), "label": list(labels.values())})
