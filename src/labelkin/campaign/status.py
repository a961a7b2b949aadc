"""How a campaign stands."""

from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.campaign.progress import gain_from_doubling
from labelkin.campaign.state import State
from labelkin.data.encoded import NONE, UNNAMED
from labelkin.detect import jury
from labelkin.detect.detection import FEWEST_LABELS
from labelkin.views.summary import records, summarise
from labelkin.wording import percent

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
            "The labels cannot be judged: pictures alone are no evidence. labelkin extract "
            "makes features and attributes of them."
        )
    return "The labels cannot be judged: the items have no content, links or attributes."


def answers_by_annotator(state: State) -> pd.DataFrame:
    """Plain counts, which need no jury. The busiest come first."""
    answers = state.answers
    marks = {"answers": 1, "trusted": answers["trusted"], "no_class_fits": answers["label"] == ""}
    tallies = pd.DataFrame(marks).groupby(answers["annotator"].replace("", UNNAMED)).sum()
    return tallies.sort_values("answers", ascending=False, kind="stable").reset_index()


def rounds(state: State) -> pd.DataFrame:
    """Round 0 holds the labels that came with the items, and their annotators' corrections."""
    answers = state.answers
    tallies = {
        "asked": state.asks.groupby("round").size(),
        "answers": answers.groupby("round").size(),
        "trusted": answers.groupby("round")["trusted"].sum(),
        "doubted": (answers["fate"] == "doubted").groupby(answers["round"]).sum(),
    }
    return pd.DataFrame(tallies).fillna(0).astype(int).sort_index().reset_index()


def _outlook(state: State) -> tuple[bool | None, str]:
    if state.setup.multi_label:
        return None, "Whether more labels help is not estimated for several labels an item."
    found = gain_from_doubling(state.campaign)
    if found is None:
        return None, "It is too early to tell whether more labels help."
    change = f"doubling the labels to this many changed the accuracy by {found.gain:+.1%}"
    change += f" ± {percent(found.error)}"
    opening = {
        True: "More labels still help",
        False: "More labels hardly help now",
        None: "It is not clear whether more labels help",
    }
    return found.helps, f"{opening[found.helps]}: {change}."
