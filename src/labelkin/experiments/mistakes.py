"""How the simulated annotator errs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from labelkin.data.classes import Classes
from labelkin.errors import InputError, Notes
from labelkin.io.reading import read_table
from labelkin.noise import from_matrix
from labelkin.wording import quote


@dataclass(frozen=True)
class Noise:
    """`rate` is for "ncar" and "pair", and `matrix`, over class codes, for "matrix"."""

    kind: Literal["ncar", "pair", "nar", "matrix"]
    rate: float = np.nan
    matrix: pd.DataFrame | None = None

    @classmethod
    def parse(cls, text: str, classes: Classes) -> "Noise":
        """`ncar:0.4`, `pair:0.3`, `nar`, or a table of true classes (first column) by labels."""
        kind, _, rate = text.partition(":")
        if text == "nar":
            return cls("nar")
        if kind in ("ncar", "pair") and rate.replace(".", "", 1).isdecimal() and float(rate) <= 1:
            return cls("ncar" if kind == "ncar" else "pair", float(rate))
        if not Path(text).is_file():
            raise InputError(f"--noise takes ncar:0.4, pair:0.3, nar or a file, not {quote(text)}.")
        return cls("matrix", matrix=_read_matrix(text, classes))


def _read_matrix(path: str, classes: Classes) -> pd.DataFrame:
    table = read_table(path, "noise", classes.names, Notes())
    true, *given = table.columns
    axes = classes.codes(table.text(true)), classes.codes(pd.Series(given, dtype=str))
    if any(sorted(axis) != list(range(len(classes.names))) for axis in axes):
        raise InputError(f"{path} needs a row and a column for each class, under its name.")
    matrix = pd.DataFrame(np.column_stack([table.numbers(column) for column in given]), *axes)
    names = dict(enumerate(classes.names))
    from_matrix([], matrix.rename(index=names, columns=names))  # refuses a bad row, by its name
    return matrix
