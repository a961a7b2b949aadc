"""A project at one moment, derived from the events that are in force."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign import spot_checks
from labelkin.campaign.campaign import Answers, Campaign
from labelkin.campaign.spot_checks import Round, Series
from labelkin.campaign.store import DamagedError, Store, cache
from labelkin.campaign.store.batches import Items, Setup
from labelkin.data.classes import Classes
from labelkin.data.encode import Encoding, encode_opinions
from labelkin.data.encoded import NONE, UNNAMED
from labelkin.data.features import encode_probs
from labelkin.data.ids import positions
from labelkin.detect import jury
from labelkin.detect.detection import FEWEST_LABELS, Detection
from labelkin.errors import Notes
from labelkin.io import cells
from labelkin.sampling.draws import Sample
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Options, Task

# Of the answers that agree in these columns only the last counts: it corrects the others.
OCCASION = ["id", "annotator", "round", "trusted"]
_TYPES: dict[str, Any] = (
    dict.fromkeys(["id", "label", "annotator", "fate"], cells.TEXT)
    | dict.fromkeys(["answer", "event", "round"], int)
    | dict.fromkeys(["trusted", "model"], bool)
    | dict.fromkeys(["score", "weight"], float)
)


@dataclass(frozen=True)
class State:
    """The project at `path`, with everything up to the event numbered `event`.

    Attributes:
        answers: The rows of the store's table of that name that are in force, oldest first.
        asks: The same for the items that were asked.
        details: The details of the events in force, by event, except for answers in a browser.
        declared: Classes that were named ahead of any answer.
        rounds: The rounds of reviews, by event.
        series: What the latest spot checks were drawn from.
        classifier: The user's own classifier, if any.
        cached: The jury's last fit, as `store/cache.py` keeps it.
    """

    path: Path
    event: int
    last_round: int
    items: Items
    answers: pd.DataFrame
    asks: pd.DataFrame
    details: dict[int, dict[str, Any]]
    declared: list[str]
    rounds: dict[int, Round]
    series: Series | None
    classifier: Any
    cached: dict[str, bytes]

    @classmethod
    def load(
        cls,
        store: Store,
        classifier: Any,
        earlier: "State | None" = None,
        items: Items | None = None,
    ) -> "State":
        """Read a project. Writers wait meanwhile, so only what is new since `earlier` is read."""
        live = [event for (event,) in store.rows("SELECT event FROM live")]
        details = store.details("init", "add", "target", "ask", "answer")
        with store.decoding("reviews"):
            rounds = {event: Round(**one) for event, one in store.details("draw").items()}

        def rows(table: str, known: pd.DataFrame | None) -> pd.DataFrame:
            since = 0 if earlier is None else earlier.event + 1
            if known is not None and "weight" in known:  # these may have been screened since
                since = int(known["event"][known["weight"].isna()].to_numpy().min(initial=since))
            query = f"SELECT * FROM {table} WHERE event >= ? ORDER BY event, rowid"
            with store.decoding("answers"):
                found = typed(store.table(query, since))
            if known is not None:
                found = pd.concat([known[known["event"] < since], found])
            return found[found["event"].isin(live)].reset_index(drop=True)

        state = cls(
            store.path,
            store.last_event(),
            store.last_round(),
            items or Items.load(store, earlier.items if earlier else None),
            rows("answers", earlier.answers if earlier else None),
            rows("asks", earlier.asks if earlier else None),
            details,
            [name for detail in details.values() for name in detail.get("classes", [])],
            rounds,
            Series.load(store, earlier.series if earlier else None),
            classifier,
            cache.read(store, earlier.cached if earlier else {}),
        )
        if earlier is None and items is None:
            named = pd.concat([state.answers["id"], state.asks["id"]])
            if (state.places(named) == NONE).any():
                raise DamagedError(store.path, "it has answers about items that it does not hold")
        return state

    def cache_fit(self, store: Store, event: int) -> None:
        cache.write(store, event, Items.live_events(store), self.campaign)

    def with_answers(self, rows: pd.DataFrame, declared: list[str]) -> "State":
        """The state after answers that are not stored yet. Those have the number 0."""
        rows = typed(rows.assign(answer=0, event=0, score=np.nan, weight=np.nan, fate=None))
        answers = pd.concat([self.answers, rows], ignore_index=True) if len(self.answers) else rows
        return replace(
            self, answers=answers.reset_index(drop=True), declared=self.declared + declared
        )

    @property
    def setup(self) -> Setup:
        return self.items.setup

    @property
    def target(self) -> float | None:
        """The largest share of wrong labels that the project may end with, if one was set."""
        targets = [one["target"] for one in self.details.values() if one.get("target") is not None]
        return float(targets[-1]) if targets else None

    @property
    def task(self) -> Task:
        return self.setup.labels_task

    @property
    def ids(self) -> pd.Series:
        return self.items.sources.ids

    def places(self, ids: pd.Series) -> Ints:
        """The position of each id among the items; NONE for an unknown one."""
        return positions(ids, self.ids)

    @cached_property
    def classes(self) -> list[str]:
        """Every label that was declared or answered. With several labels an item, each is a set."""
        return list(filter(None, dict.fromkeys([*self.declared, *self.answers["label"].unique()])))

    @cached_property
    def choices(self) -> list[str]:
        """The classes from which a person makes a label."""
        return list(dict.fromkeys([*self.declared, *self.task.choices(self.classes)]))

    @cached_property
    def annotators(self) -> dict[str, bool]:
        """Everyone who has answered, and whether they are a model."""
        first = self.answers.drop_duplicates("annotator")
        return dict(zip(first["annotator"], first["model"].tolist(), strict=True))

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The answers that count, which leaves out those that their annotator has corrected.

        A person corrects an answer by giving another in the same round. A model asked twice would
        only repeat itself, so its last answer counts alone. Votes that came without a name with
        their items all count.
        """
        answers = self.answers
        nameless = (answers["annotator"] == UNNAMED).to_numpy(bool)
        occasions = answers[OCCASION].assign(round=answers["round"].mask(answers["model"], NONE))
        return answers[~occasions.duplicated(keep="last").to_numpy() | nameless]

    @cached_property
    def label_answers(self) -> pd.DataFrame:
        """The answers that agree with their item's label, with that item's position."""
        rows = self.counted.assign(item=self.campaign.answers.item)
        standing = self.campaign.data.labels.standing[rows["item"]]
        agree: Mask = (self.campaign.answers.label == standing) & (standing != NONE)
        return rows[agree]

    @cached_property
    def model_labelled(self) -> Mask:
        """The items whose label was given by a model, and by no person."""
        by_people = self.label_answers["item"][~self.label_answers["model"]]
        labelled = self.campaign.data.labels.standing != NONE
        return np.asarray(labelled & (np.bincount(by_people, minlength=len(labelled)) == 0))

    @cached_property
    def waiting(self) -> pd.DataFrame:
        """What was asked and has had no answer since, in that round or a later one."""
        answered = self.asks["id"].map(self.answers.groupby("id")["round"].max())
        waiting = self.asks[~(answered.astype(float) >= self.asks["round"])]
        return waiting.drop_duplicates("id", keep="last")

    @cached_property
    def free(self) -> Mask:
        """The items that await no answer."""
        free = np.ones(len(self.ids), bool)
        free[self.places(self.waiting["id"])] = False
        return free

    @cached_property
    def campaign(self) -> Campaign:
        """The same state as arrays."""
        rows, sources, classes = self.counted, self.items.sources, Classes.named(self.classes)
        drawn = [id for one in self.rounds.values() for id in one.spot_checks]
        who, people = pd.factorize(shown_names(rows), sort=True)
        answers = Answers(
            self.places(rows["id"]),
            classes.codes(rows["label"]),
            who,
            rows["trusted"].to_numpy(),
            (rows["trusted"] & rows["id"].isin(drawn)).to_numpy(),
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
        policy, settings = self.setup.full_policy(), self.setup.settings(self.classifier)
        cached = partial(cache.look_up, self.cached, self.items.events)
        fixed = self._fixed_labels(classes)
        return Campaign(evidence, answers, policy, settings, list(people), self.task, fixed, cached)

    def _fixed_labels(self, classes: Classes) -> Ints | None:
        """The labels that spot checks were drawn from, where no later answer has reopened them.

        A refit must not exchange these for other answers, or the draws would speak for labels that
        the project no longer has. A reviewed item keeps the label that its verdict judged.
        """
        if self.series is None:
            return None
        answers, labels = self.answers, self.series.labels
        later = answers["event"] > self.rounds[self.series.event].after
        reopened = answers["id"][(later | (answers["event"] == 0)) & ~answers["trusted"]]
        reopened = reopened[~reopened.isin(answers["id"][answers["trusted"]])]
        labels = labels[~labels["id"].isin(reopened)]
        fixed = np.full(len(self.ids) + 1, NONE)  # items that are gone land in the spare place
        fixed[self.places(labels["id"])] = classes.codes(labels["label"])
        return fixed[:-1]

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.campaign.data, Classes.named(self.classes), self.items.encoded[1])

    def results(self, detection: Detection) -> Results:
        """A policy's or the jury's `detection` as an audit's results, for the same views."""
        found = self.campaign.fit_so_far or Judgement(detection, self.classes)
        found = replace(found, detection=detection)
        options = Options(self.setup.settings(None))
        results = self.task.results(found, self.items.sources, self.encoding, options)
        return replace(
            results, sample=self.sample, target=self.target, notes=Notes(detection.notes)
        )

    @cached_property
    def sample(self) -> Sample:
        """The labels, the verdicts on them, and the spot checks that still speak for them."""
        data, found = self.campaign.data, None
        if self.series is not None:
            rounds = [one for event, one in self.rounds.items() if event >= self.series.event]
            verdicts = self.answers[self.answers["trusted"]]
            from_file = verdicts["event"].isin([0, *self.details])
            dealt = verdicts["id"][~from_file | verdicts["id"].isin(self.on_sheets["id"])]
            drawing = [one for one in rounds if one.spot_checks]
            mask = self.ids.isin(dealt).to_numpy(bool)
            found = spot_checks.with_draws(data, self.ids, self.series, drawing, mask)
        return found or spot_checks.without_draws(data.labels)

    @cached_property
    def on_sheets(self) -> pd.DataFrame:
        """The `asks` that went out on review sheets."""
        sheets = [event for event, detail in self.details.items() if detail.get("review")]
        return self.asks[self.asks["event"].isin(sheets)]

    @cached_property
    def under_review(self) -> Mask:
        """The items that are out on a review sheet, and have no verdict yet."""
        sent = self.ids.isin(self.on_sheets["id"]).to_numpy(bool)
        return np.asarray(sent & self.campaign.data.labels.unverified)

    @cached_property
    def audit(self) -> Results | None:
        """The jury's results; None while it has too little to go on."""
        detection = self.campaign.detection
        return None if detection is None else self.results(detection)

    @property
    def why_unjudged(self) -> str:
        """What the jury lacks, when it cannot judge the labels."""
        if jury.has_evidence(self.campaign.data):
            return f"The labels cannot be judged yet: that takes {FEWEST_LABELS} in two classes."
        if self.setup.roles.image:
            return (
                "The labels cannot be judged: pictures alone are no evidence. Start the project "
                "with --embed to judge the labels by the pictures."
            )
        return "The labels cannot be judged: the items have no content, links or attributes."

    @cached_property
    def doubted(self) -> Mask:
        """The labels that the jury flags and that nobody has reviewed."""
        if self.audit is None:
            return np.zeros(len(self.ids), bool)
        return self.audit.findings.flagged & self.campaign.data.labels.unverified


def shown_names(answers: pd.DataFrame) -> pd.Series:
    """Each answer's annotator as users see them, so that a model is never taken for a person."""
    names = answers["annotator"].replace("", UNNAMED)
    return names.mask(answers["model"], names + " (model-labelled)")


def typed(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows from the store, with each column in its proper type."""
    return rows.astype({name: kind for name, kind in _TYPES.items() if name in rows})
