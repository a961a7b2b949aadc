"""The paper's protocol: a test set, and training items that arrive in batches.

The true labels live in `Truth` alone. All that detectors and loops are given is `Run.evidence`,
which has none, and what the simulated annotator answers.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin import noise
from labelkin.arrays import Ints, Mask, Matrix
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.errors import InputError, Notes, log, quietly
from labelkin.io.reading import read_table
from labelkin.tasks.dataset import Dataset
from labelkin.witnesses.classifier import inputs
from labelkin.wording import quote

FOLDS = 10


@dataclass(frozen=True)
class Noise:
    """How the simulated annotator errs.

    The kinds "ncar" and "pair" have a `rate`. The kind "matrix" has a `matrix` of true classes by
    given labels, both as codes.
    """

    kind: Literal["ncar", "pair", "nar", "matrix"]
    rate: float = np.nan
    matrix: pd.DataFrame | None = None

    @classmethod
    def parse(cls, text: str, classes: Classes) -> "Noise":
        """Read `ncar:0.4`, `pair:0.3`, `nar`, or the path of a table of true classes by labels."""
        kind, _, rate = text.partition(":")
        if text == "nar":
            return cls("nar")
        if kind in ("ncar", "pair") and rate.replace(".", "", 1).isdecimal() and float(rate) <= 1:
            return cls("ncar" if kind == "ncar" else "pair", float(rate))
        if not Path(text).is_file():
            raise InputError(f"--noise takes ncar:0.4, pair:0.3, nar or a file, not {quote(text)}.")
        return cls("matrix", matrix=_read_matrix(text, classes))


def _read_matrix(path: str, classes: Classes) -> pd.DataFrame:
    table = read_table(path, "noise", classes.names, Notes())
    true, *given = table.columns
    axes = classes.codes(table.text(true)), classes.codes(pd.Series(given, dtype=str))
    if any(sorted(axis) != list(range(len(classes.names))) for axis in axes):
        raise InputError(f"{path} needs a row and a column for each class, under its name.")
    matrix = pd.DataFrame(np.column_stack([table.numbers(column) for column in given]), *axes)
    names = dict(enumerate(classes.names))
    noise.from_matrix(
        [], matrix.rename(index=names, columns=names)
    )  # refuses a bad row, by its name
    return matrix


@dataclass(frozen=True)
class Truth:
    """The true labels. They are used only to answer as an annotator, and to score the results."""

    _labels: Ints

    def answers(self, run: "Run", items: Ints, how: Noise | None, attempt: int = 0) -> Ints:
        """What the annotator says of `items`.

        Each `attempt` at the same items makes its own mistakes, the same ones for every method.
        """
        true, classes = self._labels[items], np.arange(len(run.evidence.classes))
        if how is None:
            return true
        rng = np.random.default_rng([run.seed, attempt])
        if how.kind in ("nar", "matrix"):
            matrix = self._confusable(run) if how.matrix is None else how.matrix
            return noise.from_matrix(true, matrix, seed=rng)
        said = noise.ncar(true, how.rate, seed=rng, classes=classes)
        if how.kind == "pair":
            ring = noise.pair(classes, 1, seed=run.seed)  # the same at every attempt
            return np.where(said != true, ring[true], true)
        return said

    def wrong(self, items: Ints, labels: Ints) -> Mask:
        return np.asarray(self._labels[items] != labels)

    def accuracy(self, items: Ints, predicted: Ints) -> tuple[float, float]:
        """The plain accuracy, and the mean of the classes' accuracies."""
        right = pd.Series(~self.wrong(items, predicted))
        return float(right.mean()), float(right.groupby(self._labels[items]).mean().mean())

    def _confusable(self, run: "Run") -> pd.DataFrame:
        """The paper's NAR matrix: classes are confused as far as their clusters overlap."""
        features = inputs(run.evidence) if run.features is None else run.features
        if features is None:
            raise InputError("NAR noise comes from clusters of the content, and there is none.")
        matrix = pd.DataFrame(np.eye(len(run.evidence.classes)))
        matrix.update(noise.nar_matrix(self._labels[run.training], features[run.training]))
        return matrix


