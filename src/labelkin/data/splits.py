"""Which items are for training, and which are held out."""

from dataclasses import dataclass

from labelkin.arrays import Mask
from labelkin.errors import InputError
from labelkin.io.table import Table
from labelkin.wording import quote, some


@dataclass(frozen=True)
class Split:
    """An item with a blank cell is on neither side."""

    training: Mask
    test: Mask


def read_split(items: Table, name: str | None) -> Split | None:
    """Values that begin with "train" are for training, and any other is held out.

    Without a `name`, the splits that a Hugging Face data set came in are used, if they fit.
    """
    if (column := name or items.origin.split) is None:
        return None
    column = items.require(column)
    values = items.text(column)
    training = values.str.lower().str.startswith("train").to_numpy(bool)
    test = (values != "").to_numpy(bool) & ~training
    if not (training.any() and test.any()):
        if name is None:
            return None
        raise InputError(
            f"{items.name}: the column {quote(column)} holds {some(values.unique())}. --split "
            "needs 'train' for the training items, and another value, such as 'test', for the rest."
        )
    return Split(training, test)
