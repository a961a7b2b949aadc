"""All that there is to show about single items, as plain values for a page."""

from typing import Any

from labelkin.arrays import Floats, Ints
from labelkin.detect.detection import Detection
from labelkin.views.content import whole_items
from labelkin.views.kin import Kin
from labelkin.views.results import Results


def cases(results: Results, kin: Kin, items: Ints) -> list[dict[str, Any]]:
    findings, detection, columns = results.findings, results.detection, results.encoding.content
    contents = whole_items(results.sources, columns.columns, items, results.telling_columns)
    reasons, names = results.reasons(items), kin.names

    return [
        {
            "id": results.ids.iat[item],
            "label": names[results.data.labels.given[item]],
            "suggested": names[findings.suggested[item]],
            "score": round(float(findings.score[item]), 3),
            "kind": results.kinds[item],
            "reason": reasons[place],
            "candidates": [names[code] for code in detection.candidates[item]],
            "evidence": evidence(detection, item),
            "kin": kin.of(item),
        }
        | contents[place]
        for place, item in enumerate(items.tolist())
    ]


def evidence(detection: Detection, item: int, label: str = "label") -> list[dict[str, Any]]:
    """What each kind of evidence says of the item's candidates, and then all with its `label`."""
    rows = [(one.source.name, one.measure, one.values) for one in detection.opinions]
    if detection.least is not None and detection.chances is not None:
        rows.append((f"all of it, with the {label}", "probability", detection.chances))
    return [{"name": n, "measure": m, "values": _rounded(v[item])} for n, m, v in rows]


def _rounded(values: Floats) -> list[float]:
    return [round(value, 3) for value in values.tolist()]
