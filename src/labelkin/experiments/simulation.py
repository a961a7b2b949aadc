"""Run the detectors and the campaign loop against a simulated annotator, and score them.

They are the same code that audits and projects run. Only the annotator differs: it errs on purpose.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelkin import measures
from labelkin.arrays import Ints, rank
from labelkin.campaign import strategies
from labelkin.campaign.campaign import Answers, Campaign, Policy, Screening
from labelkin.campaign.policies import FILTERS, POLICIES, judge_by_context, with_pseudo_labels
from labelkin.campaign.strategies.value import MOST_ANSWERS
from labelkin.data.encoded import NONE, Labels
from labelkin.detect import DETECTORS
from labelkin.detect.detection import BETA, Settings
from labelkin.detect.paper.pool import Pool
from labelkin.experiments.protocol import Noise, Run, Truth, in_parallel

REFERENCE = "1 - p(label)"


def compare_detectors(runs: list[Run], truth: Truth, noises: list[Noise]) -> pd.DataFrame:
    """Tables I and II: with one trusted batch, find the wrong labels in the test set.

    There is a row per noise, run and method. As many labels are removed as are wrong.
    """
    return in_parallel(score_detectors, [(run, truth, noise) for noise in noises for run in runs])


def score_detectors(run: Run, truth: Truth, noise: Noise) -> list[dict[str, Any]]:
    given, trusted = np.full(len(run.evidence), NONE), np.zeros(len(run.evidence), bool)
    given[run.batches[0]], trusted[run.batches[0]] = truth.answers(run, run.batches[0], None), True
    given[run.test] = truth.answers(run, run.test, noise)
    data = run.evidence.relabelled(Labels.unreviewed(given, trusted))

    methods = ["majority", "consensus", "probabilistic", "cnld", "jury"]
    if not data.relations and not data.attributes:
        methods.remove("cnld")
    scores = {
        name: DETECTORS[name](data, Settings(seed=run.seed)).score[run.test] for name in methods
    }
    predicted = Pool.of(data, run.seed).predictions(None)
    scores[REFERENCE] = 1 - predicted[run.test, given[run.test]]

    wrong, rows = truth.wrong(run.test, given[run.test]), []
    for method, score in scores.items():
        removed = measures.top(score, int(wrong.sum()), seed=run.seed)
        rows.append(
            {
                "noise": noise.kind,
                "rate": noise.rate,
                "run": run.number,
                "method": method,
                "wrong": wrong.mean(),
                "er1": measures.er1(wrong, removed),
                "er2": measures.er2(wrong, removed),
                "nep": measures.nep(wrong, removed),
                "average_precision": measures.average_precision(wrong, score),
            }
        )
    return rows


@dataclass(frozen=True)
class Variant:
    """One way to run a campaign. The policies "cl" and "perfect" know the truth."""

    strategy: str = "entropy"
    policy: str = "keep"
    noise: Noise | None = None
    beta: float = BETA
    pseudo: str = ""


def compare_campaigns(
    runs: list[Run], truth: Truth, variants: list[Variant], share: float
) -> pd.DataFrame:
    """A row per variant, run and round. In each round, `share` of a batch's size is asked."""
    return in_parallel(
        simulate, [(run, truth, variant, share) for run in runs for variant in variants]
    )


def simulate(run: Run, truth: Truth, variant: Variant, share: float) -> list[dict[str, Any]]:
    return [
        _scored(run, truth, variant, number, campaign)
        for number, campaign in enumerate(rounds(run, truth, variant, share))
    ]


def rounds(run: Run, truth: Truth, variant: Variant, share: float) -> Iterator[Campaign]:
    """The campaign after the trusted batch, and after each later one."""
    said = np.zeros((MOST_ANSWERS, len(run.evidence)), int)
    for attempt, answers in enumerate(said):
        answers[run.training] = truth.answers(run, run.training, variant.noise, attempt)
    policy = POLICIES.get(variant.policy) or _knowing(truth, exact=variant.policy == "perfect")
    first = Answers.of(run.batches[0], truth.answers(run, run.batches[0], None), trusted=True)
    campaign = Campaign(run.evidence, first, policy, Settings(seed=run.seed, beta=variant.beta))
    yield campaign

    for number, batch in enumerate(run.batches[1:], 1):
        free = campaign.answered.copy()
        free[batch] = True
        rng = np.random.default_rng([run.seed, 0, number])
        asked = strategies.choose(campaign, variant.strategy, free, round(share * len(batch)), rng)
        attempts = np.bincount(campaign.answers.item, minlength=len(free))[asked]
        if variant.pseudo:
            keep = FILTERS[variant.pseudo]
            campaign = replace(
                campaign, policy=with_pseudo_labels(policy, keep, run.arrived(number))
            )
        campaign, _ = campaign.with_answers(Answers.of(asked, said[attempts, asked])).screened()
        yield campaign


def _scored(
    run: Run, truth: Truth, variant: Variant, number: int, campaign: Campaign
) -> dict[str, Any]:
    """A row of results. `with_context` is the jury's accuracy, under the policy that fits it."""
    chances = campaign.predict(campaign.final_training_set(run.arrived(number)))
    accuracy, balanced = truth.accuracy(run.test, chances[run.test].argmax(axis=1))
    detection = campaign.detection if variant.policy == "repair" else None
    predicted = None if detection is None else detection.candidates[run.test, 0]
    return {
        "strategy": variant.strategy,
        "policy": variant.policy,
        "pseudo": variant.pseudo,
        "noise": variant.noise.kind if variant.noise else "",
        "rate": variant.noise.rate if variant.noise else np.nan,
        "beta": variant.beta,
        "run": run.number,
        "round": number,
        "answers": len(campaign.answers.item),
        "rechecks": len(campaign.answers.item) - int(campaign.answered.sum()),
        "accuracy": accuracy,
        "balanced_accuracy": balanced,
        "with_context": np.nan if predicted is None else truth.accuracy(run.test, predicted)[0],
    }


def _knowing(truth: Truth, exact: bool) -> Policy:
    """A policy that knows the truth.

    The paper's CL drops as many labels as CNLD would, wrong ones first. With `exact`, it drops the
    wrong labels and no others.
    """

    def screen(campaign: Campaign, fresh: Ints) -> Screening:
        wrong = truth.wrong(fresh, campaign.data.labels.given[fresh])
        number = wrong.sum() if exact else judge_by_context(campaign, fresh)[0].flagged.sum()
        wrong_first = fresh[rank(wrong * 1.0, np.random.default_rng(campaign.settings.seed))]
        weights = np.ones(len(campaign.data))
        weights[wrong_first[:number]] = 0
        return Screening(weights)

    return Policy(screen, Campaign.as_screened)
