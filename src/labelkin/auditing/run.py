"""An audit from top to bottom."""

from typing import Any

from labelkin.auditing.result import Audit
from labelkin.data.dataset import Dataset
from labelkin.detect import DETECTORS
from labelkin.detect.detection import BETA, Settings
from labelkin.errors import InputError
from labelkin.findings.rates import FEWEST_SPOT_CHECKS, is_fair_sample
from labelkin.tasks import TASKS
from labelkin.tasks.task import Options
from labelkin.wording import check_choice


def audit(
    data: Dataset,
    *,
    method: str = "jury",
    classifier: Any = None,
    top: int | None = None,
    precision: float | None = None,
    beta: float | None = None,
    seed: int = 0,
    issues: bool = False,
) -> Audit:
    """Rank the labels of `data` by how likely they are wrong.

    Args:
        data: The items, with their labels, content and context.
        method: "jury", "cnld", "probabilistic", "majority" or "consensus".
        classifier: Any scikit-learn classifier, to be cloned and fitted on the content. The jury
            hears it beside its own witnesses; the other methods use it for logistic regression.
            A pipeline gets the user's own text or columns, if it can take them.
        top: Flag this many labels, besides any that a review overruled.
        precision: Flag the longest list whose expected precision is this. For the jury only.
        beta: CNLD's threshold, by default 0.85: a label is kept when its weight is above it.
        seed: The same data and seed give the same audit.
        issues: Look for copies and outliers first. Then no near copy vouches for its twin, an
            outlier gets no suggestion, and the summary and the report show the issues.

    Raises:
        InputError: If the data or the options are wrong. The message says how to mend them.
    """
    check_options(method, top, precision, beta)
    settings = Settings(classifier, seed, BETA if beta is None else beta)
    if not isinstance(data, Dataset):
        raise InputError(f"audit takes a labelkin.Dataset, not {type(data).__name__}.")
    task = TASKS[data.task](data, Options(settings, method, top, precision, issues))
    task.check_labels()
    results = task.judge()
    for note in results.detection.notes:
        task.notes.add(note)
    reviews = results.units.labels
    if reviews.random.sum() >= FEWEST_SPOT_CHECKS and not is_fair_sample(reviews):
        task.notes.add(
            "The spot checks are bunched in some of the rows, as when items are added after a "
            "check. They do not measure the error rate until more have been drawn."
        )
    return Audit(results, task)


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
