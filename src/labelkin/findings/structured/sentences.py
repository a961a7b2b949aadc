"""Reviews of entities. Spot checks are whole sentences, and reviews are counted in words.

Random words would nearly all be O, and random entities would show none that was missed.
"""

from dataclasses import replace

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.encoded import Labels
from labelkin.data.structured.corpus import Corpus
from labelkin.detect.detection import Detection
from labelkin.findings import rates, selection
from labelkin.findings.next_step import NextStep
from labelkin.findings.ranking import Findings
from labelkin.findings.structured.entities import Suspect
from labelkin.wording import count


def spot_checks_made(corpus: Corpus, labels: Labels) -> int:
    return len(np.unique(corpus.sentence[labels.random]))


def error_rates(
    corpus: Corpus,
    labels: Labels,
    detection: Detection,
    findings: Findings,
    group: Ints,
    groups: int,
) -> rates.Rates:
    """The model's rates, with the intervals of the spot check, if there is one.

    Wrong tags come in runs, so the words count for fewer, by the mean length of those.
    """
    unchecked = replace(labels, random=np.zeros(len(group), bool))
    model = rates.error_rates(unchecked, detection, findings, group, groups)
    if spot_checks_made(corpus, labels) < rates.FEWEST_SPOT_CHECKS:
        return model
    found = labels.random & labels.overruled
    runs = np.bincount(corpus.sentence[found]).astype(float)
    effect = (runs @ runs + 2) / (runs.sum() + 1)  # with an imaginary run of two words
    tried, wrong = (np.bincount(group, marks, groups) / effect for marks in (labels.random, found))
    low, high = rates.wilson(wrong, tried, model.labels / effect)
    known = np.bincount(group, labels.overruled, groups) / np.maximum(model.labels, 1)
    low, high = np.minimum(np.maximum(low, known), model.rate), np.maximum(high, model.rate)
    return replace(model, low=low, high=high, basis="spot check")


def next_round(
    corpus: Corpus,
    labels: Labels,
    suspects: list[Suspect],
    seed: int,
    number: int | None,
    spot_checks: int,
) -> tuple[list[Suspect], Ints]:
    """`number` of the open `suspects`, less those in the sentences drawn; and those sentences."""
    drawn = selection.shuffled(len(corpus.starts) - 1, seed)
    drawn = drawn[np.isin(drawn, corpus.sentence[~labels.random])]
    drawn = drawn[: max(spot_checks - spot_checks_made(corpus, labels), 0)]
    top = suspects[: selection.MOST_SUSPECTS if number is None else number]
    return [one for one in top if corpus.sentence[one.start] not in drawn], drawn


def next_step(
    corpus: Corpus, labels: Labels, findings: Findings, suspects: list[Suspect]
) -> NextStep:
    """`suspects` are the open ones. The batch is counted in rows of a sheet."""
    top, checked = suspects[: selection.MOST_SUSPECTS], spot_checks_made(corpus, labels)
    made = int(labels.reviewed.sum()), int(labels.overruled.sum())
    listed = count(len(top), "suspect entity", "suspect entities")
    if checked < rates.FEWEST_SPOT_CHECKS and labels.unverified.any():
        due = min(selection.SPOT_CHECKS, int(corpus.first.sum())) - checked
        text = f"Check {count(due, 'sentence')} at random" + f", and {listed}" * bool(top)
        text += ": the error rate is not measured yet."
        return NextStep("spot check", text, *made, due + len(top), None, [])
    if not top:
        return NextStep("stop", "Stop: no flagged entity is left.", *made, 0, None, [])
    errors = round(sum(findings.score[one.word] for one in top))
    text = f"Review {listed}, of which about {errors:,} should be wrong."
    return NextStep("review", text, *made, len(top), errors, [])
