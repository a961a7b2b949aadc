"""A delivery: new items with one label each, which are judged by a fit to the old ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask, compact, dense
from labelkin.data import deliveries
from labelkin.data.copies import find_copies
from labelkin.data.dataset import Dataset
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.reviews import Reviews
from labelkin.detect.detection import Detection
from labelkin.detect.jury import delivery
from labelkin.detect.jury.crossfit import class_shares
from labelkin.detect.jury.model import Model
from labelkin.errors import InputError
from labelkin.findings import drift
from labelkin.findings.issues import Issue, Issues
from labelkin.findings.ranking import conclude
from labelkin.findings.reasons import explain
from labelkin.findings.tallies import Phrases, Tally
from labelkin.tasks import spot_checks
from labelkin.tasks.cases import Cases
from labelkin.tasks.results import Results
from labelkin.tasks.single_label import LabelResults
from labelkin.tasks.task import Options, Task, check_label_column
from labelkin.witnesses import panel
from labelkin.witnesses.inductive import Items, kin_of
from labelkin.witnesses.witness import NARROW
from labelkin.wording import count, did_you_mean, near_spelling, quote

NAMED_CLASSES = 5  # new classes that get a note each


def read_like(old: Dataset, new: Any, y: Any = None, **describe: Any) -> Dataset:
    """Read new items with the roles of the old ones' columns, unless `describe` gives others."""
    # Whether a new label can be trusted is what a check is to find out.
    options = {name: one for name, one in old.options.items() if name != "trusted"}
    if y is not None or not isinstance(options["label"], str | list | tuple):
        del options["label"]  # it was an array of the old labels
    return Dataset(new, y, **options | describe)


class Reference:
    """Audited items, with the model that judges deliveries by them."""

    def __init__(self, task: Task, results: Results) -> None:
        task.data.require_single_labels("A check of new items")
        if isinstance(task, Delivery):
            raise InputError("Check each delivery against the audit of the old items.")
        self.data, self.options, self.ids = task.data, task.options, results.ids
        self.arrays, settings = task.arrays, task.options.settings
        holdout = panel.hold_out(self.arrays, settings.seed)
        self.leaks = results.detection.left_out
        data = self.arrays.without(self.leaks)
        prior = class_shares(data.labels.standing, len(data.classes))
        posterior = dense(results.truth) if len(prior) <= NARROW else compact(results.truth)
        items = Items.of(data, kin_of(data, prior), settings.classifier)
        self.model = Model.fit(items, holdout, posterior, settings.classifier)

    def check(
        self, new: Any, y: Any, target: float | None, **describe: Any
    ) -> tuple[Results, Task]:
        """Judge a `Dataset`, or whatever one is made from, as `Audit.check` describes."""
        if target is not None and not 0 <= target < 1:
            raise InputError(
                f"--target is a share from 0 to below 1, such as 0.05, not {target:g}."
            )
        if isinstance(new, Dataset) and (y is not None or describe):
            raise InputError("Describe the data in Dataset(...), or give check the table itself.")
        data = new if isinstance(new, Dataset) else read_like(self.data, new, y, **describe)
        task = Delivery(
            data, Options(self.options.settings, precision=self.options.precision), self
        )
        task.check_labels()
        results = task.judge()
        files = [table for table in data.sources.reviews if isinstance(table, Reviews)]
        sample = spot_checks.of_files(results.units, files, task.notes) if files else None
        return replace(results, sample=sample, target=target), task


class Delivery(Task):
    """The task of checking new items against a `Reference`."""

    title = "a delivery"

    def __init__(self, data: Dataset, options: Options, reference: Reference) -> None:
        super().__init__(data, options)
        self.reference = reference
        # What is written about a delivery tells of the old items too, and must not replace them.
        data.paths = list(dict.fromkeys([*data.paths, *reference.data.paths]))
        data.require_single_labels("A check of new items")
        check_label_column(data.sources)
        deliveries.check_alike(reference.data.sources, data.sources)
        data.sources = deliveries.named_like(reference.data.encoding, data.sources)
        self.encoding = deliveries.encode_like(reference.data.encoding, data.sources, self.notes)

    @property
    def arrays(self) -> Encoded:
        return self.encoding.arrays

    @cached_property
    def both(self) -> Encoded:
        """The new items and then the old ones."""
        old = self.reference.data.sources, self.reference.arrays
        return deliveries.joined(*old, self.data.sources, self.arrays, self.notes)

    def check_labels(self) -> None:
        if (self.arrays.labels.given == NONE).all():
            name = self.data.sources.items.name
            raise InputError(f"{name} has no labels to check: the label column is empty.")

    def judge(self) -> Results:
        data, reference, seed = self.data, self.reference, self.options.settings.seed
        model, rows = reference.model, np.arange(len(data))
        kin = kin_of(replace(self.both, content=()).without(reference.leaks), model.prior)
        own = reference.data.originals
        originals = replace(own, items=data.sources.items, features=data.sources.features)
        arrays = replace(self.arrays, originals=originals).without(reference.leaks)
        kin = {key: counts[rows] for key, counts in kin.items()}
        items = Items.of(arrays, kin, self.options.settings.classifier)
        detection = delivery.detect(model, items, self.unknown, seed)
        findings = conclude(self.arrays, detection, seed, self.options.top, self.options.precision)
        within = replace(self.both, content=(), columns=None, texts=()).subset(rows)
        arrays = replace(self.arrays, relations=within.relations, attributes=within.attributes)
        origin = data.sources, replace(self.encoding, arrays=arrays), data.folder, "jury", seed
        results = DeliveryResults(*origin, detection, findings, self.notes, task=self)
        for note in (*data.notes, *results.warnings()):
            self.notes.add(note)
        return results

    @cached_property
    def unknown(self) -> Mask:
        """The items of a new class. A slip in the spelling of an old class is a wrong label."""
        known, classes = self.reference.arrays.classes, self.arrays.classes
        sizes = np.bincount(self.arrays.labels.given + 1, minlength=len(classes) + 1)[1:]
        new = [
            code
            for code in range(len(known), len(classes))
            if sizes[code] > 2 or near_spelling(classes[code], known) is None
        ]
        return np.isin(self.arrays.labels.given, new)

    def issues(self, detection: Detection) -> Issues:
        return self.copies

    @cached_property
    def copies(self) -> Issues:
        """The new items' copies of old ones, which follow the new ones in `other`."""
        both, size = self.both, len(self.arrays)
        copies, items = find_copies(both, self.options.settings.seed), np.arange(len(both))
        labels, is_new = both.labels.standing, items < size
        found = {
            "conflict": copies.closest(
                is_new & (labels != NONE), ~is_new & (labels != NONE), labels
            ),
            "duplicate": copies.closest(is_new, ~is_new, items),
        }
        issues = {name: Issue(*one) for name, one in found.items()}
        return Issues(issues, np.zeros(size, bool), np.empty((0, 3), int), copies.coarse)


