"""How often the labels, annotators and opinions are wrong. Only spot checks give intervals."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse, entries
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings
from labelkin.sampling.draws import Sample
from labelkin.sampling.means import LEVEL, means

FEWEST_SPOT_CHECKS = 20  # with fewer, the approximations behind an interval are too rough
UNEVEN = 1.95  # Kolmogorov's statistic, which a fair sample exceeds one time in a thousand

Basis = Literal["spot check", "evidence", "flags"]


@dataclass(frozen=True)
class Rates:
    """A share of the `labels` in each of some groups, and its 90% interval.

    `basis` says what they rest on. A "spot check" measures the share. The "evidence" only points at
    it, since mistakes that are made consistently look like the truth. A method that has no
    probabilities gives the share of "flags". Without a spot check, the interval's ends are NaN.
    """

    labels: Ints
    rate: Floats
    low: Floats
    high: Floats
    basis: Basis


def is_measured(sample: Sample) -> bool:
    """Whether enough labels were checked at random for an interval, or all were reviewed."""
    return sample.spot_checks >= FEWEST_SPOT_CHECKS or not (sample.open | sample.unproven).any()


def measured(
    sample: Sample,
    predicted: Sparse,
    observed: Sparse,
    members: Sparse | None,
    level: float = LEVEL,
) -> Rates:
    """Rates with intervals, from the model's `predicted` values and the verdicts' `observed` ones.

    All three matrices are units by groups. `members` says how much of a unit counts in each group.
    """
    found = means(sample, predicted, observed, members, level)
    return Rates(found.size.round().astype(int), found.mean, found.low, found.high, "spot check")


def unmeasured(totals: Floats, sizes: Floats, detection: Detection) -> Rates:
    """Rates without intervals, from expected `totals` in groups of these `sizes`."""
    nothing = np.full(len(sizes), np.nan)
    basis: Basis = "evidence" if detection.is_calibrated else "flags"
    return Rates(sizes.round().astype(int), totals / np.maximum(sizes, 1), nothing, nothing, basis)


def after_cleaning(given: Rates, labels: Labels, findings: Findings, cleaned: Ints) -> Rates:
    """The share of wrong labels once they are replaced by `cleaned`, from the share as `given`.

    No spot check has judged a suggestion, so each may have mended a label or spoilt one.
    """
    replaced = (cleaned != labels.standing) & labels.unverified
    size, found = max(int((labels.standing != NONE).sum()), 1), labels.overruled.sum()
    gain = np.nansum(findings.confidence[replaced] - 1 + findings.score[replaced])
    ends = (given.rate, -gain), (given.low, -replaced.sum()), (given.high, replaced.sum())
    rate, low, high = (
        ((end * given.labels - found + more).round(6) / size).clip(0, 1) for end, more in ends
    )
    return Rates(np.array([size]), rate, low, high, given.basis)


def held_out_classes(labels: Labels, detection: Detection, classes: int) -> Sparse:
    """Items by classes: the chance that each is the true one, judged without the item's verdict.

    A detector that has no such chances is taken to believe every label.
    """
    if detection.held_out is None:
        candidates, chances = labels.given[:, None].clip(0), (labels.given != NONE)[:, None]
    else:
        candidates, chances = detection.candidates, detection.held_out
    starts = np.arange(len(chances) + 1) * chances.shape[1]
    cells = chances.ravel().astype(float), candidates.ravel().astype(np.int32), starts
    return Sparse(cells, shape=(len(chances), classes))


def held_out_scores(labels: Labels, detection: Detection) -> Floats:
    """The chance that each label is wrong, judged without its verdict; 0 if there is none."""
    if detection.held_out is None:
        return np.zeros(len(labels.given))
    own = detection.candidates == labels.given[:, None]
    return np.asarray(1 - (detection.held_out * own).sum(axis=1), float).clip(0, 1)


def is_evenly_spread(drawn: Ints, pool: Ints) -> bool:
    """Whether the rows `drawn` are spread over the rising rows of the `pool`, as a fair draw is.

    Items that were added after a draw lie at the end of the table, where no spot check fell.
    """
    places = np.sort(np.searchsorted(pool, drawn)) / max(len(pool), 1)
    gaps = places - (np.arange(len(drawn)) + 0.5) / max(len(drawn), 1)
    return bool(np.abs(gaps).max(initial=0) * len(drawn) ** 0.5 < UNEVEN)


@dataclass(frozen=True)
class Ratings:
    """An entry per voter, the least reliable first.

    `disagreement` is the share of their labels that differ from the audit's likeliest class. It is
    no error rate: a voter who is right where all the others err together disagrees the most. Only
    spot checks give the `rate`, which is otherwise NaN, as are the ends of its interval.

    Their commonest mistake is to take the class `mistaken` for `taken_for`; NONE without one.
    """

    names: list[str]
    labels: Ints
    disagreement: Floats
    rate: Floats
    low: Floats
    high: Floats
    mistaken: Ints
    taken_for: Ints


@dataclass(frozen=True)
class OpinionGap:
    """How much more often the opinion `one` is right than `other`, where both gave a class.

    The `gap` and its interval are NaN without spot checks.
    """

    one: str
    other: str
    gap: float
    low: float
    high: float


def rate_voters(data: Encoded, truth: Sparse, held_out: Sparse, sample: Sample) -> Ratings:
    """Rate everyone who gave a vote or an opinion.

    `truth` is items by classes: the chance of each being the true one. `held_out` is the same as
    judged without each item's own verdict. Error rates are over the labelled items, since the spot
    checks are drawn from those.
    """
    names, (item, voter, label) = _all_votes(data)
    people, classes = len(names), len(data.classes)
    if not people:
        none, nothing = np.zeros(0, int), np.zeros(0)
        return Ratings([], none, nothing, nothing, nothing, nothing, none, none)
    chances, cast = truth[item].tocoo(), np.bincount(voter, minlength=people)
    differ = np.bincount(voter, truth[item].argmax(axis=1).ravel() != label, people)
    rate, low, high = np.full((3, people), np.nan)
    # A voter with two labels must not top the list, so each is taken to have agreed a few times.
    order = np.lexsort((np.array(names, str), -differ / (cast + 10)))
    if is_measured(sample):
        values = 1 - entries(held_out, item, label), data.labels.verified[item] != label, label >= 0
        cells = (Sparse((1.0 * one, (item, voter)), (len(data), people)) for one in values)
        found = measured(sample, next(cells), next(cells), next(cells))
        rate, low, high = np.where(found.labels > 0, [found.rate, found.low, found.high], np.nan)
        order = np.lexsort((np.array(names, str), -rate, -low))

    said = label[chances.row]
    pairs = Sparse(
        (
            chances.data * (chances.col != said),
            (voter[chances.row], chances.col.astype(int) * classes + said),
        ),
        shape=(people, classes**2),
    )
    commonest, seen = pairs.argmax(axis=1).ravel(), pairs.max(axis=1).toarray().ravel() >= 1
    true, given = (np.where(seen, codes, NONE) for codes in np.divmod(commonest, classes))
    columns: list[Any] = [cast, differ / np.maximum(cast, 1), rate, low, high, true, given]
    return Ratings([names[place] for place in order], *(column[order] for column in columns))


def compare_opinions(
    data: Encoded, ratings: Ratings, held_out: Sparse, sample: Sample
) -> OpinionGap:
    """Compare the two opinions that look best.

    Only the items on which they differ tell them apart, so this is far sharper than their two
    intervals. The interval is widened for the number of pairs that could have been chosen.
    """
    scores = np.where(np.isnan(ratings.rate), ratings.disagreement, ratings.rate)
    ranked = [ratings.names[place] for place in np.argsort(scores, kind="stable")]
    ranked = [name for name in dict.fromkeys(ranked) if name in data.opinions]
    first, second = data.opinions[ranked[0]], data.opinions[ranked[1]]
    both = (first != NONE) & (second != NONE) & (data.labels.given != NONE)
    if not is_measured(sample) or not both.any():
        return OpinionGap(ranked[0], ranked[1], *[np.nan] * 3)

    # An item scores 1 if the first is right, 0 if the second is, and a half if neither is.
    apart, verified = np.flatnonzero(both & (first != second)), data.labels.verified
    guessed = entries(held_out, apart, first[apart]) - entries(held_out, apart, second[apart])
    seen = 1.0 * (verified == first)[apart] - (verified == second)[apart]
    values = (1 + guessed) / 2, (1 + seen) / 2, np.ones(len(apart))
    cells = (Sparse((one, (apart, 0 * apart)), (len(data), 1)) for one in values)
    level = 1 - (1 - LEVEL) / (len(ranked) * (len(ranked) - 1) / 2)
    found = measured(sample, next(cells), next(cells), next(cells), level)
    gap, low, high = (
        float((2 * end[0] - 1) * len(apart) / both.sum())
        for end in (found.rate, found.low, found.high)
    )
    if gap < 0:
        return OpinionGap(ranked[1], ranked[0], -gap, -high, -low)
    return OpinionGap(ranked[0], ranked[1], gap, low, high)


def _all_votes(data: Encoded) -> tuple[list[str], Ints]:
    """The voters' names, and the item, voter and label of every vote and opinion."""
    names, cast = [], [np.zeros((3, 0), int)]
    if (votes := data.votes) is not None:
        names += votes.annotators
        cast.append(np.array([votes.item, votes.annotator, votes.label]))
    for name, said in data.opinions.items():
        spoke = np.flatnonzero(said != NONE)
        cast.append(np.array([spoke, np.full(len(spoke), len(names)), said[spoke]]))
        names.append(name)
    return names, np.hstack(cast)
