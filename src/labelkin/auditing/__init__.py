"""The public `audit`, from top to bottom. result.py has the `Audit` that it returns."""

from dataclasses import replace
from typing import Any

from labelkin.auditing.result import Audit, check_share
from labelkin.detect import DETECTORS
from labelkin.detect.detection import BETA, Settings
from labelkin.errors import InputError, Notes
from labelkin.findings.issues import find_issues, without_suggestions
from labelkin.tasks.dataset import Dataset
from labelkin.tasks.results import Results
from labelkin.tasks.task import Options
from labelkin.wording import check_choice

__all__ = ["Audit", "audit"]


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
            uses it as one more witness, and the other methods in place of logistic regression.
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
    options = Options(settings, method, top, precision, issues)
    results = examine(data, options).with_spot_checks(target)
    for note in (*results.warnings(), *results.detection.notes):
        results.notes.add(note)
    return Audit(results, data, options)


def examine(data: Dataset, options: Options) -> Results:
    """Encode the data, judge its labels, and rank and flag them."""
    task, settings, method = data.task, options.settings, options.method
    task.require(method == "jury" or task.has_classifier, f"--method {method}")
    task.require(not options.issues or task.is_tabular, "The search for issues (--issues, --split)")
    arrays = data.labelled()
    found = options.judge(task, arrays)
    results = task.results(found, data.sources, data.encoding, options)
    if options.issues:
        issues = find_issues(arrays, data.split, found.detection, settings.seed)
        findings = without_suggestions(results.findings, issues.outliers)
        results = replace(results, findings=findings, issues=issues)
    return replace(results, method=method, folder=data.folder, notes=Notes(data.notes))


def check_options(
    method: str,
    top: int | None,
    precision: float | None,
    beta: float | None,
    target: float | None = None,
    limit: float | None = None,
) -> None:
    check_share("--target", target)
    check_share("--fail-above", limit)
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
