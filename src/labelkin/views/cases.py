"""All that there is to show about single items, as plain values for a page."""

from typing import Any

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.views.content import fields
from labelkin.views.kin import Kin
from labelkin.views.results import Results

CLEAR = 0.6  # the chance that the evidence must give one class
SURE = 0.8  # or, for a flagged label, the chance of its suggestion


def hard_to_label(results: Results) -> Mask:
    """Items on which the evidence is split."""
    findings, clarity = results.findings, results.detection.clarity
    if clarity is None or results.detection.weak:
        return np.zeros(len(results.data), bool)
    settled = (clarity >= CLEAR) | (findings.flagged & (findings.confidence >= SURE))
    hard: Mask = results.data.labels.unverified & ~settled
    return hard


def likely_wrong(results: Results) -> Mask:
    """Flagged labels, but for the hard ones and those that are still more likely to be right."""
    findings = results.findings
    are_chances = results.detection.least is not None
    unlikely = are_chances & (findings.score < 0.5)
    likely: Mask = findings.flagged & ~unlikely & ~hard_to_label(results)
    return likely


def cases(results: Results, kin: Kin, items: Ints, width: int) -> list[dict[str, Any]]:
    """`width` is the most characters of a field of content."""
    findings, detection = results.findings, results.detection
    kinds = np.select(
        [
            results.data.labels.overruled[items],
            hard_to_label(results)[items],
            likely_wrong(results)[items],
            findings.flagged[items],
        ],
        ["overruled", "hard", "wrong", "maybe"],
        "fine",
    )
    content = fields(results.sources, results.encoding.content.columns, items, width)
    texts = content.to_numpy(object)
    reasons, names = results.reasons(items), kin.names

    def evidence(item: int) -> list[dict[str, Any]]:
        rows = [(one.source.name, one.measure, one.values) for one in detection.opinions]
        if detection.least is not None and detection.chances is not None:
            rows.append(("all of it, with the label", "probability", detection.chances))
        return [{"name": n, "measure": m, "values": _rounded(v[item])} for n, m, v in rows]

    return [
        {
            "id": results.ids.iat[item],
            "label": names[results.data.labels.given[item]],
            "suggested": names[findings.suggested[item]],
            "score": round(float(findings.score[item]), 3),
            "kind": str(kinds[place]),
            "reason": reasons[place],
            "content": [
                pair for pair in zip(content.columns, texts[place], strict=True) if pair[1]
            ],
            "candidates": [names[code] for code in detection.candidates[item]],
            "evidence": evidence(item),
            "kin": kin.of(item),
        }
        for place, item in enumerate(items.tolist())
    ]


def _rounded(values: Floats) -> list[float]:
    return [round(value, 3) for value in values.tolist()]
