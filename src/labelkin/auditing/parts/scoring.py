"""The jobs that read a piece's content: to draw a sample from it, and to score its items."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, Sparse
from labelkin.auditing.parts.joins import Joins
from labelkin.data.deliveries import encode_like
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.detect.jury.delivery import Judge
from labelkin.errors import Notes
from labelkin.findings.ranking import conclude, kinds
from labelkin.findings.reasons import explain
from labelkin.io import cells
from labelkin.io.parts import writing_whole
from labelkin.views.summary import SUSPECTS
from labelkin.witnesses.witness import Items, Kin


@dataclass(frozen=True)
class Drawn:
    """Some of a set's items.

    Attributes:
        kin: For each kind of context, the labels of each item's kin, counted by class.
        second: Whether each is in the second of the two random halves of its set.
        rows: Their positions among the items of all the sets.
    """

    sources: Sources
    kin: Kin
    second: Mask
    rows: Ints

    def only(self, rows: Mask) -> "Drawn":
        own = self.sources
        features = None if own.features is None else np.asarray(own.features[rows], np.float32)
        sources = replace(own, items=own.items.only(rows), ids=own.ids[rows], features=features)
        kin = {key: one[rows] for key, one in self.kin.items()}
        return Drawn(sources, kin, self.second[rows], self.rows[rows])

    @classmethod
    def together(cls, parts: list["Drawn"], name: str) -> "Drawn":
        each, first = [part.sources for part in parts], parts[0].sources
        frame = pd.concat([one.items.frame for one in each], ignore_index=True)
        features = [one.features for one in each if one.features is not None]
        sources = replace(
            first,
            items=replace(first.items, name=name, frame=frame),
            ids=pd.concat([one.ids for one in each], ignore_index=True),
            features=np.vstack(features) if features else None,
        )
        kin = {key: sp.vstack([part.kin[key] for part in parts], "csr") for key in parts[0].kin}
        second = np.concatenate([part.second for part in parts])
        return cls(sources, kin, second, np.concatenate([part.rows for part in parts]))


@dataclass(frozen=True)
class Reader:
    """Reads pieces whole. `features` and `rates` have an entry for each set.

    Each item draws a number from 0 to 2. Its whole part is the item's half, and the item is in the
    sample if the rest is under its set's rate.
    """

    joins: Joins
    features: list[Path | None]
    rates: Floats
    seed: int

    def read(self, place: int, notes: Notes) -> tuple[Drawn, Mask]:
        """A piece's labelled items, and which of them are in the sample."""
        layout = self.joins.layout
        sources, own = layout.read(place, notes), layout.sets[place]
        if (path := self.features[own]) is not None:
            rows = np.lib.format.open_memmap(path, mode="r")[layout.rows_in_set(place)]
            sources = replace(sources, features=rows)
        labels = self.joins.classes.codes(sources.labels())
        draws = 2 * np.random.default_rng([self.seed, place]).random(len(labels))
        kin = self.joins.kin(place, sources, labels)
        whole = Drawn(sources, kin, draws >= 1, np.arange(len(labels)) + layout.starts[place])
        return whole.only(labels != NONE), (draws % 1 < self.rates[own])[labels != NONE]

    def draw(self, place: int) -> Drawn:
        whole, sampled = self.read(place, Notes(silent=True))
        return whole.only(sampled)


@dataclass(frozen=True)
class Encoder:
    """Encodes any items as the sample was. `left_out` are columns that give the labels away."""

    encoding: Encoding
    left_out: tuple[str, ...]

    def items(self, drawn: Drawn, notes: Notes) -> Items:
        arrays = encode_like(self.encoding, drawn.sources, notes).arrays.without(self.left_out)
        return Items.of(arrays, self.kin(drawn))

    def kin(self, drawn: Drawn) -> Kin:
        leaking = [f"the {column}" for column in self.left_out]
        return {key: one for key, one in drawn.kin.items() if key[0].name not in leaking}


