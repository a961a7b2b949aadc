"""Recover from review files which labels were drawn at random, and check that each draw counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data import keys
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE, Labels
from labelkin.data.reviews import Reviews
from labelkin.errors import InputError, Notes
from labelkin.findings.rates import is_evenly_spread
from labelkin.sampling.draws import LOST, NEVER, Draw, Sample
from labelkin.wording import count, quote

if TYPE_CHECKING:
    from labelkin.tasks.units import Units

_VOID = "Its verdicts count, but its spot checks do not"


class Reviewed(Protocol):
    """What a sheet was drawn from: an audit's `Units`, or the `Changes` between two versions.

    Changes have no audit behind them, and so cannot be `Units`, which describes each member.
    """

    @property
    def labels(self) -> Labels: ...

    @property
    def ids(self) -> pd.Series: ...

    @property
    def label_text(self) -> pd.Series: ...

    @property
    def fingerprint(self) -> str: ...

    @property
    def trusted(self) -> Mask: ...

    @property
    def corrected(self) -> Mask: ...

    def find(self, ids: pd.Series) -> Ints: ...


@dataclass(frozen=True)
class _Sheet:
    """The rows of one sheet, each with its `unit`, or of one file without keys (`round` 0)."""

    name: str
    rows: pd.DataFrame
    round: int


def of_labels(labels: Labels) -> Sample:
    """Take the reviews marked `random` for one even draw from all the labels."""
    labelled = labels.given != NONE
    ruled = np.where(labels.reviewed, 1, np.where(labels.unverified | ~labelled, NEVER, 0))
    sample = Sample(labelled, ruled, labels.overruled)
    pool = sample.pool(1)
    draw = Draw.unordered(1, np.flatnonzero(labels.random & pool), int(pool.sum()))
    return replace(sample, draws=(draw,)) if len(draw.items) else sample


def of_files(units: Reviewed, files: list[Reviews], notes: Notes) -> Sample:
    """The rounds of reviews in these files: one for each sheet, and for each file without keys.

    The keys of a sheet record its round. Other files are taken to be in the order given, unless a
    sheet cannot be accounted for without one that was given after it.
    """
    sheets = list(_sheets(units, files))
    for sheet in sheets:
        _check_labels_unedited(units, sheet)
    keyed = iter(sorted((sheet for sheet in sheets if sheet.round), key=lambda one: one.round))
    as_given = [next(keyed) if sheet.round else sheet for sheet in sheets]
    sample, faults = _in_order(units, as_given)
    if faults and 0 < sum(bool(sheet.round) for sheet in sheets) < len(sheets):
        other = _in_order(units, sorted(sheets, key=lambda one: one.round))
        sample, faults = min((sample, faults), other, key=lambda pair: len(pair[1]))
    for fault in faults:
        notes.add(fault)
    if skipped := len(sample.passed_over):
        notes.add(
            f"{count(skipped, 'spot check')} got no verdict, though later rows did, or had the row "
            "deleted. They may be right or wrong, which widens every interval. The next sheet asks "
            "again for those that were not deleted."
        )
    return sample


def _sheets(units: Reviewed, files: list[Reviews]) -> Iterator[_Sheet]:
    """Group the rows by sheet. One may be spread over several files, if people shared it."""
    frames = [file.rows.assign(name=file.name, file=place) for place, file in enumerate(files)]
    rows = pd.concat(frames, ignore_index=True)
    rows = rows.assign(unit=units.find(rows["id"]), file=rows["file"].where(rows["round"] == 0, -1))
    for _, own in rows.groupby(["file", "sheet", "round", "labels"], sort=False):
        yield _Sheet(own["name"].iloc[0], own, int(own["round"].iloc[0]))


def _check_labels_unedited(units: Reviewed, sheet: _Sheet) -> None:
    """Refuse corrections that were typed over a sheet's labels, since they would be lost."""
    rows = sheet.rows[~sheet.rows["filled"] & (sheet.rows["unit"] != NONE)]
    if rows.empty or rows["labels"].iloc[0] != units.fingerprint[: keys.LABEL_DIGITS]:
        return
    names = Classes.named(list(filter(None, units.label_text.unique())))
    shown = names.codes(rows["judged"])
    today = names.codes(units.label_text.take(rows["unit"].to_numpy()))
    if (edited := (shown != NONE) & (shown != today)).any():
        raise InputError(
            f"{sheet.name}: the column 'label' was edited in {count(int(edited.sum()), 'row')}, "
            f"such as that of {quote(rows['id'][edited].iloc[0])}. Put each class under 'verdict' "
            "instead, also where the label was right."
        )


def _in_order(units: Reviewed, sheets: list[_Sheet]) -> tuple[Sample, list[str]]:
    """The sample if the sheets were filled in this order, and a note on each draw that is void."""
    labels, trusted = units.labels, units.trusted
    labelled = labels.given != NONE
    ruled = np.where(labelled & (trusted | ~(labels.unverified | labels.reviewed)), 0, NEVER)
    for round, sheet in enumerate(sheets, 1):
        filled = sheet.rows["unit"][sheet.rows["filled"] & (sheet.rows["unit"] != NONE)]
        np.minimum.at(ruled, filled.to_numpy(), round)
    # Part of a sentence may have a verdict, and a verdict may change the sentence's neighbour.
    ruled[labels.unverified] = NEVER
    ruled[labels.reviewed & (ruled == NEVER)] = len(sheets)
    sample, draws, faults = Sample(labelled, ruled, labels.overruled), [], []
    for round, sheet in enumerate(sheets, 1):
        if sheet.rows["random"].any():
            read = _recorded if sheet.round else _unrecorded
            draw = read(units, sheet.rows, round, sample.pool(round))
            if isinstance(draw, str):
                faults.append(f"{sheet.name} {draw}")
            else:
                draws.append(draw)
        elif sheet.round > round:
            faults.append(
                f"{sheet.name} follows earlier reviews that are not given now, so their "
                "corrections are missing. Give every sheet, each with its own --reviewed."
            )
    return replace(sample, draws=tuple(draws)), faults


