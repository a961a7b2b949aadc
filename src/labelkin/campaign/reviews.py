"""Which items a project's reviewers get next.

Reviews come in rounds, each planned towards the target and stored whole. Sheets and the review page
deal from the same round, in its order, and the next is drawn when it is used up. A draw is never
undone, so an unlucky spot check cannot be exchanged for another.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.campaign.state import State
from labelkin.campaign.store.rounds import Round
from labelkin.campaign.store.store import Store
from labelkin.data.encoded import NONE
from labelkin.io import cells
from labelkin.sampling.draws import NEVER


@dataclass(frozen=True)
class Due:
    """The `items` of a round that still lack a verdict, in order, and all its `spot_checks`."""

    items: Ints
    spot_checks: Ints

    @property
    def blind(self) -> bool:
        """Whether reviewers must see no suggestion for any item.

        A suggestion could sway a spot check, and its absence would give one away.
        """
        return len(self.spot_checks) > 0


def due(state: State) -> Due:
    """What is left of the last round. Earlier spot checks that were passed over come after it."""
    nothing, sample = Due(np.zeros(0, int), np.zeros(0, int)), state.sample
    if not state.rounds or state.audit is None:
        return nothing
    last, certificate = list(state.rounds.values())[-1], state.audit.progress.certificate
    if (last.spot_checks and not sample.draws) or (certificate and certificate.met):
        return nothing
    items, drawn = (
        np.append(state.places(pd.Series(ids, dtype=cells.TEXT)), sample.passed_over)
        for ids in (last.rows, last.spot_checks)
    )
    items = pd.unique(items[(items != NONE) & state.campaign.data.labels.unverified[items]])
    return Due(items, drawn)


def may_draw(state: State) -> bool:
    """Whether the review page should begin a round for a reviewer who has run out of items.

    Items may still be due that are with others, or were skipped. Then a verdict must have come
    since the last round began, or a page left open would begin one round after another.
    """
    if state.audit is None or state.audit.next_step.action not in ("spot check", "review"):
        return False
    verdicts = state.answers["event"][state.answers["trusted"]]
    return not len(due(state).items) or bool((verdicts > max(state.rounds)).any())


@dataclass(frozen=True)
class NewRound:
    """A round that is planned but not stored. `labels` are there if it begins a new series."""

    round: Round
    due: Due
    labels: pd.DataFrame | None

    @classmethod
    def plan(cls, state: State, at_least: int = 0) -> "NewRound":
        """Without a target, more suspects are added to make `at_least` so many items."""
        assert state.audit is not None
        progress, sample, free = state.audit.progress, state.sample, np.ones(len(state.ids), bool)
        free[due(state).items] = False
        chosen = progress.next_reviews(free=free)
        if state.target is None and len(chosen.items) < at_least:
            chosen = progress.next_reviews(at_least - len(chosen.draw.items), free=free)

        # Spot checks and suspects each keep their order, but no row's place tells which it is.
        items, rng = chosen.items.copy(), np.random.default_rng([state.setup.seed, state.event])
        is_check = rng.permutation(chosen.random)
        items[is_check], items[~is_check] = chosen.draw.items, chosen.items[~chosen.random]

        def ids(items: Ints) -> list[str]:
            return state.ids.take(items).tolist()

        draw, labels, reviewed = chosen.draw, None, np.zeros(0, int)
        if len(draw.items) and sample.draws:
            reviewed = np.flatnonzero(sample.ruled == len(sample.draws))
        elif len(draw.items):
            given = pd.array(state.classes, cells.TEXT)[state.campaign.data.labels.given]
            columns = {"id": state.ids.array, "label": given, "reviewed": sample.ruled != NEVER}
            labels = pd.DataFrame(columns)[sample.labelled]
        how = draw.weights.tolist(), draw.total, draw.horizon
        planned = Round(ids(items), state.event, ids(draw.items), *how, ids(reviewed))
        return cls(planned, Due(items, np.append(draw.items, sample.passed_over)), labels)

    def save(self, opened: Store, state: State) -> bool:
        """Store the round, unless it is empty or another has been drawn since `state`."""
        if not self.round.rows or opened.details("draw").keys() != state.rounds.keys():
            return False
        state.cache_fit(opened, self.round.save(opened, self.labels))
        return True
