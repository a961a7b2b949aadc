"""Injected errors in short texts of many classes, by their words and with embeddings."""

from functools import partial

from benchmarks import embeddings, injected, scores
from benchmarks.peers import models, verdicts
from benchmarks.run import Run
from benchmarks.table import Rows, Table

SETS = ["intents/banking77", "intents/clinc150"]
NOISES = ["10% uniform", "30% in pairs"]
ITEMS = 4_000  # the peer's regression takes minutes a case on the whole sets


def rows(run: Run) -> Rows:
    for whole in run.sets(*SETS):
        data = whole.sample(ITEMS)
        readings = [("words", None, None)]
        if run.can_import(*embeddings.MODULES):
            vectors = run.peer(embeddings.embed, data.content["text"])
            readings.append(("words and `--embed`", embeddings.MODEL, vectors))
        for reading, model, vectors in readings:
            for noise in NOISES:
                given = injected.NOISES[noise](data.truth)
                chances = run.peer(models.predictions, data, given, vectors)["plain"]
                peers = [verdicts.confident_learning(given, chances)]
                case = {"From": reading, "Noise": noise}
                yield partial(injected.row, case, data, given, peers, embed=model)


TABLE = Table(
    "Short texts",
    f"One draw of each noise on {ITEMS:,} random texts of each set; cells are labelkin / cleanlab. "
    "cleanlab has five-fold logistic regression on TF-IDF, and with `--embed` both sides also have "
    f"the embeddings of {embeddings.MODEL}.",
    rows,
    group="From",
    remark=scores.in_sum,
)
