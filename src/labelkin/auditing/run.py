"""An audit from top to bottom."""

from dataclasses import replace
from typing import Any

from labelkin.auditing.result import Audit
from labelkin.data.dataset import Dataset
from labelkin.data.reviews import Reviews
from labelkin.detect import DETECTORS
from labelkin.detect.detection import BETA, Settings
from labelkin.errors import InputError
from labelkin.tasks import TASKS, spot_checks
from labelkin.tasks.task import Options
from labelkin.wording import check_choice


def audit(
    data: Dataset | Any,
    y: Any = None,
    *,
    target: float | None = None,
    method: str = "jury",
    classifier: Any = None,
    top: int | None = None,
    precision: float | None = None,
    beta: float | None = None,
    seed: int = 0,
    issues: bool = False,
    **describe: Any,
) -> Audit:
    """Rank the labels of `data` by how likely they are wrong.

    Args:
        data: A `Dataset`, or whatever `Dataset` takes: a frame, a path, a Hugging Face set or
            DatasetDict. `y` and further keywords, such as `text`, then go to `Dataset`.
        y: The labels, if `data` does not hold them.
        target: The share of wrong labels that the cleaned table may have. `Audit.certificate` then
            says whether the reviews show it to be met, and `Audit.to_sheet` plans the next ones.
        method: "jury", "cnld", "probabilistic", "majority" or "consensus".
        classifier: Any scikit-learn classifier, to be cloned and fitted on the content. The jury
            hears it beside its own witnesses; the other methods use it for logistic regression.
            A pipeline gets the user's own text or columns, if it can take them.
        top: Flag this many labels, besides any that a review overruled.
        precision: Flag the longest list whose expected precision is this. For the jury only.
        beta: CNLD's threshold, by default 0.85: a label is kept when its weight is above it.
        seed: The same data and seed give the same audit.
        issues: Look for copies and outliers too. Then an outlier gets no suggestion, and the
            summary and the report show the issues.

    Raises:
        InputError: If the data or the options are wrong. The message says how to mend them.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> table = pd.DataFrame({"size": [1, 8, 9, 2] * 15})
        >>> table["label"] = ["small", "large", "large", "small"] * 15
        >>> table.loc[3, "label"] = "large"
        >>> labelkin.audit(table).findings.head(1)[["id", "label", "suggested"]]
          id  label suggested
        3  3  large     small
    """
    check_options(method, top, precision, beta, target)
    settings = Settings(classifier, seed, BETA if beta is None else beta)
    if not isinstance(data, Dataset):
        data = Dataset(data, y, **describe)
    elif y is not None or describe:
        raise InputError("Describe the data in Dataset(...), or give audit the table itself.")
    task = TASKS[data.task](data, Options(settings, method, top, precision, issues))
    task.check_labels()
    results = task.judge()
    for note in results.detection.notes:
        task.notes.add(note)
    files = [table for table in data.sources.reviews if isinstance(table, Reviews)]
    sample = spot_checks.of_files(results.units, files, task.notes) if files else None
    return Audit(replace(results, sample=sample, target=target), task)


def check_options(
    method: str,
    top: int | None,
    precision: float | None,
    beta: float | None,
    target: float | None = None,
    limit: float | None = None,
) -> None:
    for option, share in (("--target", target), ("--fail-above", limit)):
        if share is not None and not 0 <= share < 1:
            raise InputError(f"{option} is a share from 0 to below 1, such as 0.05, not {share:g}.")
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
