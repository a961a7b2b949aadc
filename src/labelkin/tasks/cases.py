"""All that a page shows about a suspect, as plain values: its content, the evidence and its kin.

An item's kin are the items linked to it and those that share its attributes.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse, one_hot
from labelkin.data.encoded import NONE, UNNAMED, Relation
from labelkin.detect.detection import Detection
from labelkin.findings.reasons import counts
from labelkin.findings.tallies import PSEUDO_COUNT, Phrases, Tally
from labelkin.io import cells
from labelkin.tasks.content import as_address, fields, picture, whole_items
from labelkin.wording import shorten

if TYPE_CHECKING:
    from labelkin.tasks.results import Results

NAMED_LINKS = 8  # of each class; the others are counted
MOST_ATTRIBUTES = 100  # with their tallies; the content names them all
PICTURE = 512  # pixels a side
COUNTED_SHOWN = 20  # of the items on each side of a count; the rest are only counted
EXCERPT, EXCERPT_FIELDS = 140, 6  # the most characters and fields in an excerpt
SEARCHED = 10_000  # characters of a field, in which an excerpt looks for its word
_AT_ONCE = 1_000


class Cases:
    """The suspects of an audit. Unless a task subclasses this, each is one item."""

    def __init__(self, results: "Results") -> None:
        self.results = results

    @cached_property
    def items(self) -> Ints:
        """The item that stands for each suspect: the most suspect first, the settled ones last."""
        findings, overruled = self.results.findings, self.results.data.labels.overruled
        flagged = findings.order[findings.flagged[findings.order]]
        return flagged[overruled[flagged].argsort(kind="stable")]

    def facets(self) -> dict[str, list[list[str]]]:
        """For each filter of the report's list, the values under which each suspect is found."""
        given = self.results.names(self.results.data.labels.given[self.items])
        return {"Given label": [[name] for name in given]}

    def top(self, number: int) -> list[dict[str, Any]]:
        """The first suspects that nobody has reviewed, each as its row of the findings."""
        results = self.results
        table = results.table[results.data.labels.unverified[results.findings.order]]
        return list(json.loads(table[table["flagged"]].head(number).to_json(orient="records")))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each suspect in full, with its picture. They are worked out only as they are needed."""
        sources, folder = self.results.sources, self.results.folder
        for start in range(0, len(self.items), _AT_ONCE):
            some = self.items[start : start + _AT_ONCE]
            for item, case in zip(some, self.of(some), strict=True):
                if sources.roles.image is not None:
                    case["image"] = as_address(picture(sources, folder, item, PICTURE))
                    if case["image"] is None:
                        path = sources.items.frame[sources.roles.image].iloc[[item]]
                        case["no_image"] = re.split(r"[/\\]", cells.as_text(path).iloc[0])[-1]
                yield case

    @cached_property
    def kin(self) -> "Kin":
        return Kin(self.results)

    def of(self, items: Ints) -> list[dict[str, Any]]:
        """All that a page shows of these items, flagged or not, but for their pictures."""
        results, kin = self.results, self.kin
        findings, detection, columns = results.findings, results.detection, results.encoding.content
        contents = whole_items(results.sources, columns.columns, items, results.telling_columns)
        reasons, names = results.reasons(items), kin.names
        cited = self._counts(items, reasons)

        return [
            {
                "id": results.ids.iat[item],
                "label": names[results.data.labels.given[item]],
                "suggested": names[findings.suggested[item]],
                "score": round(float(findings.score[item]), 3),
                "kind": results.kinds[item],
                "reason": reasons[place],
                "counts": cited[place],
                "candidates": [names[code] for code in detection.candidates[item]],
                "evidence": evidence(detection, item),
                "kin": kin.of(item),
            }
            | contents[place]
            for place, item in enumerate(items.tolist())
        ]

    def tallies(self, items: Ints) -> list[Tally]:
        """Every count that the reasons of these flagged items may cite."""
        results = self.results
        return counts(results.data, results.detection, items, results.findings.suggested[items])

    def _counts(self, items: Ints, reasons: Phrases) -> list[list[dict[str, Any]]]:
        """For each item, the counts that its reason cites, with the first items of each side."""
        results, labels = self.results, self.results.data.labels
        open_ = labels.unverified & results.findings.flagged & (results.findings.suggested != NONE)
        places, cited = np.flatnonzero(open_[items]), []
        # A delivery's reasons count old items too, which its page cannot list.
        for tally in self.tallies(items[places]) if len(places) and not results.old else ():
            for at, place in enumerate(places):
                if tally.phrases[at] and tally.phrases[at] in reasons[place]:
                    others, agree = tally.counted(at)
                    cited.append((place, tally.phrases[at], [others[agree], others[~agree]]))
        shown = [side[:COUNTED_SHOWN] for _, _, sides in cited for side in sides]
        excerpts = Excerpts(results, np.unique(np.concatenate([np.empty(0, int), *shown])))
        found: list[list[dict[str, Any]]] = [[] for _ in items]
        for place, text, sides in cited:
            rows = [excerpts.rows(side[:COUNTED_SHOWN], text) for side in sides]
            found[place].append({"text": text, "sizes": list(map(len, sides)), "rows": rows})
        return found


class Excerpts:
    """A line of content for each of some items, to list them by."""

    def __init__(self, results: "Results", items: Ints) -> None:
        used, first = results.encoding.content.columns, results.telling_columns
        table = fields(results.sources, used, items, SEARCHED, first=first)
        ids, labels = results.ids_of(items), results.names(results.data.labels.standing[items])
        self.columns = list(table.columns)
        known = zip(ids, labels, table.to_numpy(object).tolist(), strict=True)
        self.items = dict(zip(items.tolist(), known, strict=True))

    def rows(self, items: Ints, claim: str) -> list[tuple[str, str, str]]:
        """The id, label and excerpt of each, showing the columns or word that `claim` names."""
        named = [at for at, name in enumerate(self.columns) if f" {name} " in claim]
        shown = list(dict.fromkeys([*named, *range(len(self.columns))]))[:EXCERPT_FIELDS]
        quoted = re.search("'(.+)'", claim)
        word = re.compile(rf"(?<!\w){re.escape(quoted[1]) if quoted else '^'}", re.IGNORECASE)
        rows = []
        for name, label, values in map(self.items.__getitem__, items.tolist()):
            parts = [f"{self.columns[at]}: {values[at]}" for at in shown if values[at]]
            text = values[0] if len(shown) == 1 else "; ".join(parts)
            found = word.search(text)
            start = found.start() - EXCERPT // 2 if found and found.end() >= EXCERPT else 0
            excerpt = "…" + text[start:] if start > 0 else text
            rows.append((name, label, shorten(excerpt, EXCERPT)))
        return rows


def evidence(detection: Detection, item: int, label: str = "label") -> list[dict[str, Any]]:
    """How each kind of evidence rates the item's likeliest classes, and last the final chances."""
    rows = [(one.source.name, one.measure, one.values) for one in detection.opinions]
    if detection.chances is not None:
        rows.append((f"all of it, with the {label}", "probability", detection.chances))
    return [{"name": n, "measure": m, "values": _rounded(v[item])} for n, m, v in rows]


