"""How often each annotator and each opinion is wrong, as sums of the posterior."""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Sparse
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection
from labelkin.findings.rates import has_spot_check, wilson


@dataclass(frozen=True)
class Ratings:
    """An entry per voter, the least reliable first.

    Their commonest mistake is to take the class `mistaken` for `taken_for`; NONE without one.
    """

    names: list[str]
    labels: Ints
    rate: Floats
    low: Floats
    high: Floats
    mistaken: Ints
    taken_for: Ints


def rate_voters(data: Encoded, detection: Detection, truth: Sparse) -> Ratings:
    """`truth` is items by classes: the chance of each being the true one."""
    names, (item, voter, label) = _ballots(data)
    people, classes, chances = len(names), len(data.classes), truth[item].tocoo()
    said, who = label[chances.row], voter[chances.row]
    mistaken, cast = chances.col != said, np.bincount(voter, minlength=people)
    wrong = cast - np.bincount(who[~mistaken], chances.data[~mistaken], people).clip(0, cast)
    low, high = wilson(wrong, cast)
    order = np.lexsort((np.array(names, str), -low))
    if detection.least is not None and not has_spot_check(data.labels):
        # Of their doubted labels, the low end counts only the share that the likelihood proves.
        open_ = data.labels.unverified
        proven = (detection.least[open_].sum() + TINY) / (detection.score[open_].sum() + TINY)
        backed = (label == data.labels.given[item]) & open_[item]
        doubted = np.bincount(voter, backed * detection.score[item], people)
        low = wilson(np.maximum(wrong - (1 - proven) * doubted, 0), cast)[0]

    pairs = Sparse(
        (chances.data * mistaken, (who, chances.col.astype(int) * classes + said)),
        shape=(people, classes**2),
    )
    commonest, seen = np.zeros(people, int), np.zeros(people, bool)
    if people:
        commonest, seen = pairs.argmax(axis=1).ravel(), pairs.max(axis=1).toarray().ravel() >= 1
    true, given = (np.where(seen, codes, NONE)[order] for codes in np.divmod(commonest, classes))
    rate = wrong / np.maximum(cast, 1)
    ranked = [names[place] for place in order]
    return Ratings(ranked, cast[order], rate[order], low[order], high[order], true, given)


def _ballots(data: Encoded) -> tuple[list[str], Ints]:
    """The voters' names, and the item, voter and label of every vote and opinion."""
    names, entries = [], [np.zeros((3, 0), int)]
    if (votes := data.votes) is not None:
        names += votes.annotators
        entries.append(np.array([votes.item, votes.annotator, votes.label]))
    for name, said in data.opinions.items():
        spoke = np.flatnonzero(said != NONE)
        entries.append(np.array([spoke, np.full(len(spoke), len(names)), said[spoke]]))
        names.append(name)
    return names, np.hstack(entries)
