"""Small data sets whose true labels are known."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import labelkin
from labelkin.campaign.campaign import Answers, Campaign
from labelkin.campaign.policies import POLICIES
from labelkin.detect.detection import Settings

CLASSES = ("Theory", "Systems", "Vision")
HOSTILE = ("=1+1", "</script><script>alert(1)</script>", "<img src=x onerror=alert(2)> [red]007")


@dataclass
class World:
    items: pd.DataFrame
    truth: np.ndarray
    features: np.ndarray
    links: pd.DataFrame
    attributes: pd.DataFrame

    @property
    def wrong(self):
        return set(self.items["id"][self.items["label"] != self.truth])

    def dataset(self, **options):
        everything = {"text": "text", "links": self.links, "attributes": self.attributes}
        return labelkin.Dataset(self.items, **everything | options)

    def reviews(self, rows, random=True):
        return self.items[["id"]].assign(label=self.truth, random=random).iloc[rows]

    def caught(self, audit):
        """The share of wrong labels among as many top suspects as there are wrong labels."""
        return audit.findings["id"].head(len(self.wrong)).isin(self.wrong).mean()

    def save(self):
        self.items.to_csv("items.csv", index=False)
        self.links.to_csv("links.csv", index=False)
        self.attributes.to_csv("attributes.csv", index=False)
        return self


def world(size=240, classes=CLASSES, noise=0.1, seed=0, signal=2.5):
    """Text, features, links and attributes that each say something of the true class."""
    rng = np.random.default_rng(seed)
    names, number = np.array(classes, object), len(classes)
    truth = rng.permutation(size) % number
    moved = rng.permutation(size) < noise * size
    given = np.where(moved, (truth + rng.integers(1, number, size)) % number, truth)
    ids = np.array([f"p{row}" for row in range(size)], object)

    def mostly_true(shape, share):
        return np.where(rng.random(shape) < share, truth[:, None], rng.integers(number, size=shape))

    topics, variants = mostly_true((size, 16), 0.5), rng.integers(8, size=(size, 16))
    text = [" ".join(map("w{}x{}".format, *row)) for row in zip(topics, variants, strict=True)]
    members = [np.flatnonzero(truth == code) for code in range(number)]
    targets = [rng.choice(members[code]) for code in mostly_true((size, 3), 0.85).ravel()]
    things = mostly_true((size, 4), 0.8) * 3 + rng.integers(3, size=(size, 4))
    features = rng.standard_normal((size, number + 2))
    features[np.arange(size), truth] += signal
    return World(
        pd.DataFrame({"id": ids, "label": names[given], "text": text}),
        names[truth],
        features,
        pd.DataFrame({"source": ids.repeat(3), "target": ids[targets]}),
        pd.DataFrame({"id": ids.repeat(4), "attribute": [f"thing {at}" for at in things.ravel()]}),
    )


def encoded(items, **options):
    return labelkin.Dataset(items, **options).encoding.arrays


def audit(items, **options):
    return labelkin.audit(labelkin.Dataset(items, **options))


def notes(audit):
    return " ".join(audit.summary()["notes"])


def assert_same_findings(one, other):
    pd.testing.assert_frame_equal(one.findings, other.findings, atol=1e-3)


def campaign(data, answered, policy="repair", trusted=0, classifier=None, **options):
    """The first `answered` items have their labels, and the first `trusted` their true ones."""
    arrays = data.dataset(**options).encoding.arrays
    truth = pd.Index(arrays.classes).get_indexer(data.truth[:trusted])
    answers = Answers.of(np.arange(trusted), truth, trusted=True)
    answers += Answers.of(np.arange(trusted, answered), arrays.labels.given[trusted:answered])
    return Campaign(arrays, answers, POLICIES[policy], Settings(classifier))


def read(items, **options):
    """The ids and labels that were read, and the notes on them."""
    data = labelkin.Dataset(items, **options)
    arrays = data.encoding.arrays
    labels = [[*arrays.classes, ""][code] for code in arrays.labels.given]
    return dict(zip(data.sources.ids, labels, strict=True)), " ".join(data.notes)


def saved(name, content):
    """Write text as it is, and anything else as JSON."""
    text = content if isinstance(content, str) else json.dumps(content)
    Path(name).write_bytes(text.encode())
    return name
