"""An audit in brief, as plain values: for the terminal, the report and `--json`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.data.embeddings import of_pictures
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, UNNAMED, Relation
from labelkin.data.sources import Sources
from labelkin.tasks.results import Results
from labelkin.views import certificate
from labelkin.wording import count, percent, quote, some

SUSPECTS = 10
CONFUSIONS = 10
EXAMPLES = 3


def summarise(results: Results, brief: bool = False) -> dict[str, Any]:
    """The values that `Audit.summary` gives. A `brief` one skips the tables and their cost."""
    overall, labels, step = results.overall, results.data.labels, results.next_step
    measured = overall.basis == "spot check"
    summary = {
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
        or usage(results.sources, results.encoding, results.choices, results.detection.left_out),
        **({} if brief else _tables(results)),
        "comparison": certificate.comparison(results),
        "suspects": results.cases.top(SUSPECTS),
        "patterns": patterns(results),
        "next_step": asdict(step) | {"forecast": list(map(list, step.forecast))},
        "notes": results.notes,
    }
    if results.issues is not None:
        summary["issues"] = {name: len(one.item) for name, one in results.issues.found.items()}
    if gate := certificate.gate(results):
        summary["gate"] = gate
    return summary | (results.old.differences if results.old else {})


def _tables(results: Results) -> dict[str, Any]:
    tables = {
        "evidence": results.evidence,
        "confusions": results.confusions.head(CONFUSIONS),
        "inseparable": results.inseparable.head(CONFUSIONS),
        "overlaps": results.overlaps.head(CONFUSIONS),
        "classes": results.classes,
        "shares": results.shares,
        "annotators": results.annotators,
    }
    own = {"mistakes": results.mistakes} if results.mistakes else {}
    return {name: records(table) for name, table in tables.items()} | own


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
    flagged, overruled = results.findings.flagged.sum(), results.data.labels.overruled.sum()
    first = flagged_sentence(int(flagged), int(results.overall.labels[0]), int(overruled))
    sentences = [first, *results.remarks]
    if results.detection.weak:
        sentences.append(
            "The evidence is too weak to judge these labels: it says next to nothing about the "
            "classes. Add content or context, or more labels."
        )
    return sentences + certificate.rate_sentences(results)


def flagged_sentence(flagged: int, labels: int, overruled: int = 0) -> str:
    said = f"{flagged:,} of {count(labels, 'label')} {'is' if flagged == 1 else 'are'} flagged"
    said += f" ({percent(flagged / labels)})" if flagged else ""
    return said + (f", {overruled:,} of them by a review." if overruled else ".")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(frame.to_json(orient="records", double_precision=6)))


def usage(
    sources: Sources, encoding: Encoding, classes: Sequence[str] = (), left_out: Sequence[str] = ()
) -> dict[str, list[str]]:
    """What was read and what it was used for, under the headings labels, content, context, unused.

    `classes` are those to count, where the labels are sets of them. `left_out` are columns that
    were read, but that the detector did not use.
    """
    found = {
        "labels": _labels(sources, encoding, len(classes or encoding.arrays.classes)),
        "content": _content(sources, encoding, left_out),
        "context": _context(sources, encoding, left_out),
    }
    columns = encoding.content.columns
    used = {*sources.roles.named(), *columns.text, *columns.numbers, *columns.categories}
    if unused := [name for name in sources.items.columns if name not in used or name in left_out]:
        found["unused"] = [some(unused)]
    return {heading: parts for heading, parts in found.items() if parts}


def _labels(sources: Sources, encoding: Encoding, number: int) -> list[str]:
    data, labels = encoding.arrays, encoding.arrays.labels
    if not data.classes:
        return []
    origin = quote(sources.roles.label) if sources.roles.label else "the votes"
    classes = count(number, "class", "classes")
    parts = [f"{np.sum(labels.given != NONE):,} from {origin}, in {classes}"]
    tallies = {
        "unlabelled": labels.given == NONE,
        "trusted": labels.trusted,
        "reviewed": labels.reviewed,
        "of those at random": labels.random,
    }
    parts += [f"{marked.sum():,} {name}" for name, marked in tallies.items() if marked.any()]
    if (votes := data.votes) is not None and votes.annotators != [UNNAMED]:
        people = count(len(votes.annotators), "annotator")
        parts.append(
            f"by {people}" if votes.sole else f"{count(len(votes.item), 'vote')} by {people}"
        )
    if data.opinions:
        parts.append(f"beside the opinions in {some(data.opinions)}")
    return parts


def _content(sources: Sources, encoding: Encoding, left_out: Sequence[str]) -> list[str]:
    content = encoding.content
    kinds = {
        "text": [text.column for text in content.texts],
        "numbers": content.columns.numbers if content.numbers else [],
        "categories": list(content.categories),
    }
    kinds = {kind: [one for one in names if one not in left_out] for kind, names in kinds.items()}
    parts = [f"{some(columns, 4)} as {kind}" for kind, columns in kinds.items() if columns]
    if sources.embeddings is not None:
        revision = f" at revision {sources.revision}" if sources.revision else ""
        model = str(sources.roles.embed)
        name = Path(model).name if Path(model).expanduser().is_dir() else model
        if of_pictures(sources.revision):
            parts.append(f"embeddings of the pictures by {quote(name)}")
        else:
            parts.append(f"embeddings by {quote(name)}{revision}")
    if sources.features is not None:
        parts.append(count(sources.features.shape[1], "feature"))
    if sources.probs is not None:
        parts.append("your model's probabilities")
    return parts


def _context(sources: Sources, encoding: Encoding, left_out: Sequence[str]) -> list[str]:
    data = encoding.arrays.without(left_out)
    parts = [_relation(relation, sources) for relation in data.relations]
    for kind in data.attributes:
        if kind.is_group:
            parts.append(f"{count(len(kind.values), 'group')} by {quote(kind.name)}")
        else:
            origin = f" from {quote(kind.name)}" if kind.name in sources.roles.tags else ""
            parts.append(count(len(kind.values), "attribute") + origin)
    return parts


def _relation(relation: Relation, sources: Sources) -> str:
    if relation.kind == "order":
        return f"{count(len(relation), 'step')} in the order of {quote(sources.roles.start)}"
    if relation.kind == "nearness":
        return f"{count(len(relation), 'pair')} of items near each other"
    noun = "directed link" if relation.directed else "link"
    return count(len(relation), noun) + (
        f" of type {quote(relation.name)}" if relation.name else ""
    )