@dataclass(frozen=True)
class DeliveryResults(LabelResults):
    """The results of a check. Reasons count the old items together with the new."""

    task: Delivery = field(kw_only=True)

    @cached_property
    def cases(self) -> Cases:
        return _Cases(self)

    def reasons(self, items: Ints) -> Phrases:
        flagged, reasons = self.findings.flagged[items], np.full(len(items), "", object)
        suspects, both = items[flagged], self.task.both
        silent = np.full(len(both) - len(self.data), NONE)
        opinions = {name: np.append(said, silent) for name, said in self.data.opinions.items()}
        both = replace(both, votes=self.data.votes, opinions=opinions)
        suggested = self.findings.suggested[suspects]
        reasons[flagged] = explain(both, self.detection, suspects, suggested, lambda: self.joint)
        return reasons

    def ids_of(self, items: Ints) -> pd.Series:
        """Blank for NONE. The old items follow the new ones."""
        if (items < len(self.data)).all():
            return super().ids_of(items)
        ids: pd.Series = pd.concat([self.ids, self.task.reference.ids])
        return ids.take(items).reset_index(drop=True).where(items != NONE, "")

    @cached_property
    def drift(self) -> drift.Drift | None:
        guess = self.detection.candidates[:, 0].astype(int)
        return drift.measure(self.task.both.without(self.task.reference.leaks), guess, self.seed)

    @cached_property
    def new_classes(self) -> dict[str, int]:
        """The labels that no old item has, the commonest first, with their numbers of items."""
        given = self.data.labels.given
        new = self.names(given[given >= len(self.task.reference.arrays.classes)]).value_counts()
        return {str(name): size for name, size in new.to_dict().items()}

    @property
    def delivery(self) -> dict[str, Any]:
        found, both = self.task.copies.found, self.task.both
        size = len(self.data)
        links = (side[:size, size:].nnz for one in both.relations for side in one.sides())
        return {
            "new_classes": [{"label": name, "items": n} for name, n in self.new_classes.items()],
            "copies": len(found["duplicate"].item),
            "conflicts": len(found["conflict"].item),
            "links_to_old": sum(links),
            "drift": self.drift and asdict(self.drift),
        }

    def warnings(self) -> Iterator[str]:
        """Notes on new classes, copies of old items, and drift."""
        known, classes = self.task.reference.arrays.classes, self.data.classes
        unjudged = set(self.data.labels.given[self.task.unknown])
        for name, size in list(self.new_classes.items())[:NAMED_CLASSES]:
            fate = "cannot be judged" if classes.index(name) in unjudged else "counts as wrong"
            yield (
                f"No old item has the label {quote(name)}, so on {count(size, 'item')} it {fate}."
                + did_you_mean(name, known)
            )
        if len(self.new_classes) > NAMED_CLASSES:
            yield f"In all, {len(self.new_classes):,} labels are new."
        found = self.task.copies.found
        if len((copies := found["duplicate"]).item):
            new, old = self.ids_of(np.array([copies.item[0], copies.other[0]]))
            yield (
                f"Copies of old items: {len(copies.item):,}, such as {quote(new)} of {quote(old)}. "
                f"With another label than the old item's: {len(found['conflict'].item):,}."
            )
        if self.drift is not None and self.drift.drifted:
            yield (
                f"The content has drifted, most of all in {self.drift.most}: a model can tell new "
                f"items from old ones (AUC {self.drift.auc:.2f}). Right labels may then look "
                "wrong, so rely on spot checks for the error rate."
            )


class _Cases(Cases):
    def tallies(self, items: Ints) -> list[Tally]:
        """A page lists only the delivery's items, and the counts are of old ones too."""
        return []
