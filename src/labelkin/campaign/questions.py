"""Choose what to ask annotators and reviewers, and write it as a batch or a review sheet.

Annotators get what the strategy chooses. Reviews come in rounds, each planned towards the target
and stored whole. Sheets and the review page deal from the same round, in its order, and the next is
drawn when it is used up. A draw is never undone, so an unlucky spot check cannot be exchanged.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign import page_answers, store, strategies
from labelkin.campaign.answers import in_known_classes, known_name, read_answers
from labelkin.campaign.spot_checks import Round
from labelkin.campaign.state import State
from labelkin.campaign.store import Store, Write
from labelkin.data.encoded import NONE
from labelkin.errors import InputError, Notes, log
from labelkin.io import cells
from labelkin.io.outputs import PathLike, check_outputs, mark_replaceable
from labelkin.io.reading import read_table
from labelkin.sampling.draws import NEVER
from labelkin.tasks.content import fields
from labelkin.views import sheet
from labelkin.wording import count

BATCH_COLUMNS = {"id", "round", "label", "annotator"}
BATCH_COLUMNS |= {"verdict", "suggested", "random", "score", "reason"}  # of a review sheet


def plan_batch(
    state: State, number: int, strategy: str | None, annotator: str | None, out: PathLike | None
) -> Write[pd.DataFrame]:
    """Choose items to label, leaving out those that the `annotator` has answered."""
    state.setup.check_strategy(strategy)
    annotator, free = _begin(state, annotator, out)
    theirs = state.answers["id"][state.answers["annotator"].isin([annotator])]
    free &= state.free & ~state.ids.isin(theirs).to_numpy(bool)
    planned = choose(state, strategy, free, number)

    def write(opened: Store) -> pd.DataFrame:
        chosen, not_taken = planned, _not_taken(opened, state)
        if not not_taken[chosen].all():
            chosen = choose(state, strategy, free & not_taken, number)
        if len(chosen) < number:
            others = {"await an answer": ~state.free, "on a screen": state.free & ~not_taken}
            more = "".join(f"; {one.sum():,} {why}" for why, one in others.items() if one.any())
            log.warning(f"Only {count(len(chosen), 'item')} left to ask{more}.")
        asks = _record(opened, state, chosen, annotator=annotator)
        return _send(_as_batch(state, asks), out, state)

    return write


def plan_review(
    state: State, number: int, annotator: str | None, out: PathLike | None
) -> Write[pd.DataFrame]:
    """Deal what is left of the round of reviews, or else the start of a new round."""
    annotator, free = _begin(state, annotator, out)
    if state.audit is None:
        raise InputError(state.why_unjudged)
    due, new = due_reviews(state), None
    if not (free & ~state.under_review)[due.items].any():
        new = NewRound.plan(state, at_least=number)
        due = new.due

    def write(opened: Store) -> pd.DataFrame:
        if new is not None:
            new.save(opened, state)
        available = _not_taken(opened, state) & ~state.under_review
        items = due.items[available[due.items]][:number]
        asks = _record(opened, state, items, annotator=annotator, review=True)
        return _send(_as_review_sheet(state, asks, due.blind), out, state)

    return write


def waiting(
    state: State, annotator: str | None, review: bool, out: PathLike | None
) -> pd.DataFrame:
    """The questions that have no answer yet, as `Project.waiting` describes them."""
    _check_output(out, state)
    asks = state.on_sheets if review else state.waiting
    if annotator is not None:
        asked = {event: one.get("annotator") or "" for event, one in state.details.items()}
        asks = asks[asks["event"].map(asked) == known_name(annotator.strip(), asked.values())]
    if review and state.audit is not None:
        asks = asks[state.under_review[state.places(asks["id"])]]
        made = _as_review_sheet(state, asks.drop_duplicates("id", keep="last"), blind=True)
    else:
        made = _as_batch(state, asks[~asks["event"].isin(state.on_sheets["event"])])
    return _send(made, out, state)


def _begin(state: State, annotator: str | None, out: PathLike | None) -> tuple[str | None, Mask]:
    """Check the output, and give the annotator's known name and the items that are not taken."""
    _check_output(out, state)
    log.info("Choosing")
    with store.transaction(state.path) as opened:
        free = _not_taken(opened, state)
    return annotator and known_name(annotator.strip(), state.annotators), free


def _not_taken(opened: Store, state: State) -> Mask:
    """The items that are on nobody's screen, and that nobody has touched since `state`."""
    taken = page_answers.held(opened).union(page_answers.touched_since(opened, state.event))
    return ~state.ids.isin(taken).to_numpy(bool)


def choose(state: State, strategy: str | None, among: Mask, number: int) -> Ints:
    """Up to `number` items to label, by this strategy or else the project's."""
    rng = np.random.default_rng([state.setup.seed, len(state.asks)])
    return strategies.choose(state.campaign, strategy or state.setup.strategy, among, number, rng)


def _record(opened: Store, state: State, items: Ints, **detail: object) -> pd.DataFrame:
    """Store the asking of these items as a new round, and give their `id` and `round`."""
    number = opened.last_round() + 1
    asks = pd.DataFrame({"id": state.ids.array[items], "round": number})
    if len(asks):
        event = opened.add_event("ask", detail | {"items": len(asks), "round": number})
        opened.insert_frame("asks", asks.assign(event=event))
        state.cache_fit(opened, event)
    return asks


def _check_output(out: PathLike | None, state: State) -> None:
    """Refuse to write a batch over anyone's work.

    A filled batch is no longer anyone's work once the project holds all that was typed into it.
    """
    if out is None:
        return
    if is_all_stored(out, state):
        mark_replaceable(out)
    check_outputs([(out, state.task.sheet_suffixes)], [state.path])
    sheet.check_target(out, [state.path])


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


def _as_batch(state: State, asks: pd.DataFrame) -> sheet.Sheet:
    """The label is left blank even for a re-check, since the first answer would sway the second."""
    own = asks[["id", "round"]].reset_index(drop=True).assign(label="")
    sources, items = state.items.sources, state.places(own["id"])
    content = fields(sources, state.setup.columns, items, sheet.FIELD_WIDTH, paths=True)
    return sheet.Sheet(own, content, "label", state.choices, not state.task.has_classifier)


def _as_review_sheet(state: State, asks: pd.DataFrame, blind: bool) -> sheet.Sheet:
    assert state.audit is not None
    items = state.places(asks["id"])
    made = sheet.review_sheet(state.audit, items, np.zeros(len(items), bool), blind=blind)
    made.own.insert(1, "round", asks["round"].to_numpy())
    return made


def _send(made: sheet.Sheet, out: PathLike | None, state: State) -> pd.DataFrame:
    """Write the batch or sheet to `out`, if that is given, and give it as a table."""
    if out is not None:
        sheet.write_sheet(made, out, [state.path])
    return made.frame()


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


def due_reviews(state: State) -> Due:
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
    return not len(due_reviews(state).items) or bool((verdicts > max(state.rounds)).any())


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
        free[due_reviews(state).items] = False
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
