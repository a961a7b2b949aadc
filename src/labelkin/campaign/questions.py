"""Choose the items to ask about, and write them as a batch, over nobody's work."""

from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign import page_answers, strategies
from labelkin.campaign.answer_files import read_answers
from labelkin.campaign.spelling import spelt_for
from labelkin.campaign.state import State
from labelkin.campaign.status import why_unjudged
from labelkin.campaign.store import holds
from labelkin.campaign.store.store import Store
from labelkin.errors import InputError, Notes, log
from labelkin.findings import selection
from labelkin.io.reading import PathLike
from labelkin.views import sheet
from labelkin.views.content import fields
from labelkin.views.review import review_sheet
from labelkin.wording import count


def free(opened: Store, state: State) -> Mask:
    """The items that await no answer, are on nobody's screen, and are still as `state` has them."""
    taken = holds.held(opened).union(page_answers.touched_since(opened, state.event))
    return state.free & ~state.ids.isin(taken).to_numpy(bool)


def choose(state: State, strategy: str | None, among: Mask, number: int) -> Ints:
    rng = np.random.default_rng([state.setup.seed, len(state.asks)])
    return strategies.choose(state.campaign, strategy or state.setup.strategy, among, number, rng)


def choose_reviews(state: State, among: Mask, number: int) -> Ints:
    """The spot checks that are due come before any suspect is given room."""
    if (audit := state.audit) is None:
        raise InputError(why_unjudged(state))
    judged = audit.data.labels, audit.detection, audit.findings
    items, random = selection.next_round(*judged, audit.seed, number, free=among)
    return np.append(items[random], items[~random])[:number]


def say_few_are_left(state: State, left: int, among: Mask) -> None:
    others = {"await an answer": (~state.free).sum(), "on a screen": (state.free & ~among).sum()}
    more = "".join(f"; {number:,} {where}" for where, number in others.items() if number)
    log.warning(f"Only {count(left, 'item')} left to ask{more}.")


def check_target(out: PathLike | None, project: Path, state: State) -> None:
    """A batch may replace only an earlier batch, all of whose answers the project holds."""
    if out is None:
        return
    sheet.check_target(out, [project])
    if (earlier := sheet.existing(out)) is not None and not earlier.find("round"):
        raise InputError(f"{out} exists, and is no batch. Choose another name.")
    check_nothing_lost(out, state)


def check_nothing_lost(out: PathLike, state: State) -> None:
    earlier = sheet.existing(out)
    if earlier is None or not earlier.find("round") or earlier.find("fate"):
        return
    try:
        rows, _ = read_answers(out, None, False, Notes(silent=True), state.setup.multi_label)
        frame = rows.frame.assign(label=spelt_for(state, rows, [], Notes(silent=True)))
        keys = ["id", "round", "label"]
        said, held = (pd.MultiIndex.from_frame(one[keys]) for one in (frame, state.answers))
        lost = not said.isin(held).all()
    except InputError:
        lost = True
    if lost:
        raise InputError(
            f"{out} holds answers that the project does not. Give them with labelkin answer, or "
            "choose another name."
        )


def send(state: State, asks: pd.DataFrame, out: PathLike | None) -> pd.DataFrame:
    """The label is left blank even for a re-check, since the first would sway the second."""
    own = asks[["id", "round"]].reset_index(drop=True).assign(label="")
    sources, items = state.items.sources, state.places(own["id"])
    content = fields(sources, state.setup.columns, items, sheet.FIELD_WIDTH, paths=True)
    batch = sheet.Sheet(own, content, "label", state.choices, state.setup.multi_label)
    if out is not None:
        sheet.write_sheet(batch, out)
    return batch.frame()


def send_reviews(state: State, asks: pd.DataFrame, out: PathLike | None) -> pd.DataFrame:
    audit, items = state.audit, state.places(asks["id"])
    assert audit is not None
    labels = audit.data.labels
    drawn = selection.spot_check_order(labels, audit.seed)[: selection.spot_checks_due(labels)]
    batch = review_sheet(audit, items, np.isin(items, drawn))
    batch.own.insert(1, "round", asks["round"].to_numpy())
    if out is not None:
        sheet.write_sheet(batch, out)
    return batch.frame()
