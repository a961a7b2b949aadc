"""An item's kin, for a picture of them: linked items and attributes, with their labels."""

from typing import Any

import numpy as np

from labelkin.arrays import Sparse, one_hot
from labelkin.data.encoded import NONE, UNNAMED, Relation
from labelkin.views.results import Results

MOST_LINKS = 10
MOST_ATTRIBUTES = 6
MOST_VOTES = 12


class Kin:
    """Prepared once, so that looking up one item is quick."""

    def __init__(self, results: Results) -> None:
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
        links, linked = self._links(item)
        attributes = self._attributes(item)
        return {
            "links": links,
            "attributes": attributes[:MOST_ATTRIBUTES],
            "hidden": linked - len(links) + max(len(attributes) - MOST_ATTRIBUTES, 0),
            "votes": self._votes(item),
        }

    def _links(self, item: int) -> tuple[list[dict[str, str]], int]:
        """Of many links, an even sample by label, so that the picture keeps their proportions."""
        rows = [_row(links, item) for links, _ in self.sides]
        if not sum(map(len, rows)):
            return [], 0
        others, first = np.unique(np.concatenate(rows), return_index=True)
        side = np.repeat(np.arange(len(rows)), [len(row) for row in rows])[first]
        order = np.argsort(self.labels[others], kind="stable")
        shown = order[np.linspace(0, len(order) - 1, min(len(order), MOST_LINKS)).astype(int)]
        links = [
            {
                "id": self.results.ids.iat[others[at]],
                "label": self.names[self.labels[others[at]]],
                "via": self.sides[side[at]][1],
            }
            for at in shown
        ]
        return links, len(others)

    def _attributes(self, item: int) -> list[dict[str, Any]]:
        """Each with the commonest label among its other holders, the most telling first."""
        found: list[dict[str, Any]] = []
        for kind, held, counts in self.attributes:
            values = _row(held, item)
            others = counts[values].toarray()
            if self.labels[item] != NONE:
                others[:, self.labels[item]] -= 1
            found += [
                {
                    "name": (f"{kind.name}: " if kind.is_group else "") + kind.values[value],
                    "label": self.names[row.argmax() if row.any() else NONE],
                    "agree": int(row.max()),
                    "holders": int(row.sum()),
                }
                for value, row in zip(values, others, strict=True)
            ]
        return sorted(found, key=lambda one: -one["agree"] / (one["holders"] + 3))

    def _votes(self, item: int) -> list[dict[str, str]]:
        if (votes := self.results.data.votes) is None or (
            votes.sole and votes.annotators == [UNNAMED]
        ):
            return []
        own = range(*np.searchsorted(votes.item, [item, item + 1]))[:MOST_VOTES]
        return [
            {"who": votes.annotators[votes.annotator[at]], "label": self.names[votes.label[at]]}
            for at in own
        ]


def _row(matrix: Sparse, row: int) -> Any:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _side_names(relation: Relation) -> list[str]:
    if relation.kind != "links":
        return ["next", "before"] if relation.directed else ["nearby"]
    name = relation.name or "link"
    return [f"{name} to", f"{name} from"] if relation.directed else [relation.name]
