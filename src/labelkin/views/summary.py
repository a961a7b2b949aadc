"""An audit in brief, as plain values: for the terminal, the report and `--json`."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from labelkin.tasks.results import Results
from labelkin.views import certificate
from labelkin.views.usage import usage
from labelkin.wording import count, percent

SUSPECTS = 10
CONFUSIONS = 10
EXAMPLES = 3


def summarise(results: Results) -> dict[str, Any]:
    overall, labels = results.overall, results.data.labels
    measured, gate = overall.basis == "spot check", certificate.gate(results)
    issues = results.issues and {
        "issues": {name: len(issue.item) for name, issue in results.issues.found.items()}
    }
    return (
        {
            "method": results.method,
            "items": len(results.data),
            "labels": int(overall.labels[0]),
            "flagged": int(results.findings.flagged.sum()),
            "overruled": int(labels.overruled.sum()),
            "wrong": results.wrong,
            "error_rate": float(overall.rate[0]),
            "error_interval": certificate.interval(overall),
            "error_basis": overall.basis,
            "spot_checks": results.progress.sample.spot_checks,
            "cleaned_rate": float(results.cleaned_rate.rate[0]) if measured else None,
            "cleaned_interval": certificate.interval(results.cleaned_rate) if measured else None,
            "certificate": certificate.certificate(results),
            "weak_evidence": results.detection.weak,
            "headline": headline(results),
            "used": results.used
            or usage(
                results.sources, results.encoding, results.choices, results.detection.left_out
            ),
            "evidence": records(results.evidence),
            "confusions": records(results.confusions.head(CONFUSIONS)),
            "inseparable": records(results.inseparable.head(CONFUSIONS)),
            "overlaps": records(results.overlaps.head(CONFUSIONS)),
            "classes": records(results.classes),
            "shares": records(results.shares),
            "annotators": records(results.annotators),
            "comparison": certificate.comparison(results),
            "suspects": results.cases.top(SUSPECTS),
            "patterns": patterns(results),
            "next_step": asdict(results.next_step)
            | {"forecast": list(map(list, results.next_step.forecast))},
            "notes": results.notes,
        }
        | (issues or {})
        | ({"gate": gate} if gate else {})
        | ({"mistakes": results.mistakes} if results.mistakes else {})
        | (results.old.differences if results.old else {})
    )


def patterns(results: Results) -> list[dict[str, Any]]:
    names = results.data.classes
    return [
        {
            "text": f"{len(one.members):,} of {one.among:,} items labelled {names[one.label]} "
            f"{one.trait} look like {names[one.suggested]}",
            "label": names[one.label],
            "suggested": names[one.suggested],
            "size": len(one.members),
            "examples": results.ids.take(one.members[:EXAMPLES]).tolist(),
        }
        for one in results.patterns
    ]


def headline(results: Results) -> list[str]:
    """Two sentences or so: how many labels are flagged, and how many are wrong."""
    overall, labels = results.overall, results.data.labels
    total, flagged = int(overall.labels[0]), int(results.findings.flagged.sum())
    overruled = int(labels.overruled.sum())
    first = f"{flagged:,} of {count(total, 'label')} {'is' if flagged == 1 else 'are'} flagged"
    first += f" ({percent(flagged / total)})" if flagged else ""
    first += f", {overruled:,} of them by a review." if overruled else "."
    sentences = [first, *results.remarks]
    if results.detection.weak:
        sentences.append(
            "The evidence is too weak to judge these labels: it says next to nothing about the "
            "classes. Add content or context, or more labels."
        )
    return sentences + certificate.rate_sentences(results)


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(frame.to_json(orient="records", double_precision=6)))