def _rounded(values: Floats) -> list[float]:
    return [round(value, 3) for value in values.tolist()]


class Kin:
    """The links, attributes and votes of the items, prepared so that one is quick to look up."""

    def __init__(self, results: "Results") -> None:
        data = results.data
        self.results, self.labels = results, data.labels.standing
        self.names = [*data.classes, ""]
        self.sides = [
            (links, name)
            for relation in data.relations
            for links, name in zip(relation.sides(), _side_names(relation), strict=True)
        ]
        marks = one_hot(self.labels, len(data.classes))
        holdings = [kind.matrix(len(data)).sign() for kind in data.attributes]
        self.attributes = [
            (kind, held, (held.T @ marks).tocsr())
            for kind, held in zip(data.attributes, holdings, strict=True)
        ]

    def of(self, item: int) -> dict[str, Any]:
        """An item's kin. `linked` counts its links by class, and `hidden` the kin left unnamed."""
        (links, linked), attributes = self._links(item), self._attributes(item)
        unnamed = sum(size for _, size in linked) - len(links)
        return {
            "links": links,
            "linked": linked,
            "attributes": attributes[:MOST_ATTRIBUTES],
            "hidden": unnamed + max(len(attributes) - MOST_ATTRIBUTES, 0),
            "votes": self._votes(item),
        }

    def _rivals(self, item: int) -> tuple[int, int]:
        """The suggested class and the label."""
        return self.results.findings.suggested[item], self.results.data.labels.given[item]

    def _by_class(self, item: int, labels: Ints) -> list[tuple[str, Ints]]:
        """The places of each class in `labels`: the two rivals first, and then the commonest."""
        codes, sizes = np.unique(labels, return_counts=True)
        order = dict.fromkeys([*self._rivals(item), *codes[np.argsort(-sizes, kind="stable")]])
        return [
            (self.names[code], np.flatnonzero(labels == code)) for code in order if code in codes
        ]

    def _links(self, item: int) -> tuple[list[dict[str, str]], list[tuple[str, int]]]:
        rows = [_row(links, item) for links, _ in self.sides]
        if not sum(map(len, rows)):
            return [], []
        others, first = np.unique(np.concatenate(rows), return_index=True)
        side = np.repeat(np.arange(len(rows)), [len(row) for row in rows])[first]
        groups = self._by_class(item, self.labels[others])
        named = [
            {"id": self.results.ids.iat[others[at]], "label": name, "via": self.sides[side[at]][1]}
            for name, places in groups
            for at in places[:NAMED_LINKS]
        ]
        return named, [(name, len(places)) for name, places in groups]

    def _attributes(self, item: int) -> list[dict[str, Any]]:
        """How the other items with each attribute are labelled. Those for the suggestion lead."""
        found: list[dict[str, Any]] = []
        suggested, given = self._rivals(item)
        for kind, held, by_class in self.attributes:
            values = _row(held, item)
            others = np.pad(by_class[values].toarray(), ((0, 0), (0, 1)))  # NONE has no holders
            if self.labels[item] != NONE:
                others[:, self.labels[item]] -= 1
            found += [
                {
                    "name": (f"{kind.name}: " if kind.is_group else "") + kind.values[value],
                    "holders": int(row.sum()),
                    "suggested": int(row[suggested]),
                    "given": int(row[given]),
                    "label": self.names[row.argmax() if row.any() else NONE],
                    "agree": int(row.max()),
                }
                for value, row in zip(values, others, strict=True)
            ]
        return sorted(found, key=lambda one: -one["suggested"] / (one["holders"] + PSEUDO_COUNT))

    def _votes(self, item: int) -> list[dict[str, Any]]:
        if (votes := self.results.data.votes) is None or (
            votes.sole and votes.annotators == [UNNAMED]
        ):
            return []
        own = slice(*np.searchsorted(votes.item, [item, item + 1]))
        return [
            {"who": votes.annotators[who], "label": name}
            for name, places in self._by_class(item, votes.label[own])
            for who in votes.annotator[own][places]
        ]


def _row(matrix: Sparse, row: int) -> Any:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _side_names(relation: Relation) -> list[str]:
    if relation.kind != "links":
        return ["next", "before"] if relation.directed else ["nearby"]
    name = relation.name or "link"
    return [f"{name} to", f"{name} from"] if relation.directed else [relation.name]
