"""Labelling from a cold start, with noisy answers and a fixed budget."""

from functools import partial

import numpy as np

import labelkin
from benchmarks import ours, timing
from benchmarks.peers import sampling
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent, plain

SETS = ["tables/airline-satisfaction", "tables/hpc-jobs", "intents/banking77", "cora-text"]
ITEMS, ROUNDS, BATCH, NOISE = 3_000, 8, 125, 0.25


def rows(run: Run) -> Rows:
    for whole in run.sets(*SETS):
        data = whole.sample(ITEMS)
        answers = np.array([labelkin.noise.ncar(data.truth, NOISE, seed=n) for n in range(ROUNDS)])
        peers = {}
        for name in sampling.STRATEGIES:
            finals = run.peer(sampling.final_classes, data, answers, BATCH, NOISE, name)
            peers[name] = min(np.mean(final != data.truth) for final in finals)
        yield partial(row, data, answers, peers)


def row(data: Set, answers: np.ndarray, peers: dict[str, float]) -> Row:
    ids = ours.aliases(data)
    with timing.scratch() as folder:
        project = labelkin.Project.create(
            folder / "campaign.labelkin", ours.dataset(data, ""), classes=np.unique(data.truth)
        )
        for turn, said in enumerate(answers):
            batch = project.ask(BATCH)
            labels = batch["id"].astype(str).map(dict(zip(ids, said, strict=True)))
            project.answer(batch.assign(label=labels), annotator=f"annotator-{turn}")
        final = ours.in_order(project.export(), ids)["predicted"].to_numpy(object)
    wrong = np.mean(final != data.truth)
    return {
        "Set": data.name,
        "labelkin": percent(wrong),
        **{name: percent(share) for name, share in peers.items()},
        "Over the best peer": plain(wrong / min(peers.values())),
    }


TABLE = Table(
    "Campaigns from a cold start",
    f"The share of up to {ITEMS:,} random items whose final class is wrong, after {ROUNDS} rounds "
    f"of {BATCH} answers of which {NOISE:.0%} are wrong, in one run. The peers have logistic "
    "regression (with smoothing along links, or a forest beside it on a table), are told the rate "
    "of noise, and drop cleanlab's flags if that does better.",
    rows,
)
