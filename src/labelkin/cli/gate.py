"""`--fail-above`: a gate on the error rate, which says what its figure rests on."""

from typing import Any

from labelkin.errors import InputError
from labelkin.wording import percent


def check_limit(limit: float | None) -> None:
    if limit is not None and not 0 <= limit < 1:
        raise InputError(f"--fail-above is a share from 0 to below 1, such as 0.05, not {limit:g}.")


def judge(summary: dict[str, Any], limit: float) -> dict[str, Any]:
    """The gate's part of an audit's summary."""
    rate, basis = summary["error_rate"], summary["error_basis"]
    passed = rate <= limit
    low, high = summary["error_interval"] or (rate, rate)
    if basis == "flags":
        ground = "That is the share of labels flagged: this method estimates no error rate."
    elif basis == "spot check":
        ground = f"That rests on a spot check (90% interval {percent(low)} to {percent(high)})."
        if low <= limit < high:
            ground += " The interval holds the limit, so more spot checks could turn the result."
    elif high == rate == low:
        ground = "Every label has been ruled on."
    elif not passed:
        ground = "That is a lower bound, from the evidence without a spot check."
    else:
        ground = "That is only a lower bound, so this pass does not show that the labels are good: "
        ground += (
            "the evidence is too weak to find wrong ones."
            if summary["weak_evidence"]
            else f"the true share could be up to {percent(high)}."
        )
        ground += " A spot check (--sheet, then --reviewed) would measure it."
    outcome = f"passed: {percent(rate)} is not" if passed else f"failed: {percent(rate)} is"
    message = f"The gate {outcome} above the limit of {percent(limit)}. {ground}"
    return {"passed": passed, "limit": limit, "message": message}
