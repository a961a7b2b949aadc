"""Say in a few words what an audit read, and what it used each column for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from labelkin.data.embeddings import of_pictures
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, UNNAMED, Relation
from labelkin.data.sources import Sources
from labelkin.wording import count, quote, some


def usage(
    sources: Sources, encoding: Encoding, classes: Sequence[str] = (), left_out: Sequence[str] = ()
) -> dict[str, list[str]]:
    """Short descriptions under the headings labels, content, context and unused.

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
