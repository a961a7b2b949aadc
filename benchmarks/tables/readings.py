"""CNLD under each reading that the paper allows, for docs/paper.md. It uses labelkin's insides."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

import labelkin
from benchmarks.run import Run
from benchmarks.table import Row, Rows, Table, plain
from labelkin import measures, noise
from labelkin.arrays import dense, one_hot
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.paper import baselines, cnld
from labelkin.detect.paper.pool import Pool
from labelkin.detect.paper.relationship import SMOOTHING, Relationships
from labelkin.experiments import protocol
from labelkin.witnesses.classifier import inputs

RUNS, DRAWS, RATE = 10, 5, 0.4


@dataclass(frozen=True)
class Reading:
    batches: int = 10
    clustered: str = "training"
    encoded: bool = False
    literal: bool = False
    trusted_pairs: bool = False
    known: str = ""  # the neighbours whose class is their potential: "trusted" or "all"
    window: int = 0
    links: bool = True
    objects: bool = True
    baseline: bool = False


READINGS = {
    "as adopted": Reading(),
    "k-means on TF-IDF": Reading(encoded=True),
    "k-means on all the items": Reading(clustered="all"),
    "k-means on the test items": Reading(clustered="test"),
    "equations 5 and 6 as printed": Reading(literal=True),
    "counts only of links between two trusted items": Reading(trusted_pairs=True),
    "a trusted neighbour has its label as its potential": Reading(known="trusted"),
    "a fifth of the training items is trusted": Reading(batches=5),
    "half of them are": Reading(batches=2),
    **{f"steps within {n} frames are linked": Reading(window=n) for n in (100, 200, 800)},
    "*no reading:* objects alone": Reading(links=False),
    "*no reading:* neighbours' true classes": Reading(known="all"),
    "*no reading:* those, and no objects": Reading(known="all", objects=False),
    "the probabilistic baseline": Reading(baseline=True),
}


def rows(run: Run) -> Rows:
    if run.has("cora") and run.has("cad120"):
        cora, cad = run.folder / "cora", run.folder / "cad120"
        papers = labelkin.Dataset(
            cora / "items.csv", features=cora / "features.npz", links=cora / "links.csv"
        )
        order = {name: name for name in ("sequence", "start", "end")}
        steps = labelkin.Dataset(cad / "items.csv", attributes=cad / "attributes.csv", **order)
        for name, reading in READINGS.items():
            yield partial(row, name, reading, papers, steps, pd.read_csv(cad / "items.csv"))


def row(
    name: str, how: Reading, papers: labelkin.Dataset, steps: labelkin.Dataset, times: pd.DataFrame
) -> Row:
    cells: Row = {"Reading": name}
    of_nar = how.encoded or how.clustered != "training"
    if not how.window and how.links and how.objects:
        ncar, nar, share = np.mean(list(trials(papers, how, None)), axis=0)
        cells |= {} if of_nar else {f"Cora, NCAR {RATE}": plain(ncar)}
        cells |= {"Cora, NAR": plain(nar), "Share that NAR spoils": plain(share)}
    if not of_nar:
        gaps = np.abs(np.subtract.outer(*[times["start"].to_numpy()] * 2))
        near = np.equal.outer(*[pd.factorize(times["sequence"])[0]] * 2) & (gaps > 0)
        links = sp.csr_array(near & (gaps <= how.window), dtype="f4") if how.window else None
        cells[f"CAD-120, NCAR {RATE}"] = plain(np.mean(list(trials(steps, how, links)), axis=0)[0])
    return cells


def trials(data: labelkin.Dataset, how: Reading, links: sp.csr_array | None) -> Iterator[list]:
    """NEP under NCAR and under NAR, and the share of labels that NAR spoils."""
    runs, _ = protocol.prepare(data, None, RUNS, how.batches, seed=0)
    truth = data.encoding.arrays.labels.standing
    for run in runs:
        trusted = np.isin(np.arange(len(truth)), run.batches[0])
        labelled = run.evidence.relabelled(
            Labels.unreviewed(np.where(trusted, truth, NONE), trusted)
        )
        scores = suspicion(labelled, truth, how, labelled.adjacency() if links is None else links)
        features = inputs(labelled) if how.encoded or run.features is None else run.features
        rows = {"training": run.training, "test": run.test, "all": slice(None)}[how.clustered]
        matrix, true = pd.DataFrame(np.eye(scores.shape[1])), truth[run.test]
        matrix.update(noise.nar_matrix(truth[rows], features[rows]))
        for draw in range(run.number * DRAWS, (run.number + 1) * DRAWS):
            figures = []
            for given in (
                noise.ncar(true, RATE, seed=draw, classes=matrix.index),
                noise.from_matrix(true, matrix, seed=draw),
            ):
                wrong = given != true
                removed = measures.top(scores[run.test, given], int(wrong.sum()), seed=draw)
                figures.append(measures.nep(wrong, removed))
            yield [*figures, wrong.mean()]


def suspicion(data: Encoded, truth: np.ndarray, how: Reading, links: sp.csr_array) -> np.ndarray:
    """Items by the labels that they could have."""
    known, classes = data.labels.verified, len(data.classes)
    predicted = Pool.of(data, seed=0).predictions(None)
    if how.baseline:
        every = (np.full(len(data), code) for code in range(classes))
        return np.column_stack([baselines.by_prediction(predicted, one).score for one in every])

    marks = one_hot(known, classes)
    counts = marks.T @ links @ predicted
    counts = dense(marks.T @ links @ marks) if how.trusted_pairs else counts + counts.T
    model = replace(Relationships.count(data, known, predicted), links=counts + SMOOTHING)
    sure = {"": np.zeros(len(data), bool), "trusted": known != NONE, "all": truth != NONE}
    leaves = np.where(sure[how.known][:, None], np.eye(classes)[truth] + 1e-3, predicted)
    kinds = [(cnld.link_divergence(links, leaves, model.links), links.sum(axis=1))] * how.links
    for found, table in zip(data.attributes, model.attributes, strict=True):
        edges = np.bincount(found.item, minlength=len(data))
        kinds += [(cnld.attribute_divergence(found, len(data), table), edges)] * how.objects
    # As printed, a posterior sums to one over the number of edges, which scales the gaps in l.
    return sum(
        cnld.dissimilarity(divergence) / np.maximum(edges * how.literal, 1)[:, None]
        for divergence, edges in kinds
    )


TABLE = Table(
    "Readings of the paper",
    f"CNLD's NEP in the paper's detection experiment, over {RUNS} runs with {DRAWS} draws of noise "
    "each.",
    rows,
    means=False,
)
