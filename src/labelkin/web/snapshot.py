"""What to show next, worked out in advance so that no answer waits for a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data import limits
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE
from labelkin.errors import InputError
from labelkin.loop import strategies
from labelkin.project.state import State
from labelkin.project.status import progress
from labelkin.views.cases import cases
from labelkin.views.content import fields
from labelkin.views.kin import Kin
from labelkin.views.pages import heat_map
from labelkin.views.results import Results
from labelkin.views.review import spot_check_order
from labelkin.wording import quote

AHEAD = 150
FIELD_WIDTH = 5_000

Entry = dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    """`event` is the last change that it knows of."""

    event: int
    ids: pd.Index
    classes: list[str]
    pictures: bool
    to_label: list[Entry]
    suspects: list[Entry]
    spot_checks: list[Entry]
    overview: dict[str, Any]

    def checked(self, name: str, label: str, new: bool) -> str:
        """The label to store for an answer about the item of that name."""
        if name not in self.ids:
            raise InputError(f"There is no item {quote(name)}.")
        if label.strip().lower() in ("", NO_CLASS_FITS):
            return ""
        if label not in self.classes and not (new and len(self.classes) < limits.CLASSES):
            raise InputError(f"There is no class {quote(label)}.")
        if label not in self.classes:  # offered at once, and not only after the next refit
            self.classes.append(label.strip())
        return label.strip()


def take_snapshot(state: State) -> Snapshot:
    suspects, spot_checks = [], []
    overview: dict[str, Any] = {"status": progress(state), "heat": None}
    if (audit := state.audit) is not None:
        kin, labels, order = Kin(audit), audit.data.labels, audit.findings.order
        suspects = cases(
            audit,
            kin,
            order[(audit.findings.flagged & labels.unverified)[order]][:AHEAD],
            FIELD_WIDTH,
        )
        spot_checks = _spot_checks(audit, kin)
        overview["heat"] = heat_map(audit)
    classes = sorted(state.classes, key=str.casefold)
    return Snapshot(
        state.event,
        state.items.index,
        classes,
        state.setup.roles.image is not None,
        _to_label(state),
        suspects,
        spot_checks,
        overview,
    )


def _spot_checks(audit: Results, kin: Kin) -> list[Entry]:
    """Each comes with the items drawn just before it that need no second ruling."""
    drawn = spot_check_order(audit)
    places = np.flatnonzero(audit.data.labels.unverified[drawn])[:AHEAD]
    entries = cases(audit, kin, drawn[places], FIELD_WIDTH)
    for entry, first, place in zip(entries, [0, *places + 1], places, strict=False):
        entry |= {"random": True, "drawn": audit.ids.take(drawn[first:place]).tolist()}
    return entries


def _to_label(state: State) -> list[Entry]:
    campaign, setup = state.campaign, state.setup
    rng = np.random.default_rng([setup.seed, len(state.asks)])
    items = strategies.choose(campaign, setup.strategy, state.free, AHEAD, rng)
    content = fields(state.items.sources, setup.columns, items, FIELD_WIDTH)
    ids = state.ids.take(items)
    said = (
        state.answers[state.answers["id"].isin(ids)].groupby("id")["annotator"].agg(list).to_dict()
    )
    return [
        {
            "id": name,
            "content": [pair for pair in zip(content.columns, texts, strict=True) if pair[1]],
            "guess": guess,
            "answered_by": said.get(name, []),
        }
        for name, texts, guess in zip(
            ids, content.to_numpy(object), _guesses(state, items), strict=True
        )
    ]


def _guesses(state: State, items: Ints) -> list[str]:
    verdict = state.campaign.verdict
    codes = np.full(len(items), NONE) if verdict is None else verdict.candidates[items, 0]
    return list(np.array([*state.classes, ""], object)[codes])