@dataclass(frozen=True)
class Scored:
    """What one piece adds to the summary.

    Attributes:
        pairs: For each `label` and `suggested` class: the `items`, how many are `flagged`, and how
            many are expected to be `wrong`.
    """

    path: Path
    pairs: pd.DataFrame
    suspects: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class Scorer:
    """Scores the pieces of one set.

    Attributes:
        judges: For the items of each half, or one for them all.
        unknown: For each class, whether a judge has seen too little of it to judge its labels.
    """

    reader: Reader
    encoder: Encoder
    judges: list[Judge]
    unknown: Mask

    def score(self, place: int) -> Scored:
        """Write a piece's findings, most suspect first, to a working file."""
        notes = Notes(silent=True)
        whole = self.reader.read(place, notes)[0]
        turn = whole.second * (len(self.judges) - 1)
        with threadpool_limits(1):  # Dask runs a job on each core
            tables = [
                self._findings(judge, whole.only(turn == half), notes)
                for half, judge in enumerate(self.judges)
                if (turn == half).any()
            ]
        table = pd.concat(tables or [_no_findings()])
        table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
        path = self.reader.joins.layout.scratch / f"findings-{place}"
        with writing_whole(path) as draft:
            table.drop(columns="class").to_parquet(draft, index=False)
        sums = {
            "items": ("score", "size"),
            "flagged": ("flagged", "sum"),
            "wrong": ("score", "sum"),
        }
        pairs = (
            table.groupby(["class", "suggested"]).agg(**sums).rename_axis(["label", "suggested"])
        )
        suspects = table[table["flagged"]].head(SUSPECTS).drop(columns="class")
        return Scored(path, pairs, suspects, list(notes))

    def mend(self, place: int) -> None:
        """Send each item's neighbours its likeliest class, which is surer than its label.

        The class is worked out without the neighbour that receives it. Otherwise that neighbour's
        own label would come back to it as evidence.
        """
        joins, notes = self.reader.joins, Notes(silent=True)
        whole, links = self.reader.read(place, notes)[0], joins.neighbours(place)
        places = pd.Index(whole.rows).get_indexer(pd.Index(links["row"]))
        links, places = links[places != NONE], places[places != NONE]
        labels = np.empty(len(links), np.int16)
        for half, judge in enumerate(self.judges):
            mine = whole.second == half
            if (asked := mine[places]).any():
                # Two items may have several links, and all of those are left out together.
                rows = (mine.cumsum() - 1)[places[asked]]
                pair, keys = pd.factorize(links["other"].to_numpy()[asked] * len(mine) + rows)
                items = self.encoder.items(whole.only(mine), notes)
                unheard = joins.counted(links[asked], pair, len(keys))
                unknown = self.unknown[items.data.labels.given]
                with threadpool_limits(1):
                    labels[asked] = judge.mended(items, unknown, keys % len(mine), unheard)[pair]
        joins.send_back(place, links, labels)

    def _findings(self, judge: Judge, drawn: Drawn, notes: Notes) -> pd.DataFrame:
        items, sources = self.encoder.items(drawn, notes), drawn.sources
        # Content and context are withheld from the reasons, which would otherwise cite counts of
        # similar items, and could count only those in this piece.
        data = Encoded(items.data.classes, items.data.labels)
        detection = judge.detect(items, self.unknown[data.labels.given])
        found = conclude(data, detection, self.reader.seed)
        suspects, reasons = np.flatnonzero(found.flagged), np.full(len(data), "", object)

        def joint() -> Sparse:
            return Sparse(judge.noise.whole() * judge.model.usual[:, None])

        reasons[suspects] = explain(data, detection, suspects, found.suggested[suspects], joint)
        names, frame, roles = pd.array(data.classes, cells.TEXT), sources.items.frame, sources.roles
        columns = {
            "id": (sources.ids if roles.id is None else cells.as_text(frame[roles.id])).array,
            "label": cells.as_text(frame[str(roles.label)]).array,
            "score": found.score.round(6),
            "flagged": found.flagged,
            "suggested": names[found.suggested],
            "confidence": found.confidence.round(6),
            "reason": pd.array(reasons, cells.TEXT),
            "kind": pd.array(kinds(data.labels, detection, found), cells.TEXT),
            "class": names[data.labels.given],
        }
        return pd.DataFrame(columns)


def _no_findings() -> pd.DataFrame:
    """The table of a piece that has no labels, with the same columns and types as any other."""
    names = ["id", "label", "score", "flagged", "suggested", "confidence", "reason", "kind"]
    table = pd.DataFrame(columns=[*names, "class"], dtype=cells.TEXT)
    return table.astype({"score": float, "flagged": bool, "confidence": float})
