"""How a campaign stands, and what to do next."""

import itertools
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.campaign import questions
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.state import State, shown_names
from labelkin.data.encoded import NONE, Labels
from labelkin.detect import jury
from labelkin.errors import InputError
from labelkin.findings.progress import NextStep, round_target
from labelkin.io.outputs import check_outputs
from labelkin.views.summary import records, summarise
from labelkin.wording import count, percent

BATCH = 100  # the items that the next command asks for
WORTHWHILE = 0.01  # the least gain in accuracy that is worth doubling the labels for


def status(state: State) -> dict[str, Any]:
    """`progress`, and whether more labels help, which takes a second fit."""
    helps, outlook = _outlook(state)
    return progress(state) | {"more_labels_help": helps, "outlook": outlook}


def progress(state: State) -> dict[str, Any]:
    """The project's counts and the audit's summary, as plain values."""
    labels, audit = state.campaign.data.labels, state.audit
    found = _unjudged_summary(state) if audit is None else summarise(audit)
    overruled = int(labels.overruled.sum())
    estimated = found["error_basis"] == "spot check" or found["weak_evidence"] is False
    return found | {
        "items": len(state.ids),
        "labelled": int((labels.standing != NONE).sum()),
        "trusted": int((labels.verified != NONE).sum()),
        "model_labelled": int(state.model_labelled.sum()),
        "doubted": int(state.doubted.sum()),
        "overruled": overruled,
        "set_aside": int(labels.set_aside.sum()),
        "waiting": len(state.waiting),
        "answers": len(state.answers),
        "strategy": state.setup.strategy,
        "policy": state.setup.policy,
        "target": state.target,
        "rounds": records(rounds(state)),
        "answers_by_annotator": records(answers_by_annotator(state)),
        "errors_left": max(found["wrong"] - overruled, 0) if estimated else None,
        "next_step": next_step(state),
    }


def _unjudged_summary(state: State) -> dict[str, Any]:
    """The parts of an audit's summary that scripts read, while the jury cannot judge."""
    unknown = ["error_rate", "error_interval", "error_basis", "weak_evidence", "certificate"]
    tables = ["confusions", "inseparable", "classes", "shares", "annotators", "patterns", "notes"]
    empty: dict[str, Any] = dict.fromkeys(unknown) | {name: [] for name in tables}
    return empty | {"flagged": 0, "spot_checks": 0, "headline": [state.why_unjudged]}


def next_step(state: State) -> dict[str, Any] | None:
    """The one thing to do next, or None if the labels cannot be judged and all are given.

    It has the keys of an audit's next step, and the `options` of the `ask` that takes it. Labelling
    comes before reviewing, because spot checks say nothing of labels that come after them.
    """
    labels, audit = state.campaign.data.labels, state.audit
    made = int(labels.reviewed.sum()), int(labels.overruled.sum())

    def instead(action: Any, text: str, batch: int, *options: object) -> dict[str, Any]:
        step = NextStep(action, text, *made, batch, None, [])
        return asdict(step) | {"options": list(map(str, options))}

    unlabelled = ~state.campaign.answered
    if (free := int((unlabelled & state.free).sum())) > 0:
        text = f"Label more items: {unlabelled.sum():,} of {len(unlabelled):,} have no label."
        # The last few are asked by themselves, or re-checks could keep taking their places.
        last = ["--strategy", "random"] * (free <= BATCH)
        return instead("label", text, min(free, BATCH), "-n", min(free, BATCH), *last)
    if unlabelled.any():
        text = f"Get answers to the {count(int(unlabelled.sum()), 'awaited item')} without a label."
        return instead("label", text, int(unlabelled.sum()), "--waiting")
    if audit is None:
        return None

    due = questions.due_reviews(state).items
    if left := int((~state.under_review[due]).sum()):
        text = f"Review the {count(left, 'label')} left in this round."
        return instead("review", text, left, "--review", "-n", left)
    if len(due):
        text = f"Get verdicts on the {count(len(due), 'row')} that review sheets still lack."
        return instead("review", text, len(due), "--review", "--waiting")
    step = asdict(audit.next_step) | {"forecast": list(map(list, audit.next_step.forecast))}
    if step["action"] != "stop":
        return step | {"options": ["--review", "-n", str(step["batch"])]}
    if state.target is not None:
        return step | {"options": []}
    target = round_target(float(audit.cleaned_rate.high[0]))
    text = f"{step['text']} For a certificate, set a target."
    return step | {"text": text, "options": ["--review", "--target", str(target)]}


