"""A project at one moment, derived from its live events."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign.answers import Answers
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.store import kept
from labelkin.campaign.store.batches import Batch, join
from labelkin.campaign.store.setup import Setup
from labelkin.campaign.store.store import Store
from labelkin.data.classes import Classes
from labelkin.data.content import ContentEncoder
from labelkin.data.encode import Encoding, encode_evidence
from labelkin.data.encoded import UNNAMED, Encoded
from labelkin.data.features import encode_probs
from labelkin.data.ids import positions
from labelkin.data.sources import Sources
from labelkin.data.structured.label_sets import LabelSets
from labelkin.data.structured.lists import members
from labelkin.data.votes import encode_opinions
from labelkin.detect.detection import Detection
from labelkin.errors import Notes
from labelkin.findings.health.overlaps import set_apart
from labelkin.findings.ranking import conclude
from labelkin.io import cells
from labelkin.views.results import Results
from labelkin.views.structured.label_sets import SetResults

OCCASION = ["id", "annotator", "round", "trusted"]  # one person has one say on each
_TYPES: dict[str, Any] = dict.fromkeys(["id", "label", "annotator", "fate"], cells.TEXT) | {
    "answer": int,
    "event": int,
    "round": int,
    "trusted": bool,
    "random": bool,
    "score": float,
    "weight": float,
}


@dataclass(frozen=True)
class Items:
    """The items with their content and context, which change far less often than answers do."""

    setup: Setup
    events: list[int]
    batches: list[Batch]

    @staticmethod
    def live_events(store: Store) -> list[int]:
        found = store.rows("SELECT event FROM live WHERE kind IN ('init', 'add') ORDER BY 1")
        return [event for (event,) in found]

    @classmethod
    def load(cls, store: Store, earlier: "Items | None") -> "Items":
        events = cls.live_events(store)
        if earlier is not None and earlier.events == events:
            return earlier
        ((detail,),) = store.rows("SELECT detail FROM events WHERE kind = 'init'")
        setup = Setup.from_json(json.loads(detail)["setup"])
        return cls(setup, events, [Batch.from_files(store.files(event)) for event in events])

    @cached_property
    def sources(self) -> Sources:
        return join(self.batches, self.setup)

    @cached_property
    def index(self) -> pd.Index:
        index: pd.Index = pd.Index(self.sources.ids.to_numpy(object), dtype=object)
        index.get_loc(index[0])  # builds the hash table now, and not while a page waits
        return index

    @cached_property
    def encoded(self) -> tuple[Encoded, ContentEncoder]:
        return encode_evidence(self.sources, self.setup.columns, Notes(silent=True))


@dataclass(frozen=True)
class State:
    """Everything up to `event`.

    `answers` and `asks` are the live rows, oldest first. `declared` are classes that were named
    ahead, and `drawn` the ids that a spot check drew after they had been ruled on. `fits` holds
    the jury's `kept` fit.
    """

    event: int
    last_round: int
    items: Items
    answers: pd.DataFrame
    asks: pd.DataFrame
    declared: list[str]
    drawn: list[str]
    classifier: Any
    fits: dict[str, bytes]

    @classmethod
    def load(
        cls,
        store: Store,
        classifier: Any,
        earlier: "State | None" = None,
        items: Items | None = None,
    ) -> "State":
        """Only what is new since `earlier` is read, since a reader holds up writers."""
        live = dict(store.rows("SELECT event, detail FROM live ORDER BY event"))
        details = [json.loads(detail) for detail in live.values()]

        def rows(table: str, known: pd.DataFrame | None) -> pd.DataFrame:
            since = 0 if earlier is None else earlier.event + 1
            if known is not None and "weight" in known:  # these may have been screened since
                since = int(known["event"][known["weight"].isna()].to_numpy().min(initial=since))
            found = typed(
                store.table(f"SELECT * FROM {table} WHERE event >= ? ORDER BY event, rowid", since)
            )
            if known is not None:
                found = pd.concat([known[known["event"] < since], found])
            return found[found["event"].isin(list(live))].reset_index(drop=True)

        return cls(
            store.last_event(),
            store.last_round(),
            items or Items.load(store, earlier.items if earlier else None),
            rows("answers", earlier.answers if earlier else None),
            rows("asks", earlier.asks if earlier else None),
            [name for detail in details for name in detail.get("classes", [])],
            [name for detail in details for name in detail.get("drawn", [])],
            classifier,
            earlier.fits if earlier else kept.read(store),
        )

    def keep_fit(self, store: Store, event: int) -> None:
        kept.write(store, event, Items.live_events(store), self.campaign)

    def with_answers(self, rows: pd.DataFrame, declared: list[str]) -> "State":
        rows = typed(rows.assign(answer=0, event=0, score=np.nan, weight=np.nan, fate=None))
        answers = pd.concat([self.answers, rows], ignore_index=True) if len(self.answers) else rows
        return replace(
            self, answers=answers.reset_index(drop=True), declared=self.declared + declared
        )

    @property
    def setup(self) -> Setup:
        return self.items.setup

    @property
    def ids(self) -> pd.Series:
        return self.items.sources.ids

    def places(self, ids: pd.Series) -> Ints:
        return positions(ids, self.ids)

    @cached_property
    def classes(self) -> list[str]:
        return list(filter(None, dict.fromkeys([*self.declared, *self.answers["label"].unique()])))

    @cached_property
    def choices(self) -> list[str]:
        """What a person picks from: the classes or, where those are sets, their members."""
        return members(self.classes) if self.setup.multi_label else self.classes

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The answers, less those that their own annotator corrected in the same round.

        Votes that came with their items from nobody in particular are all counted. An item's last
        answer stands, so a mere dissent is put first.
        """
        answers = self.answers
        nameless = (answers["annotator"] == UNNAMED).to_numpy(bool)
        rows = answers[~answers.duplicated(OCCASION, keep="last").to_numpy() | nameless]
        return rows.iloc[np.argsort(~_dissents(rows), kind="stable")]

    @cached_property
    def waiting(self) -> pd.DataFrame:
        """What was asked and has had no answer since, in that round or a later one."""
        answered = self.asks["id"].map(self.answers.groupby("id")["round"].max())
        waiting = self.asks[~(answered.astype(float) >= self.asks["round"])]
        return waiting.drop_duplicates("id", keep="last")

    @cached_property
    def free(self) -> Mask:
        free = np.ones(len(self.ids), bool)
        free[self.places(self.waiting["id"])] = False
        return free

    @cached_property
    def campaign(self) -> Campaign:
        rows, sources, classes = self.counted, self.items.sources, Classes.named(self.classes)
        who, people = pd.factorize(rows["annotator"].replace("", UNNAMED), sort=True)
        answers = Answers(
            self.places(rows["id"]),
            classes.codes(rows["label"]),
            who,
            rows["trusted"].to_numpy(),
            (rows["random"] | (rows["trusted"] & rows["id"].isin(self.drawn))).to_numpy(),
            rows["weight"].to_numpy(),
        )
        probs = (
            None
            if sources.probs is None or not self.classes
            else encode_probs(sources.probs, self.ids, Classes.named(self.choices))
        )
        opinions = encode_opinions(
            sources.items, sources.roles.opinion, classes, Notes(silent=True)
        )
        evidence = replace(
            self.items.encoded[0], classes=self.classes, probs=probs, opinions=opinions
        )
        settings = self.setup.settings(self.classifier)
        sets = None
        if self.setup.multi_label:
            evidence = replace(evidence, probs=None)
            sets = LabelSets(evidence, self.choices, probs)
        recall = partial(kept.recall, self.fits, self.items.events)
        policy = self.setup.updating()
        return Campaign(evidence, answers, policy, settings, list(people), sets, recall)

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.campaign.data, Classes.named(self.classes), self.items.encoded[1])

    def results(self, detection: Detection) -> Results:
        """The project as an audit, so that the same views serve both."""
        seed = self.setup.seed
        if (edits := self.campaign.edits) is not None:
            return SetResults.of(edits, self.items.sources, self.encoding, Path(), seed, [])
        detection = set_apart(self.campaign.data, detection)
        findings = conclude(self.campaign.data, detection, seed)
        return Results(
            self.items.sources, self.encoding, Path(), "jury", seed, detection, findings, []
        )

    @cached_property
    def audit(self) -> Results | None:
        """None while the jury has too little to go on."""
        verdict = self.campaign.verdict
        return None if verdict is None else self.results(verdict)


def _dissents(answers: pd.DataFrame) -> Mask:
    """Untrusted answers that no class fits, about items to which someone else gave one."""
    said = answers[~answers["trusted"]]
    none = said[said["label"] == ""].reset_index(names="row")
    pairs = none.merge(said[said["label"] != ""], on="id", suffixes=("", "_other"))
    others = (pairs["annotator"] != pairs["annotator_other"]) | (pairs["annotator"] == "")
    return answers.index.isin(pairs["row"][others])


def typed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.astype({name: kind for name, kind in _TYPES.items() if name in rows})