def _recorded(units: Reviewed, rows: pd.DataFrame, round: int, pool: Mask) -> Draw | str:
    """The draw that a sheet's keys record, or why it says nothing of today's labels."""
    rows = rows[rows["random"]]
    first, place = rows.iloc[0], rows["place"].to_numpy() - 1
    if first["labels"] != units.fingerprint[: keys.LABEL_DIGITS]:
        return (
            f"was drawn from other labels: some have been changed, added or removed since. {_VOID}"
            ". For them to count, audit the table that the sheet was written for."
        )
    if pool.sum() > first["pool"]:
        return (
            f"was drawn after reviews that are not given now. {_VOID} until every earlier sheet "
            "is given too, each with its own --reviewed."
        )
    size = int(first["drawn"])
    if (rows[["drawn", "pool", "all_tenths", "horizon"]].nunique() > 1).any() or not (
        place.max() < size <= min(first["pool"], len(pool)) and rows["tenths"].min() >= 10
    ):
        return f"has keys that were changed. {_VOID}."
    items, weights = np.full(size, LOST), np.ones(size)
    items[place], weights[place] = rows["unit"], rows["tenths"] / 10
    reached = int(place[rows["filled"].to_numpy(bool)].max(initial=-1)) + 1
    return Draw(round, items, weights, first["all_tenths"] / 10, int(first["horizon"]), reached)


def _unrecorded(units: Reviewed, rows: pd.DataFrame, round: int, pool: Mask) -> Draw | str:
    """Rows marked `random` in a file without keys, as an even draw, or why they cannot be one.

    Those that an earlier file ruled on are left out: the others are then an even draw from the
    rest, whether or not the draw avoided the earlier ones. The order is not known, so every row
    without a verdict was passed over.
    """
    rows = rows[rows["unit"] != NONE]
    drawn: Ints = rows["unit"][rows["random"]].unique()
    judged = rows[
        rows["random"] | (rows["id"].array == units.ids.take(rows["unit"].to_numpy()).array)
    ]
    judged = judged[judged["judged"] != ""]
    today = units.label_text.take(judged["unit"].to_numpy())
    names = Classes.named(list(today.unique()))
    # A row that was checked and then corrected no longer shows how often the labels are wrong.
    if (names.codes(judged["judged"]) != names.codes(today)).any() or units.corrected[drawn].any():
        return f"judged other labels than the table has now. {_VOID}."
    drawn = drawn[pool[drawn]]
    if not is_evenly_spread(drawn, np.flatnonzero(pool)):
        return (
            "has its spot checks bunched in some of the rows, as when items are added after a "
            f"check. {_VOID}."
        )
    return Draw.unordered(round, drawn, int(pool.sum()))


def as_keys(draw: Draw, pool: int, positions: Ints) -> pd.DataFrame:
    """What the keys record of a draw, whose items stand at these `positions` on the sheet."""
    values = (
        np.arange(len(draw.items)) + 1,
        len(draw.items),
        pool,
        (10 * draw.weights).round().astype(int),
        round(10 * draw.total),
        draw.horizon,
    )
    return pd.DataFrame(dict(zip(keys.DRAW, values, strict=True)), positions)


def record(units: "Units", sample: Sample) -> pd.DataFrame:
    """A row for each spot check that counts, in the order drawn, and then for each other review.

    `pool` is the total weight from which a spot check was drawn, and `found` the errors known by
    then. `wrong` is true too for one that was passed over, which has no verdict.
    """
    parts = [
        {
            "round": seen.draw.round,
            "unit": seen.draw.items,
            "draw": np.arange(len(seen.wrong)) + 1,
            "wrong": seen.wrong,
            "weight": seen.draw.weights,
            "pool": seen.total.round(1),
            "left": seen.left,
            "found": seen.found,
            "horizon": seen.draw.horizon,
        }
        for seen in sample.outcomes(skipped=True)
    ]
    drawn = np.concatenate([np.zeros(0, int), *(draw.items for draw in sample.made)])
    others = np.setdiff1d(np.flatnonzero(units.labels.reviewed), drawn)
    parts.append({"round": sample.ruled[others], "unit": others, "wrong": sample.wrong[others]})
    columns = ["round", "unit", "draw", "wrong", "weight", "pool", "left", "found", "horizon"]
    table = pd.concat(map(pd.DataFrame, parts)).reindex(columns=columns).convert_dtypes()
    table = table.sort_values("round", kind="stable", ignore_index=True)
    unit = table.pop("unit").to_numpy(int)
    shown = units.rows(unit)[["id", "label", "verdict"]]
    shown.loc[unit == LOST] = ""
    return shown.assign(random=table["draw"].notna()).join(table)
