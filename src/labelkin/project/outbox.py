"""Batches on their way out to annotators."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from labelkin.data.reading import PathLike
from labelkin.errors import InputError, Notes
from labelkin.project import ledger
from labelkin.project.state import State
from labelkin.views import sheet
from labelkin.views.content import fields


def check_target(out: PathLike | None, project: Path, state: State) -> None:
    """Never write a batch over answers that the project has not been given."""
    if out is None:
        return
    sheet.check_target(out, [project])
    unrecorded = False
    with suppress(InputError):  # a missing file, or one that is no batch
        rows = ledger.read_answers(out, None, False, Notes(silent=True))[0].frame
        held = state.answers.groupby("id")["round"].max()
        unrecorded = not (rows["id"].map(held).astype(float) >= rows["round"]).all()
    if unrecorded:
        raise InputError(
            f"{out} holds answers that the project does not. Give them with labelkin answer, or "
            "choose another name."
        )


def send(state: State, asks: pd.DataFrame, out: PathLike | None) -> pd.DataFrame:
    """The label is left blank even for a re-check, since the first would sway the second."""
    own = asks[["id", "round"]].reset_index(drop=True).assign(label="")
    content = fields(
        state.items.sources,
        state.setup.columns,
        state.places(own["id"]),
        sheet.FIELD_WIDTH,
        paths=True,
    )
    batch = sheet.Sheet(own, content, "label", state.classes)
    if out is not None:
        sheet.write_sheet(batch, out)
    return batch.frame()
