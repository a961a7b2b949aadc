"""What the reviews prove, in words: the rates, the certificate, the gate and a comparison."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from labelkin.findings.rates import Rates
from labelkin.sampling.certificate import Certificate
from labelkin.tasks.results import Results
from labelkin.wording import count, percent, quote

COSTLY = 0.5  # of the labels. A target that needs more reviews than this comes with cheaper ones
METHOD = (
    "Each spot check was drawn at random, with a recorded weight, from the labels that nobody had "
    "reviewed. For each possible number of wrong labels, a bet was placed on every spot check, at "
    "odds that are fair if that number is true. A number is ruled out once the bets against it "
    "have multiplied their stake by 20, which happens to the true number with a chance of at most "
    "5% (Ville's inequality), however often anyone looks. The bound is the largest number that is "
    "not ruled out, less the errors that were mended. A spot check that was passed over counts as "
    "wrong. The statement relies on no model, but it takes the reviewer's verdicts as right."
)


def interval(rates: Rates) -> tuple[float, float] | None:
    low, high = float(rates.low[0]), float(rates.high[0])
    return None if np.isnan(low) else (low, high)


def rate_sentences(results: Results) -> list[str]:
    """How many labels are wrong as given and as cleaned, or that this is not known."""
    given, labels, sample = results.overall, results.data.labels, results.progress.sample
    rate = percent(given.rate[0])
    if given.basis != "spot check":
        unknown = "the error rate is not known until some labels are checked at random."
        if given.basis == "flags" or results.detection.weak:
            return [unknown.capitalize()]
        return [f"The evidence points at about {results.wrong:,} wrong ({rate}), but {unknown}"]
    if not labels.unverified.any():
        return [f"Every label has been ruled on, and {rate} were wrong."]
    checks = count(sample.spot_checks, "spot check")
    cleaned, left = results.cleaned_rate, "the reviews"
    if results.applied and (replaced := int(results.units.repaired.sum())):
        left += f" and {count(replaced, 'unreviewed suggestion')}"
    return [
        f"As given, about {results.wrong:,} ({rate}) {'is' if results.wrong == 1 else 'are'} wrong "
        f"({_range(given)}), by {checks}.",
        f"As cleaned by {left}, about {percent(cleaned.rate[0])} are ({_range(cleaned)}).",
    ]


def _range(rates: Rates) -> str:
    return f"90% interval {percent(rates.low[0])} to {percent(rates.high[0])}"


def _at_most(share: float) -> str:
    """A bound is rounded up, so that what is printed is still true."""
    return percent(math.ceil(share * 1000 - 1e-9) / 1000)


def certificate(results: Results) -> dict[str, Any] | None:
    """The certificate as plain values, if there is a target."""
    if (found := results.progress.certificate) is None:
        return None
    return asdict(found) | {
        "history": list(map(list, found.history)),
        "forecast": list(map(list, found.forecast)),
        "text": certificate_text(results, found),
        "unit": results.units.noun,
        "fingerprint": results.units.fingerprint,
        "method": METHOD,
    }


def certificate_text(results: Results, found: Certificate) -> str:
    progress, noun, target = results.progress, results.units.noun, f"{100 * found.target:g}%"
    bound = f"{_at_most(found.high)} of the cleaned {noun}s are wrong, with 95% confidence"
    if found.met:
        took = count(found.reviews, "review")
        sentences = [f"Certified: at most {bound}. The target of {target} is met. It took {took}."]
    else:
        left = count(found.reviews_left, "more review")
        sentences = [f"The target of {target} is not met yet."]
        if not progress.sample.spot_checks:
            sentences.append(f"A first guess is {left}; the first sheet will give a better one.")
        else:
            sentences.append(f"So far, at most {bound}. It should take about {left}.")
        if found.reviews + found.reviews_left > COSTLY * progress.sample.labelled.sum():
            (quarter, most), (half, less) = found.forecast[:2]
            sentences.append(
                f"That would make over half of the set reviewed. Another {half - found.reviews:,} "
                f"should show {_at_most(less)}, "
                f"and {quarter - found.reviews:,} should show {_at_most(most)}."
            )
    if unproven := int(progress.cleaned.unproven.sum()):
        which = "were replaced or given after the spot checks" if not results.applied else None
        sentences.append(
            f"The bound counts as wrong the {count(unproven, noun)} that "
            f"{which or 'took a suggestion without a review'}."
        )
    if unlabelled := int((results.units.labels.ruling < 0).sum()):
        sentences.append(f"It says nothing of the {count(unlabelled, 'item')} without a label.")
    return " ".join(sentences)


def gate(results: Results) -> dict[str, Any] | None:
    """The gate as plain values, if there is a limit. `passed` is None until that is known."""
    found, limit = results.progress.gate, results.limit
    if found is None or limit is None:
        return None
    claim = f"{100 * limit:g}% of the given {results.units.noun}s are wrong"
    messages = {
        "under": f"The gate passed: the reviews show that at most {claim}.",
        "over": f"The gate failed: the reviews show that over {claim}.",
        "unknown": f"The gate is not settled: it is not known yet whether over {claim}. About "
        f"{count(found.spot_checks, 'more spot check')} should settle it.",
    }
    passed = {"under": True, "over": False}.get(found.outcome)
    return asdict(found) | {"passed": passed, "limit": limit, "message": messages[found.outcome]}


def comparison(results: Results) -> dict[str, Any] | None:
    """The two best opinions side by side. `better` is None until one is shown to be."""
    if (found := results.comparison) is None:
        return None
    one, other = quote(found.one), quote(found.other)
    figures = {key: None if value != value else value for key, value in asdict(found).items()}
    points = f"{100 * found.gap:.1f} points (90% interval {100 * found.low:.1f} to "
    points += f"{100 * found.high:.1f})"
    if found.low > 0:
        text = f"{one} is more accurate than {other}, by {points}."
    else:
        text = f"It is not known yet whether {one} or {other} is the more accurate"
        text += ": that takes spot checks." if np.isnan(found.gap) else f". The gap is {points}."
    return figures | {"better": found.one if found.low > 0 else None, "text": text}
