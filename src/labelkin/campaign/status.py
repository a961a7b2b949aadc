"""How a campaign stands."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.campaign.campaign import Campaign
from labelkin.campaign.state import State, shown_names
from labelkin.data.encoded import NONE, Labels
from labelkin.detect import jury
from labelkin.detect.detection import FEWEST_LABELS
from labelkin.views.summary import records, summarise
from labelkin.wording import percent

WORTHWHILE = 0.01  # the least gain in accuracy that is worth doubling the labels for
FROM_AUDIT = [
    "flagged",
    "overruled",
    "error_rate",
    "error_interval",
    "error_basis",
    "weak_evidence",
    "headline",
    "confusions",
    "inseparable",
    "classes",
    "annotators",
    "patterns",
    "next_step",
]


def status(state: State) -> dict[str, Any]:
    helps, outlook = _outlook(state)
    return progress(state) | {"more_labels_help": helps, "outlook": outlook}


def progress(state: State) -> dict[str, Any]:
    labels, setup = state.campaign.data.labels, state.setup
    found: dict[str, Any] = dict.fromkeys(FROM_AUDIT) | {
        "flagged": 0,
        "overruled": int(labels.overruled.sum()),
        "headline": [why_unjudged(state)],
    }
    found |= {
        name: [] for name in ("confusions", "inseparable", "classes", "annotators", "patterns")
    }
    if state.audit is not None:
        summary = summarise(state.audit)
        found = {name: summary[name] for name in [*FROM_AUDIT, "mistakes"] if name in summary}
    return {
        "items": len(state.ids),
        "labelled": int((labels.standing != NONE).sum()),
        "trusted": int((labels.verified != NONE).sum()),
        "set_aside": int(labels.set_aside.sum()),
        "doubted": int(state.doubted.sum()),
        "model_labelled": int(state.model_labelled.sum()),
        "waiting": len(state.waiting),
        "answers": len(state.answers),
        "strategy": setup.strategy,
        "policy": setup.policy,
        "rounds": records(rounds(state)),
        "answers_by_annotator": records(answers_by_annotator(state)),
        **found,
        "errors_left": None if state.audit is None else state.audit.wrong - found["overruled"],
    }


def next_command(project: Path, step: dict[str, Any]) -> list[str]:
    """The command line that takes the next `step`."""
    if step["action"] == "stop":
        return ["labelkin", "export", str(project), "--out", "labels.csv"]
    batch = ["-n", str(step["batch"]), "--out", "review.xlsx"]
    return ["labelkin", "ask", str(project), "--review", *batch]


def why_unjudged(state: State) -> str:
    """What the jury lacks, when it cannot sit."""
    data = state.campaign.data
    if jury.has_evidence(data):
        return f"The labels cannot be judged yet: that takes {FEWEST_LABELS} in two classes."
    if state.setup.roles.image:
        return (
            "The labels cannot be judged: pictures alone are no evidence. Start the project "
            "with --embed to judge the labels by the pictures."
        )
    return "The labels cannot be judged: the items have no content, links or attributes."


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
    if state.setup.multi_label:
        return None, "Whether more labels help is not estimated for several labels an item."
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
