"""What an audit refuses before it starts."""

import numpy as np

from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.detect import DETECTORS
from labelkin.detect.detection import FEWEST_LABELS
from labelkin.errors import InputError
from labelkin.wording import check_choice, count, quote


def check_options(
    method: str, top: int | None, precision: float | None, beta: float | None
) -> None:
    check_choice("method", method, DETECTORS)
    by_precision = precision is not None
    faults = {
        "Give only one of --top, --precision and --beta.": [top, precision, beta].count(None) < 2,
        "--top must be 0 or more.": top is not None and top < 0,
        "--precision must be above 0, up to 1.": precision is not None and not 0 < precision <= 1,
        "--precision needs the probabilities of --method jury.": by_precision and method != "jury",
        "--beta is for --method cnld.": beta is not None and method != "cnld",
    }
    for message, found in faults.items():
        if found:
            raise InputError(message)


def check_label_column(sources: Sources) -> None:
    if sources.roles.label is None and sources.votes is None:
        sources.items.require("label", "Name the column of labels with --label.")


def check_labels(data: Encoded, name: str) -> None:
    standing = data.labels.standing[data.labels.standing != NONE]
    if (data.labels.given == NONE).all():
        raise InputError(f"{name} has no labels to audit: the label column is empty.")
    if len(standing) < FEWEST_LABELS:
        raise InputError(
            f"{name} has only {count(len(standing), 'label')}; an audit needs {FEWEST_LABELS}."
        )
    if len(np.unique(standing)) < 2:
        raise InputError(
            f"{name} has only one class, {quote(data.classes[standing[0]])}; an audit needs two."
        )
