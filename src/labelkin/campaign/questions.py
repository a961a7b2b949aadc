"""Choose the items to ask about, and write them as a batch, over nobody's work."""

from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign import page_answers, strategies
from labelkin.campaign.answer_files import in_known_classes, read_answers
from labelkin.campaign.state import State
from labelkin.campaign.status import why_unjudged
from labelkin.campaign.store.store import Store
from labelkin.errors import InputError, Notes, log
from labelkin.findings import selection
from labelkin.io.outputs import PathLike, mark_replaceable, restrict
from labelkin.io.reading import read_table
from labelkin.views import sheet
from labelkin.views.content import fields
from labelkin.views.review import review_sheet
from labelkin.wording import count

BATCH_COLUMNS = {"id", "round", "label", "annotator"}
BATCH_COLUMNS |= {"verdict", "suggested", "random", "score", "reason"}  # of a review sheet


def free(opened: Store, state: State) -> Mask:
    """The items that await no answer, are on nobody's screen, and are still as `state` has them."""
    taken = page_answers.held(opened).union(page_answers.touched_since(opened, state.event))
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
    """Refuse to write a batch over anyone's work.

    A filled batch is no longer anyone's work once the project holds all that was typed into it.
    """
    if out is None:
        return
    if Path(out).suffix.lower() in (".csv", ".xlsx") and _is_all_stored(out, state):
        mark_replaceable(out)
    sheet.check_target(out, [project])


def _is_all_stored(batch: PathLike, state: State) -> bool:
    """Whether the file is a batch with no column added, all of whose answers the project holds."""
    quiet, nothing = Notes(silent=True), np.zeros(0, int)
    content = fields(state.items.sources, state.setup.columns, nothing, 1, paths=True)
    ours = {*BATCH_COLUMNS, *content, *(f"content: {name}" for name in content)}
    try:
        table = read_table(batch, "batch", ["verdict", "label"], quiet)
        if not table.find("round") or not ours.issuperset(table.columns):
            return False
        rows, _ = read_answers(batch, state, None, False, quiet)
        said = rows.frame.assign(label=in_known_classes(state, rows, [], quiet))
    except InputError:
        return False
    keys = ["id", "round", "label"]
    held = pd.MultiIndex.from_frame(state.answers[keys])
    return bool(pd.MultiIndex.from_frame(said[keys]).isin(held).all())


def send(state: State, asks: pd.DataFrame, out: PathLike | None, project: Path) -> pd.DataFrame:
    """The label is left blank even for a re-check, since the first would sway the second."""
    own = asks[["id", "round"]].reset_index(drop=True).assign(label="")
    sources, items = state.items.sources, state.places(own["id"])
    content = fields(sources, state.setup.columns, items, sheet.FIELD_WIDTH, paths=True)
    batch = sheet.Sheet(own, content, "label", state.choices, state.setup.multi_label)
    if out is not None:
        sheet.write_sheet(batch, out)
        restrict(out, [project])
    return batch.frame()


def send_reviews(
    state: State, asks: pd.DataFrame, out: PathLike | None, project: Path
) -> pd.DataFrame:
    audit, items = state.audit, state.places(asks["id"])
    assert audit is not None
    labels = audit.data.labels
    drawn = selection.spot_check_order(labels, audit.seed)[: selection.spot_checks_due(labels)]
    batch = review_sheet(audit, items, np.isin(items, drawn))
    batch.own.insert(1, "round", asks["round"].to_numpy())
    if out is not None:
        sheet.write_sheet(batch, out)
        restrict(out, [project])
    return batch.frame()
