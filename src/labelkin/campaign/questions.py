"""Choose the items to ask about, and write them as a batch or a review sheet."""

from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign import page_answers, strategies
from labelkin.campaign.answer_files import in_known_classes, read_answers
from labelkin.campaign.state import State
from labelkin.campaign.store.store import Store
from labelkin.errors import InputError, Notes, log
from labelkin.io.outputs import PathLike, mark_replaceable
from labelkin.io.reading import read_table
from labelkin.tasks.content import fields
from labelkin.views import sheet
from labelkin.views.sheet import review_sheet
from labelkin.wording import count

BATCH_COLUMNS = {"id", "round", "label", "annotator"}
BATCH_COLUMNS |= {"verdict", "suggested", "random", "score", "reason"}  # of a review sheet


def not_taken(opened: Store, state: State) -> Mask:
    """The items that are on nobody's screen, and that nobody has touched since `state`."""
    taken = page_answers.held(opened).union(page_answers.touched_since(opened, state.event))
    return ~state.ids.isin(taken).to_numpy(bool)


def choose(state: State, strategy: str | None, among: Mask, number: int) -> Ints:
    """Up to `number` items to label, by this strategy or else the project's."""
    rng = np.random.default_rng([state.setup.seed, len(state.asks)])
    return strategies.choose(state.campaign, strategy or state.setup.strategy, among, number, rng)


def record(opened: Store, state: State, items: Ints, **detail: object) -> pd.DataFrame:
    """Store the asking of these items as a new round, and give their `id` and `round`."""
    number = opened.last_round() + 1
    asks = pd.DataFrame({"id": state.ids.array[items], "round": number})
    if len(asks):
        event = opened.add_event("ask", detail | {"items": len(asks), "round": number})
        opened.insert_frame("asks", asks.assign(event=event))
        state.cache_fit(opened, event)
    return asks


def say_few_are_left(state: State, left: int, not_taken: Mask) -> None:
    others = {"await an answer": ~state.free, "on a screen": state.free & ~not_taken}
    more = "".join(f"; {some.sum():,} {where}" for where, some in others.items() if some.any())
    log.warning(f"Only {count(left, 'item')} left to ask{more}.")


def check_output(out: PathLike | None, project: Path, state: State) -> None:
    """Refuse to write a batch over anyone's work.

    A filled batch is no longer anyone's work once the project holds all that was typed into it.
    """
    if out is None:
        return
    if is_all_stored(out, state):
        mark_replaceable(out)
    sheet.check_target(out, [project])


def is_all_stored(batch: PathLike, state: State) -> bool:
    """Whether the file is a batch with no column added, all of whose answers the project holds."""
    if Path(batch).suffix.lower() not in (".csv", ".xlsx") or not Path(batch).is_file():
        return False
    quiet, nothing = Notes(silent=True), np.zeros(0, int)
    content = fields(state.items.sources, state.setup.columns, nothing, 1, paths=True)
    ours = {*BATCH_COLUMNS, *content, *(f"content: {name}" for name in content)}
    try:
        table = read_table(batch, "batch", ["verdict", "label"], quiet)
        if not table.find("round") or not ours.issuperset(table.columns):
            return False
        rows, _ = read_answers(batch, state, None, True, quiet)
        said = rows.frame.assign(label=in_known_classes(state, rows, [], quiet))
    except InputError:
        return False
    keys = ["id", "round", "label"]
    held = pd.MultiIndex.from_frame(state.answers[keys])
    return bool(pd.MultiIndex.from_frame(said[keys]).isin(held).all())


def as_batch(state: State, asks: pd.DataFrame) -> sheet.Sheet:
    """The label is left blank even for a re-check, since the first answer would sway the second."""
    own = asks[["id", "round"]].reset_index(drop=True).assign(label="")
    sources, items = state.items.sources, state.places(own["id"])
    content = fields(sources, state.setup.columns, items, sheet.FIELD_WIDTH, paths=True)
    return sheet.Sheet(own, content, "label", state.choices, state.task.several)


def as_review_sheet(state: State, asks: pd.DataFrame, blind: bool) -> sheet.Sheet:
    assert state.audit is not None
    items = state.places(asks["id"])
    made = review_sheet(state.audit, items, np.zeros(len(items), bool), blind=blind)
    made.own.insert(1, "round", asks["round"].to_numpy())
    return made


def send(made: sheet.Sheet, out: PathLike | None, project: Path) -> pd.DataFrame:
    """Write the batch or sheet to `out`, if that is given, and give it as a table."""
    if out is not None:
        sheet.write_sheet(made, out, [project])
    return made.frame()
