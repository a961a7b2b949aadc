"""Count the labels of each item's kin across the pieces of a large set, by hash joins in files.

An item's kin are the items that it is linked to, or with which it shares a group or a tag. A piece
is a run of rows that fits the memory, and a bucket holds all the rows whose keys hash alike. Every
step is a job that reads one piece or one bucket, so no process holds the whole:

1. `index_items` and `index_links` send each id, link and group to the bucket of its hash.
2. `join_targets` adds the target's row and label to each link, and sends it to its source's bucket.
3. `join_sources` does the same for the source, and sends the link to the pieces of both its ends.
4. `join_groups` adds up each group's labels, and sends the counts to each piece with a member.

Items belong to numbered sets: set 0 is the one that is audited or checked against, and the others
are deliveries. An item's kin count only if they are in its own set or in set 0, so that the labels
of one delivery are never evidence about another.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask, Sparse
from labelkin.data.classes import Classes
from labelkin.data.context import encode_attributes, kept_types, standard_links
from labelkin.data.encoded import NONE, Attributes, Relation
from labelkin.data.ids import item_ids, positions
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.parts import Piece, Shuffle
from labelkin.models.cluster import Cluster
from labelkin.witnesses.naive_bayes import from_holders
from labelkin.witnesses.witness import Kin, Source
from labelkin.wording import count, quote

BUCKET_ROWS = 2_000_000


@dataclass(frozen=True)
class Layout:
    """The pieces of all the sets of items, one after the other, and the pieces of the links.

    A method's `place` is the position of a piece in `pieces`, or for `index_links` in `links`.
    """

    pieces: list[Piece]
    sets: Ints  # of each piece
    links: list[Piece]
    roles: Roles
    scratch: Path
    buckets: int

    @classmethod
    def of(
        cls, sets: list[list[Piece]], links: list[Piece], roles: Roles, scratch: Path
    ) -> "Layout":
        pieces = [piece for own in sets for piece in own]
        owners = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        buckets = -(-sum(map(len, [*pieces, *links])) // BUCKET_ROWS)
        return cls(pieces, owners, links, roles, scratch, buckets)

    @cached_property
    def starts(self) -> Ints:
        """Each piece's first row among all the items, and last their number."""
        return np.cumsum([0, *map(len, self.pieces)])

    def rows_in_set(self, place: int) -> slice:
        first = int(self.starts[place] - self.starts[np.searchsorted(self.sets, self.sets[place])])
        return slice(first, first + len(self.pieces[place]))

    def read(self, place: int, notes: Notes, content: bool = True) -> Sources:
        roles = self.roles
        columns = [*filter(None, [roles.id, roles.label]), *roles.group, *roles.tags]
        table = self.pieces[place].read(notes, None if content else columns)
        named = {table.require(name): name for name in columns}
        table = replace(table, frame=table.frame.rename(columns=named))
        return Sources(table, roles, item_ids(table, roles.id, self.rows_in_set(place).start))

    def shuffle(self, name: str) -> Shuffle:
        """The files through which the jobs of one step pass rows to those of the next."""
        pieces, buckets = len(self.pieces), self.buckets
        sizes = {  # the numbers of senders and of receivers
            "ids": (pieces, buckets),
            "members": (pieces, buckets),
            "links": (len(self.links), buckets),
            "halves": (buckets, buckets),  # links of which only the target has been looked up
            "neighbours": (buckets, pieces),
            "mended": (pieces, pieces),
            "groups": (buckets, pieces),
        }
        return Shuffle(self.scratch, name, *sizes[name])

    def index_items(self, place: int) -> Counter[str]:
        """Send a piece's ids, groups and tags to their buckets, and count its labels."""
        sources = self.read(place, Notes(silent=True), content=False)
        ids, labels, own = sources.ids.array, sources.labels().array, self.sets[place]
        rows = pd.DataFrame({"id": ids, "label": labels, "set": own})
        rows["row"] = np.arange(self.starts[place], self.starts[place + 1])
        self.shuffle("ids").send(place, rows, self.shuffle("ids").bucket(rows["id"]))
        if self.roles.group or self.roles.tags:
            held = [
                pd.DataFrame({"kind": kind.name, "value": _values(kind)[kind.value]})
                .assign(item=kind.item, label=labels[kind.item])
                .drop_duplicates()
                for kind in _attributes(sources)
            ]
            members = pd.concat(held) if held else rows[:0].assign(kind="", value="")
            members = members.groupby(["kind", "value", "label"]).size().reset_index(name="size")
            shuffle = self.shuffle("members")
            shuffle.send(place, members.assign(piece=place), shuffle.bucket(members["value"]))
        return _counted(rows["label"])

    def index_links(self, place: int) -> tuple[Counter[str], float]:
        """Send links to their targets' buckets. Gives their types' counts and total weight."""
        table = self.links[place].read(Notes(silent=True))
        links = standard_links(table, pd.Series([], dtype=cells.TEXT)).frame
        links = links.assign(type=links.get("type", ""), weight=links.get("weight", 1.0))
        links = links.astype({"weight": np.float32})[["source", "target", "type", "weight"]]
        self.shuffle("links").send(place, links, self.shuffle("links").bucket(links["target"]))
        return _counted(links["type"]), float(links["weight"].sum())


