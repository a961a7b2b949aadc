"""Which column of the items table plays which part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import pandas as pd

from labelkin.errors import InputError
from labelkin.io.table import Table, fold
from labelkin.wording import quote


@dataclass(frozen=True)
class Roles:
    """The options of `Dataset` that are not files. Plain values, so a project can store them."""

    id: str | None = None
    label: str | None = None
    text: Sequence[str] = ()
    embed: str | None = None
    use: Sequence[str] = ()
    ignore: Sequence[str] = ()
    image: str | None = None
    group: Sequence[str] = ()
    tags: Sequence[str] = ()
    sequence: str | None = None
    start: str | None = None
    end: str | None = None
    within: float | None = None
    position: Sequence[str] = ()
    radius: float | None = None
    trusted: str | None = None
    annotator: str | None = None
    directed: bool = False
    opinion: Sequence[str] = ()

    def named(self) -> set[str]:
        """Every column that has a part other than content."""
        single = [self.id, self.label, self.image, self.sequence, self.start, self.end]
        single += [self.trusted, self.annotator, *self.opinion]
        return {*filter(None, single), *self.group, *self.tags, *self.position, *self.ignore}

    def resolved(self, table: Table) -> "Roles":
        """The same roles under the table's own column names, with globs expanded."""
        self._check_combinations()

        def one(option: str, name: str | None) -> str | None:
            return None if name is None else table.require(name, f"Check --{option}.")

        def each(option: str, names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(table.require(name, f"Check --{option}.") for name in names))

        roles = replace(
            self,
            id=one("id", self.id) or table.find("id"),
            label=one("label", self.label) or table.find("label"),
            text=each("text", self.text),
            ignore=expand(table, self.ignore, "ignore", set()),
            image=one("image", self.image),
            group=each("group", self.group),
            tags=each("tags", self.tags),
            sequence=one("sequence", self.sequence),
            start=one("start", self.start),
            end=one("end", self.end),
            position=each("position", self.position),
            trusted=one("trusted", self.trusted),
            annotator=one("annotator", self.annotator),
            opinion=each("opinion", self.opinion),
        )
        roles = replace(roles, use=expand(table, self.use, "use", {*roles.named(), *roles.text}))
        evidence = {*roles.text, *roles.use, *roles.group, *roles.tags, *roles.opinion}
        if roles.label in {roles.id, *evidence} - {None}:
            raise InputError(
                f"{table.name}: the label column {quote(roles.label)} cannot also be the id or "
                "evidence, since every label would vouch for itself."
            )
        return roles

    def _check_combinations(self) -> None:
        needs = [
            ("sequence", self.sequence, "start", self.start),
            ("embed", self.embed, "text or --image", self.text or self.image),
            ("end", self.end, "start", self.start),
            ("within", self.within, "start", self.start),
            ("position", self.position or None, "radius", self.radius),
            ("radius", self.radius, "position", self.position or None),
        ]
        for option, value, other, other_value in needs:
            if value is not None and other_value is None:
                raise InputError(f"--{option} needs --{other} too.")
        for option, value in (("within", self.within), ("radius", self.radius)):
            if value is not None and not value >= 0:
                raise InputError(f"--{option} must be zero or more, not {value}.")


def expand(table: Table, patterns: Sequence[str], option: str, taken: set[str]) -> list[str]:
    """Columns by name or glob. A glob passes over the columns that are `taken`."""
    columns: list[str] = []
    for pattern in patterns:
        matches = [name for name in table.columns if fnmatchcase(fold(name), fold(pattern))]
        if table.find(pattern) or not matches:
            columns.append(table.require(pattern, f"Check --{option}."))
        else:
            columns += [name for name in matches if name not in taken]
    return list(dict.fromkeys(columns))


def names(value: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [] if value is None else [value] if isinstance(value, str) else list(map(str, value))


def span(value: float | str | None) -> float | None:
    """A length of time: a number in the start column's units, or for dates "90s", "2h", "7D"."""
    if not isinstance(value, str):
        return value
    try:
        if value.strip()[-1:].isalpha():
            return pd.Timedelta(value.replace("d", "D")).total_seconds()
        return float(value)
    except ValueError:
        raise InputError(
            f"--within takes a number, or a span such as 90s, 2h or 7D, not {quote(value)}."
        ) from None