@dataclass(frozen=True)
class Run:
    """One split. The first batch is trusted. Every item is there throughout, as context.

    `features` is the content as the user gave it, where that is one matrix. NAR clusters it.
    """

    number: int
    seed: int
    evidence: Encoded
    test: Ints
    batches: list[Ints]
    features: Matrix | None = None

    @property
    def training(self) -> Ints:
        return np.sort(np.concatenate(self.batches))

    def arrived(self, round: int) -> Mask:
        """The training items that have arrived by this round."""
        return np.isin(np.arange(len(self.evidence)), np.concatenate(self.batches[: round + 1]))


def prepare(
    data: Dataset, split: str | None, runs: int, batches: int, seed: int
) -> tuple[list[Run], Truth]:
    """Take the labels as true. Without a `split` column, each run tests on another tenth."""
    data.task.require(data.task.has_classifier, "A simulation")
    sources, arrays = data.sources, data.encoding.arrays
    truth = arrays.labels.standing
    if len(np.unique(truth[truth != NONE])) < 2:
        raise InputError(f"{sources.items.name} needs labels in two classes or more to simulate.")
    evidence = arrays.relabelled(Labels.unreviewed(np.full(len(truth), NONE)))
    if inputs(evidence) is None:
        raise InputError("The experiments train a classifier, which needs content or attributes.")
    unit = np.arange(len(truth))
    if sources.roles.sequence:
        names = sources.items.text(sources.roles.sequence)
        unit = np.where(names == "", len(unit) + unit, pd.factorize(names)[0])
    labelled, held_out = np.flatnonzero(truth != NONE), None
    if split is not None:
        column = sources.items.require(split, "Check --split.")
        marked = (sources.items.text(column).str.lower() == "test").to_numpy(bool)
        held_out = labelled[marked[labelled]]
        if not 0 < len(held_out) < len(labelled):
            raise InputError(f"The column {quote(column)} must say 'test' for some labelled items.")

    prepared, features = [], _as_given(sources.features, evidence)
    for number in range(runs):
        folding = np.random.default_rng([seed, 0, number // FOLDS])
        rng = np.random.default_rng([seed, 1, number])
        fold = number % FOLDS
        test = _deal(labelled, unit, FOLDS, folding)[fold] if held_out is None else held_out
        dealt = _deal(np.setdiff1d(labelled, test), unit, batches, rng)
        prepared.append(Run(number, int(rng.integers(2**31)), evidence, test, dealt, features))
    return prepared, Truth(truth)


def _as_given(features: Matrix | None, evidence: Encoded) -> Matrix | None:
    """The user's features, if they are the only content and have no gaps; else None.

    The paper's k-means runs on such vectors as they are (sections IV-B and IV-D). Any other
    content has no distances until it is encoded.
    """
    if features is None or len(evidence.content) > 1:
        return None
    values = sp.csr_array(features).data if sp.issparse(features) else np.asarray(features)
    return features if np.isfinite(values).all() else None


def _deal(items: Ints, unit: Ints, parts: int, rng: np.random.Generator) -> list[Ints]:
    """Split `items` at random into parts, keeping together those with the same `unit`."""
    units, place = np.unique(unit[items], return_inverse=True)
    if len(units) < parts:
        raise InputError(
            f"{len(units)} items or sequences cannot make {parts} parts. Give more data, fewer "
            "--batches, or a --split column."
        )
    part = (rng.permutation(len(units)) % parts)[place]
    return [items[part == number] for number in range(parts)]


def in_parallel(
    work: Callable[..., list[dict[str, Any]]], jobs: Iterable[tuple[Any, ...]]
) -> pd.DataFrame:
    """Rows from all the jobs, in their order, on all cores."""
    import joblib

    calls, rows = [joblib.delayed(_silent)(work, job) for job in jobs], []
    for done, more in enumerate(joblib.Parallel(n_jobs=-1, return_as="generator")(calls), 1):
        log.info("Simulating: %d of %d done", done, len(calls))
        rows += more
    return pd.DataFrame(rows)


def _silent(
    work: Callable[..., list[dict[str, Any]]], job: tuple[Any, ...]
) -> list[dict[str, Any]]:
    with quietly():
        return work(*job)
