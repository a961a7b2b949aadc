"""What changed between two versions of the labels, and whether for the better."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from labelkin.data.arguments import each
from labelkin.detect.detection import Settings
from labelkin.errors import InputError
from labelkin.io.decoding import is_path
from labelkin.io.outputs import PathLike, check_outputs
from labelkin.tasks.changes import Changes
from labelkin.tasks.content import fields
from labelkin.tasks.results import MOST_CONFUSIONS, largest_first
from labelkin.tasks.versions import Versions, read_versions
from labelkin.views.sheet import FIELD_WIDTH, Sheet, write_sheet
from labelkin.wording import count

KINDS = ("added", "removed", "relabelled", "labelled", "unlabelled")
SHEET_SUFFIXES = (".xlsx", ".csv")
FIRST_SHEET = 50  # spot checks: most often enough where three changes in four are for the better


def diff(
    old: Any,
    new: Any,
    *,
    old_label: str | None = None,
    reviewed: Any = None,
    classifier: Any = None,
    seed: int = 0,
    **describe: Any,
) -> "Diff":
    """Compare two versions of a labelled table.

    Rows are matched by id or, without ids, by content. Their order does not matter.

    Args:
        old: A path, a frame, or anything else that `Dataset` takes as its items.
        new: The same for the new version. It supplies the content and context, unless only
            the old version has the content.
        old_label: The column of labels in `old`, if it has another name than in `new`.
        reviewed: A filled sheet from `Diff.to_sheet`, or a list of them.
        classifier: A scikit-learn classifier, which the jury uses as one more witness.
        seed: The same data and seed give the same evidence and sheets.
        **describe: The keywords of `Dataset`, such as `text` and `links`.

    Raises:
        InputError: If a table cannot be read, or the rows cannot be matched.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> old = pd.DataFrame({"size": [1, 2, 8, 9] * 15})
        >>> old["label"] = ["small", "small", "large", "large"] * 15
        >>> new = old.copy()
        >>> old.loc[1, "label"] = "large"
        >>> labelkin.diff(old, new).changes[["id", "change", "old", "new", "favours"]]
          id      change    old    new favours
        0  1  relabelled  large  small     new
    """
    settings, files = Settings(classifier, seed), each(reviewed)
    versions = read_versions(old, new, old_label, describe)
    paths = [Path(one).expanduser() for one in (old, new, *files) if is_path(one)]
    return Diff(versions, Changes(versions, files, settings), [*paths, *versions.data.paths])


class Diff:
    """What `diff` found. The evidence gives a first view, and only verdicts settle the matter.

    Examples:
        One of three labels was changed. `result` is a first comparison, and `checked` is one after
        an expert has ruled on the change. The examples below go on from here.

        >>> import pandas as pd
        >>> import labelkin
        >>> old = pd.DataFrame({"id": ["a", "b", "c"], "label": ["cat", "cat", "dog"]})
        >>> new = old.assign(label=["cat", "dog", "dog"])
        >>> result = labelkin.diff(old, new)
        >>> verdicts = pd.DataFrame({"id": ["b"], "verdict": ["dog"]})
        >>> checked = labelkin.diff(old, new, reviewed=verdicts)
    """

    def __init__(self, versions: Versions, changes: Changes, paths: list[Path]) -> None:
        self._versions, self._changes, self._paths = versions, changes, paths

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A row per changed item: `id, change, old, new, favours, old_chance, new_chance, verdict`.

        `change` is "added", "removed" or "relabelled"; or "labelled" or "unlabelled" where one
        version has a blank. For a relabelled item, `favours` is "old" or "new" by the chance that
        the evidence gives each label, and blank where the evidence cannot say.

        Examples:
            >>> checked.changes[["id", "change", "old", "new", "verdict"]]
              id      change  old  new verdict
            0  b  relabelled  cat  dog     dog
        """
        versions, weighing = self._versions, self._changes.weighing
        leanings = [weighing.new > weighing.old, weighing.old > weighing.new]
        judged = {
            "favours": np.select(leanings, ["new", "old"], ""),
            "old_chance": weighing.old.round(6),
            "new_chance": weighing.new.round(6),
            "verdict": self._changes.verdicts,
        }
        own = {"change": versions.kinds, "old": versions.old, "new": versions.new}
        table = pd.DataFrame({"id": versions.ids} | own).join(pd.DataFrame(judged))
        table = table[table["change"] != ""].fillna({"favours": "", "verdict": ""})
        return table.reset_index(drop=True)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per class, the most changed first: `label, old, new, added, removed, gained, lost`.

        `old` and `new` are its numbers of items. `gained` and `lost` count items that both versions
        have, so that new = old + added - removed + gained - lost.

        Examples:
            >>> result.classes[["label", "old", "new", "gained", "lost"]]
              label  old  new  gained  lost
            0   cat    2    1       0     1
            1   dog    1    2       1     0
        """
        versions = self._versions
        both = {"old": versions.old, "new": versions.new, "kind": versions.kinds}
        rows = []
        for old, new, kind, size in pd.DataFrame(both).value_counts().reset_index().to_numpy():
            was, now = set(self._members(old)), set(self._members(new))
            came = "added" if kind == "added" else "gained"
            went = "removed" if kind == "removed" else "lost"
            parts = {"old": was, "new": now, came: now - was, went: was - now}
            rows += [{"label": name, part: size} for part, own in parts.items() for name in own]
        moves = ["added", "removed", "gained", "lost"]
        table = pd.DataFrame(rows, columns=["label", "old", "new", *moves]).groupby("label").sum()
        table = table.astype(int).assign(moved=table[moves].sum(axis=1)).reset_index()
        return largest_first(table, "moved").drop(columns="moved")

    @cached_property
    def moves(self) -> pd.DataFrame:
        """A row per pair of labels, the commonest first: `old, new, items, for_old, for_new`.

        The last two count the items in which the evidence favours that label.

        Examples:
            >>> result.moves[["old", "new", "items"]]
               old  new  items
            0  cat  dog      1
        """
        rows = self.changes[self.changes["change"] == "relabelled"]
        sides = {f"for_{side}": rows["favours"] == side for side in ("old", "new")}
        table = rows[["old", "new"]].assign(items=1, **sides).groupby(["old", "new"]).sum()
        return largest_first(table.reset_index(), "items")

    @property
    def gain(self) -> float | None:
        """About how many more right labels the new version has, by the spot checks. May be under 0.

        It covers the items that both versions label. Before any spot check it is None.

        Examples:
            >>> result.gain, round(checked.gain)
            (None, 1)
        """
        return self._changes.lead.estimate

    @property
    def gain_interval(self) -> tuple[int, int]:
        """A 90% interval for `gain`, which holds however many sheets you go through.

        Examples:
            >>> result.gain_interval, checked.gain_interval
            ((-1, 1), (1, 1))
        """
        return self._changes.lead.low, self._changes.lead.high

    @property
    def better(self) -> Literal["new", "old", "equal", "unknown"]:
        """Which version the verdicts show to have more right labels.

        Examples:
            >>> result.better, checked.better
            ('unknown', 'new')
        """
        low, high = self.gain_interval
        return "new" if low > 0 else "old" if high < 0 else "equal" if low == high else "unknown"

    def to_sheet(self, path: PathLike, *, spot_checks: int | None = None) -> int:
        """Write random changes for a reviewer, who cannot see which label is the new one.

        Args:
            path: An `.xlsx` or `.csv` file, to fill in and pass back as `reviewed`.
            spot_checks: How many there should be in all, with those already made. By default the
                sheet has 50, or as many as all earlier sheets together if that is more.

        Returns:
            The number of rows. If it is 0, nothing is left to review and no file is written.

        Examples:
            >>> result.to_sheet("changes.xlsx")
            1
        """
        if (spot_checks or 0) < 0:
            raise InputError("A sheet cannot hold fewer than 0 spot checks.")
        check_outputs([(path, SHEET_SUFFIXES)], self._paths)
        changes, versions = self._changes, self._versions
        made = changes.sample.spot_checks
        number = max(FIRST_SHEET, made) if spot_checks is None else spot_checks - made
        if number <= 0 or not changes.sample.open.any():
            return 0
        rows, own = changes.next_sheet(number)
        used = changes.encoding.content.columns
        content = fields(changes.sources, used, rows, FIELD_WIDTH, paths=True)
        labels = pd.concat([versions.old, versions.new]).unique()
        choices = sorted({name for label in labels for name in self._members(label)})
        write_sheet(
            Sheet(own, content, "verdict", choices, changes.task.several), path, self._paths
        )
        return len(rows)

    def summary(self) -> dict[str, Any]:
        """The comparison in brief, as values that JSON can hold. `--json` prints it.

        Examples:
            >>> checked.summary()["verdicts"]
            {'old': 0, 'new': 1, 'neither': 0}
        """
        versions, changes, kinds = self._versions, self._changes, self._versions.kinds
        sides = {side: int((self.changes["favours"] == side).sum()) for side in ("old", "new")}
        sides["undecided"] = int(changes.relabelled.sum()) - sum(sides.values())
        upheld = {"old": changes.upheld(changes.old), "new": changes.upheld(changes.new)}
        upheld["neither"] = changes.labels.reviewed & ~upheld["old"] & ~upheld["new"]
        verdicts = {side: int(rows.sum()) for side, rows in upheld.items()}
        return {
            "old_items": int(versions.in_old.sum()),
            "new_items": int(versions.in_new.sum()),
            "matched_by": versions.matched_by,
            **{kind: int((kinds == kind).sum()) for kind in KINDS},
            "unchanged": int((kinds == "").sum()),
            "classes": self.classes.to_dict("records"),
            "moves": self.moves.head(MOST_CONFUSIONS).to_dict("records"),
            "evidence": sides | {"text": self._evidence_text(sides)},
            "verdicts": verdicts,
            "spot_checks": changes.sample.spot_checks,
            "gain": None if self.gain is None else round(self.gain, 1),
            "gain_interval": list(self.gain_interval),
            "better": self.better,
            "text": self._outcome_text(),
            "notes": list(changes.notes),
        }

    def _members(self, label: str) -> list[str]:
        return list(filter(None, self._changes.task.choices([label])))

    def _evidence_text(self, sides: dict[str, int]) -> str:
        if obstacle := self._changes.weighing.obstacle:
            return f"The evidence favours neither version: {obstacle}."
        rest = f", and cannot say in {sides['undecided']:,}" * bool(sides["undecided"])
        return (
            f"The evidence favours the new label in {count(sides['new'], 'change')} and the old "
            f"in {sides['old']:,}{rest}. Do not decide by that: where mistakes are consistent, "
            "as a model's are, it often sides with the worse version."
        )

    def _outcome_text(self) -> str:
        (low, high), gain, sample = self.gain_interval, self.gain, self._changes.sample
        if not sample.labelled.any():
            return "No label was replaced, so the versions are equally good where both have one."
        if self.better == "equal":
            return "Every change has a verdict, and the versions have equally many right labels."
        if self.better == "unknown":
            if gain is None:
                return (
                    "Which version is better is not known yet. Review random changes to find out."
                )
            return (
                f"Which version is better is not known yet. After "
                f"{count(sample.spot_checks, 'spot check')}, the new one has from {low:+,} to "
                f"{high:+,} right labels against the old (90% interval)."
            )
        least, most = sorted([abs(low), abs(high)])
        lead = f"at least {count(least, 'more right label')}"
        if not sample.open.any():
            lead = f"{count(least, 'more right label')}, with a verdict on every change"
        elif gain is not None:
            lead = f"about {abs(gain):,.0f} more right labels (90% interval {least:,} to {most:,})"
        return f"The {self.better} version is better: it has {lead}."

    def __repr__(self) -> str:
        kinds = self._versions.kinds
        counts = ", ".join(f"{(kinds == kind).sum():,} {kind}" for kind in KINDS[:3])
        return f"<labelkin.Diff: {counts}. {self._outcome_text()}>"