def next_command(project: Path, step: dict[str, Any], state: State) -> list[str]:
    """The command line that takes this step. Its output replaces nobody's file."""
    words, name = ["export", str(project)], "labels.csv"
    if step["options"]:
        words = ["ask", str(project), *step["options"]]
        name = "review.xlsx" if "--review" in words else "batch.csv"

    def is_free(path: Path) -> bool:
        with suppress(InputError):
            if not (step["options"] and questions.is_all_stored(path, state)):
                check_outputs([(path, [path.suffix])], [project])
            return True
        return not path.exists()

    out = Path(name)
    for number in itertools.count(2):
        if is_free(out):
            break
        out = out.with_stem(f"{Path(name).stem}-{number}")
    return ["labelkin", *words, "--out", str(out)]


def answers_by_annotator(state: State) -> pd.DataFrame:
    """Plain counts, which need no jury. The busiest come first."""
    answers = state.answers
    marks = {"answers": 1, "trusted": answers["trusted"], "no_class_fits": answers["label"] == ""}
    tallies = pd.DataFrame(marks).groupby(shown_names(answers)).sum()
    return tallies.sort_values("answers", ascending=False, kind="stable").reset_index()


def rounds(state: State) -> pd.DataFrame:
    """A row per round. Round 0 holds the labels that came with the items.

    Each label that is doubted now counts in the round that first gave it, so that the column adds
    up to the number of doubted labels.
    """
    answers, first = state.answers, state.label_answers.drop_duplicates("item")
    tallies = {
        "asked": state.asks.groupby("round").size(),
        "answers": answers.groupby("round").size(),
        "trusted": answers.groupby("round")["trusted"].sum(),
        "doubted": first[state.doubted[first["item"]]].groupby("round").size(),
    }
    return pd.DataFrame(tallies).fillna(0).astype(int).sort_index().reset_index()


def _outlook(state: State) -> tuple[bool | None, str]:
    """Whether more labels help, or None if that is not known, and a sentence that says so."""
    if not state.task.has_classifier:
        return None, f"Whether more labels help is not estimated for {state.task.title}."
    if (found := gain_from_doubling(state.campaign)) is None:
        return None, "It is too early to tell whether more labels help."
    gain, error = found
    change = f"doubling the labels to this many changed the accuracy by {gain:+.1%}"
    change += f" ± {percent(error)}."
    if gain >= max(WORTHWHILE, 1.5 * error):
        return True, f"More labels still help: {change}"
    if gain + error < 2 * WORTHWHILE:
        return False, f"More labels hardly help now: {change}"
    return None, f"It is not clear whether more labels help: {change}"


def gain_from_doubling(campaign: Campaign) -> tuple[float, float] | None:
    """How much accuracy the second half of the labels added, and the standard error of that.

    A random half of the labels is hidden and predicted from the rest. The jury's usual guess at
    each label is made from all the others, which gives the comparison.
    """
    data, detection, standing = campaign.data, campaign.detection, campaign.data.labels.standing
    coin = np.random.default_rng(campaign.settings.seed).random(len(data)) < 0.5
    half = data.relabelled(
        Labels.unreviewed(np.where(coin, NONE, standing), data.labels.verified != NONE)
    )
    hidden = coin & (standing != NONE)
    if detection is None or detection.weak or not jury.can_judge(half) or not hidden.any():
        return None
    guesses = detection.guess, jury.detect(half, campaign.settings).guess
    with_all, with_half = (
        np.equal(guess, standing)[hidden].astype(float) for guess in map(np.asarray, guesses)
    )
    lead = with_all - with_half
    return float(lead.mean()), float(np.sqrt((lead @ lead) + 1) / len(lead))