@dataclass(frozen=True)
class Joins:
    """The steps that need what all the pieces hold: the classes, and the types of link."""

    layout: Layout
    classes: Classes
    prior: Floats
    types: list[str]
    mean_weight: float
    mended: bool = False  # whether `send_back` has replaced the neighbours' labels

    @classmethod
    def of(
        cls, layout: Layout, classes: Classes, prior: Floats, cluster: Cluster, notes: Notes
    ) -> "Joins":
        """Run the joins, once the items have been indexed."""
        counted = cluster.map(layout.index_links, range(len(layout.links)), "Reading the links")
        sizes = sum((types for types, _ in counted), Counter[str]())
        types = kept_types(pd.Series(sizes, dtype=int), notes)
        weight = sum(weight for _, weight in counted) / max(sizes.total(), 1)
        joins, buckets = cls(layout, classes, prior, types, weight or 1), range(layout.buckets)
        lost = cluster.map(joins.join_targets, buckets, "Matching ids")
        if layout.links:
            lost += cluster.map(joins.join_sources, buckets, "Joining the links")
        if number := sum(number for number, _ in lost):
            problem = (
                f"{count(number, 'link')} of {sizes.total():,} with an id that is not among the "
                f"items, such as {quote(next(key for some, key in lost if some))}"
            )
            if 2 * number > sizes.total():
                raise InputError(f"{problem}. Check --id.")
            notes.add(f"{problem}; skipped.")
        if layout.roles.group or layout.roles.tags:
            cluster.map(joins.join_groups, buckets, "Joining the groups")
        return joins

    def join_targets(self, bucket: int) -> tuple[int, str]:
        """Look up the links' targets. Gives the number that are no item, and one such id."""
        layout, items = self.layout, self.layout.shuffle("ids").receive(bucket)
        # Without links, each set may number its items as it likes.
        if (twice := items.duplicated("id" if layout.links else ["id", "set"])).any():
            key = items["id"][twice].iloc[0]
            places = self._pieces(items["row"][items["id"] == key].to_numpy())
            one, other = (layout.pieces[place].file for place in places[-2:])
            raise InputError(
                f"The id {quote(key)} is in both {one} and {other}. Give each its own."
            )
        if not layout.links:
            return 0, ""
        links, lost = self._resolved(layout.shuffle("links").receive(bucket), "target", items)
        kinds = positions(links["type"], pd.Series(self.types))
        links["type"] = np.where(kinds == NONE, len(self.types) - 1, kinds).astype(np.int8)
        layout.shuffle("halves").send(bucket, links, layout.shuffle("ids").bucket(links["source"]))
        return lost

    def join_sources(self, bucket: int) -> tuple[int, str]:
        """The same for their sources. Each end's piece is then sent the other end's label."""
        layout, items = self.layout, self.layout.shuffle("ids").receive(bucket)
        links, lost = self._resolved(layout.shuffle("halves").receive(bucket), "source", items)
        directed = np.array([self._is_directed(name) for name in self.types])[links["type"]]
        ends = []
        for backwards, (near, far) in enumerate([("source", "target"), ("target", "source")]):
            counts = self._counts_for(self._pieces(links[near]), self._pieces(links[far]))
            counts &= ((links[near] != links[far]) & (links[f"{far} label"] != NONE)).to_numpy()
            columns = {"row": links[near], "other": links[far], "label": links[f"{far} label"]}
            side = (2 * links["type"] + backwards * directed).astype(np.int8)
            ends.append(pd.DataFrame(columns).assign(side=side, weight=links["weight"])[counts])
        rows = pd.concat(ends)
        layout.shuffle("neighbours").send(bucket, rows, self._pieces(rows["row"]))
        return lost

    def join_groups(self, bucket: int) -> None:
        """Count the labels in each group or tag, for every piece that has a member of it."""
        layout, keys = self.layout, ["kind", "value"]
        members = layout.shuffle("members").receive(bucket)
        members["label"] = self.classes.codes(members["label"])
        asking = members[[*keys, "piece"]].drop_duplicates()
        members = members[members["label"] != NONE].assign(
            set=lambda own: layout.sets[own["piece"]]
        )
        totals = members.groupby([*keys, "label", "set"])["size"].sum().reset_index()
        rows = asking.merge(totals, on=keys)
        rows = rows[(rows["set"] == 0) | (rows["set"] == layout.sets[rows["piece"]])]
        layout.shuffle("groups").send(bucket, rows, rows["piece"].to_numpy())

    def kin(self, place: int, sources: Sources, labels: Ints) -> Kin:
        """For a piece's items, which have these `labels`, count their kin's labels by class."""
        layout, shape, kin = self.layout, (len(labels), len(self.classes.names)), Kin()
        if layout.links:
            links = self.neighbours(place)
            kin |= self.counted(links, links["row"].to_numpy() - layout.starts[place], shape[0])
        if layout.roles.group or layout.roles.tags:
            groups, held = layout.shuffle("groups").receive(place), _attributes(sources)
            for name in [*layout.roles.tags, *layout.roles.group]:
                kin[Source("attributes", f"the {name}"), 0] = Sparse(shape, dtype=np.float32)
            for kind in held:
                own = groups[groups["kind"] == kind.name]
                ends = positions(own["value"], pd.Series(kind.values)), own["label"]
                counts = Sparse((own["size"], ends), (len(kind.values), shape[1]), np.float32)
                kin[Source.of(kind), 0] = from_holders(kind, counts, labels, self.prior)
        return kin

    def neighbours(self, place: int) -> pd.DataFrame:
        """The links of a piece's items. A repeated one counts once, at its largest weight.

        The columns are the item's `row`, the `other` end's row and its `label`, the `weight`, and
        `side`: twice the number of the link's type, plus 1 if the item is a directed link's target.
        """
        links = self.layout.shuffle("mended" if self.mended else "neighbours").receive(place)
        if self.mended:  # they were made from links without repeats
            return links
        links = links.sort_values("weight", ascending=False, kind="stable")
        return links.drop_duplicates(["row", "other", "side"], ignore_index=True)

    def counted(self, links: pd.DataFrame, rows: Ints, size: int) -> Kin:
        """The links' labels, counted into these `rows` of a matrix for each type and direction."""
        kin, shape = Kin(), (size, len(self.classes.names))
        for code, name in enumerate(self.types):
            source = Source("relation", Relation(name, Sparse((1, 1)), False).title)
            for side in range(1 + self._is_directed(name)):
                own = (links["side"] == 2 * code + side).to_numpy()
                weights, labels = links["weight"][own] / self.mean_weight, links["label"][own]
                kin[source, side] = Sparse((weights, (rows[own], labels)), shape, np.float32)
        return kin

    def send_back(self, place: int, links: pd.DataFrame, labels: Ints) -> None:
        """Tell the other end of each link which class to count in place of this end's label.

        `links` come from `neighbours(place)`, and `labels` has the likeliest class of this end for
        each. With its ends swapped, a link is a row of `neighbours` for the other end's piece.
        """
        directed = np.array([self._is_directed(name) for name in self.types])[links["side"] // 2]
        back = {"row": links["other"], "other": links["row"], "side": links["side"] ^ directed}
        rows = links.assign(**back, label=labels)
        self.layout.shuffle("mended").send(place, rows, self._pieces(rows["row"]))

    def _resolved(
        self, links: pd.DataFrame, end: str, items: pd.DataFrame
    ) -> tuple[pd.DataFrame, tuple[int, str]]:
        """The links with a row and a label for the id at one `end`, and a count of the others."""
        places = positions(links[end], items["id"])
        lost, found = links[end][places == NONE], places[places != NONE]
        labels = self.classes.codes(items["label"]).astype(np.int16)
        columns = {end: items["row"].to_numpy()[found], f"{end} label": labels[found]}
        return links[places != NONE].assign(**columns), (len(lost), "".join(lost[:1]))

    def _is_directed(self, name: str) -> bool:
        return self.layout.roles.directed or bool(name)

    def _pieces(self, rows: Ints | pd.Series) -> Ints:
        return np.searchsorted(self.layout.starts, np.asarray(rows), "right") - 1

    def _counts_for(self, pieces: Ints, others: Ints) -> Mask:
        """Whether labels in the pieces `others` are evidence about the items in `pieces`."""
        sets = self.layout.sets
        return np.asarray((sets[others] == 0) | (sets[others] == sets[pieces]))


def _counted(names: pd.Series) -> Counter[str]:
    return Counter({str(name): size for name, size in names.value_counts().to_dict().items()})


def _attributes(sources: Sources) -> list[Attributes]:
    return encode_attributes([], sources.items, sources.roles, sources.ids, Notes(silent=True))


def _values(kind: Attributes) -> pd.api.extensions.ExtensionArray:
    return pd.array(kind.values, cells.TEXT)
