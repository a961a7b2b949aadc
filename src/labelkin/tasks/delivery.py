"""Judge a delivery of new labels by old items that have been audited.

Where the jury judges the labels as they are, one model is fitted to the old items, and scores every
delivery. A task that has its own `judge` is given the delivery together with the old items, whose
labels then count as trusted. In both ways the old items teach the witnesses, while the rate and the
kinds of noise are fitted on the delivery alone.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from labelkin.arrays import Ints, Mask, compact, dense, side_by_side
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.detection import Detection
from labelkin.detect.jury import delivery
from labelkin.detect.jury.crossfit import class_shares
from labelkin.detect.jury.model import Model
from labelkin.errors import InputError, Notes
from labelkin.findings.issues import Issue, Issues
from labelkin.tasks.dataset import Dataset
from labelkin.tasks.results import OldItems, Results
from labelkin.tasks.task import Judgement, Options, check_label_column
from labelkin.witnesses import panel
from labelkin.witnesses.kernel import kernel_ridge
from labelkin.witnesses.panel import kin_of
from labelkin.witnesses.witness import NARROW, Holdout, Items, Query, Targets
from labelkin.wording import count, did_you_mean, near_spelling, quote

NAMED_CLASSES = 5  # new classes that get a note each
DRIFT_ITEMS, FEWEST_DRIFT_ITEMS = 400, 20  # the most and the fewest on each side of the test
PLAIN = 0.65  # the area under the ROC curve from which a difference is large enough to matter
UNLUCKY = 1e-4  # small, since scores that leave one item out are not quite independent


def read_like(old: Dataset, new: Any, y: Any = None, **describe: Any) -> Dataset:
    """Read new items with the roles of the old ones' columns, unless `describe` gives others."""
    # Whether a new label can be trusted is what a check is to find out.
    options = {name: one for name, one in old.options.items() if name != "trusted"}
    if y is not None or not isinstance(options["label"], str | list | tuple):
        del options["label"]  # it was an array of the old labels
    reviewed = describe.pop("reviewed", None)
    options["task"] = old.task.name
    data = Dataset(new, y, **options | describe)
    if reviewed is not None:  # a verdict may name a class that only the old items have
        classes = old.task.read_labels(old.sources, Notes(silent=True))[0]
        data.add_reviews(reviewed, old.task.choices(classes.names))
    return data


class Reference:
    """Audited items, which deliveries are judged by."""

    def __init__(self, data: Dataset, options: Options, results: Results) -> None:
        self.data, self.options, self.results = data, options, results
        self.left_out = results.detection.left_out

    @cached_property
    def model(self) -> Model:
        """A model of the true classes, which learns from the audit's posterior."""
        arrays, truth, settings = self.results.data, self.results.truth, self.options.settings
        holdout, data = panel.hold_out(arrays, settings.seed), arrays.without(self.left_out)
        prior = class_shares(data.labels.standing, len(data.classes))
        posterior = dense(truth) if len(prior) <= NARROW else compact(truth)
        items = Items.of(data, kin_of(data, prior), settings.classifier)
        return Model.fit(items, holdout, posterior, settings.classifier)

    @cached_property
    def repaired(self) -> Ints:
        """The old labels after the reviews and the audit's own repairs."""
        return self.results.units.cleaned_codes(apply_suggestions=True)


class Delivery:
    """New items beside the old ones of a `Reference`.

    Attributes:
        encoding: The new items, in the classes and terms of the old ones.
        both: The new items and then the old ones.
    """

    def __init__(self, data: Dataset, reference: Reference) -> None:
        self.data, self.reference, self.task = data, reference, reference.data.task
        self.settings, old = reference.options.settings, reference.results
        name = data.sources.items.name
        if data.task is not self.task:
            raise InputError(f"{name} has {data.task.title}, and the old items {self.task.title}.")
        check_label_column(data.sources)
        # What is written about a delivery tells of the old items too, and must not replace them.
        data.paths = list(dict.fromkeys([*data.paths, *reference.data.paths]))
        found = self.task.encode_delivery(data.sources, old.sources, old.encoding, data.notes)
        data.sources, self.encoding, self.both = found.sources, found.encoding, found.both
        if (self.encoding.arrays.labels.given == NONE).all():
            raise InputError(f"{name} has no labels to check: the label column is empty.")

    def judge(self) -> Results:
        """The results for the new items alone."""
        found = self._together() if self.task.has_own_judge else self._by_the_model()
        data, options = self.data, replace(self.reference.options, top=None)
        results = self.task.results(found, data.sources, self.encoding, options)
        old = OldItems(self.both, self.reference.results.ids, self._differences(found.detection))
        results = replace(results, old=old, folder=data.folder, notes=Notes(data.notes))
        for note in self._warnings(results, old.differences):
            results.notes.add(note)
        return results

    def _by_the_model(self) -> Judgement:
        reference, sources, arrays = self.reference, self.data.sources, self.encoding.arrays
        context = replace(self.both, content=()).without(reference.left_out)
        kin = kin_of(context, reference.model.prior)
        kin = {key: counts[: len(arrays)] for key, counts in kin.items()}
        if (own := reference.results.data.originals) is not None:
            own = replace(own, items=sources.items, features=sources.features)
        arrays = replace(arrays, originals=own, relations=(), attributes=())
        items = Items.of(arrays.without(reference.left_out), kin, self.settings.classifier)
        detection = delivery.detect(reference.model, items, self._unknown, self.settings.seed)
        return Judgement(detection, arrays.classes)

    def _together(self) -> Judgement:
        new, old = self.encoding.arrays.labels, self.reference.results
        names = old.names(self.reference.repaired).where(old.data.labels.standing != NONE, "")
        codes = self.encoding.classes.codes(names)
        pairs = zip(
            vars(new).values(), vars(Labels.unreviewed(codes, codes != NONE)).values(), strict=True
        )
        both = replace(self.both, labels=Labels(*map(np.concatenate, pairs)))
        found = self.task.judge(both, self.settings)
        detection = found.detection.subset(np.arange(len(new.given)))
        # The old items say nothing of a class that they lack, so it would always look wrong.
        judged = ~self._unknown
        score, flagged = detection.score * judged, detection.flagged & judged
        return replace(found, detection=replace(detection, score=score, flagged=flagged))

    @cached_property
    def _known(self) -> list[str]:
        return self.task.choices(self.reference.results.data.classes)

    @cached_property
    def _new_classes(self) -> dict[str, int]:
        """The classes that no old item has, the commonest first, with their numbers of items."""
        data, known, sizes = self.encoding.arrays, set(self._known), Counter[str]()
        counts = np.bincount(data.labels.given + 1, minlength=len(data.classes) + 1)[1:]
        for label, size in zip(data.classes, counts.tolist(), strict=True):
            sizes.update({name: size for name in self.task.choices([label]) if name not in known})
        return dict((+sizes).most_common())

    @cached_property
    def _unjudged(self) -> set[str]:
        """The new classes, but for rare slips in the spelling of old ones, which are wrong."""
        return {
            name
            for name, size in self._new_classes.items()
            if size > 2 or near_spelling(name, self._known) is None
        }

    @property
    def _unknown(self) -> Mask:
        """The items whose label names a class that cannot be judged."""
        data = self.encoding.arrays
        new = [not self._unjudged.isdisjoint(self.task.choices([one])) for one in data.classes]
        return np.array([*new, False])[data.labels.given]

    @cached_property
    def copies(self) -> Issues:
        """The new items' copies of old ones, which are numbered after the new ones in `other`."""
        self.task.require(self.task.is_tabular, "The search for issues")
        both, size = self.both, len(self.encoding.arrays)
        copies, items = find_copies(both, self.settings.seed), np.arange(len(both))
        labels, is_new = both.labels.standing, items < size
        found = {
            "conflict": copies.closest(
                is_new & (labels != NONE), ~is_new & (labels != NONE), labels
            ),
            "duplicate": copies.closest(is_new, ~is_new, items),
        }
        issues = {name: Issue(*one) for name, one in found.items()}
        return Issues(issues, np.zeros(size, bool), np.empty((0, 3), int), copies.coarse)

    def _differences(self, detection: Detection) -> dict[str, Any]:
        """The summary's keys on how the new items differ from the old ones."""
        both, size = self.both.without(self.reference.left_out), len(self.encoding.arrays)
        found = self.copies.found if self.task.is_tabular else None
        links = (side[:size, size:].nnz for one in both.relations for side in one.sides())
        moved = measure_drift(both, detection.candidates[:, 0].astype(int), self.settings.seed)
        return {
            "new_classes": [{"label": name, "items": n} for name, n in self._new_classes.items()],
            "copies": found and len(found["duplicate"].item),
            "conflicts": found and len(found["conflict"].item),
            "links_to_old": sum(links),
            "drift": moved and asdict(moved),
        }

    def _warnings(self, results: Results, differences: dict[str, Any]) -> Iterator[str]:
        """Notes on new classes, copies of old items, and drift."""
        for name, size in list(self._new_classes.items())[:NAMED_CLASSES]:
            fate = "cannot be judged" if name in self._unjudged else "counts as wrong"
            yield (
                f"No old item has the label {quote(name)}, so on {count(size, 'item')} it {fate}."
                + did_you_mean(name, self._known)
            )
        if len(self._new_classes) > NAMED_CLASSES:
            yield f"In all, {len(self._new_classes):,} labels are new."
        if differences["copies"]:
            copies = self.copies.found["duplicate"]
            new, old = results.ids_of(np.array([copies.item[0], copies.other[0]]))
            yield (
                f"Copies of old items: {len(copies.item):,}, such as {quote(new)} of {quote(old)}. "
                f"With another label than the old item's: {differences['conflicts']:,}."
            )
        if (moved := differences["drift"]) and moved["drifted"]:
            yield (
                f"The content has drifted, most of all in {moved['most']}: a model can tell new "
                f"items from old ones (AUC {moved['auc']:.2f}). Right labels may then look wrong, "
                "so rely on spot checks for the error rate."
            )


@dataclass(frozen=True)
class Drift:
    """Whether a delivery's content differs from that of the old items.

    Attributes:
        auc: The chance that a new item looks newer than an old one: 0.5 if they are alike.
        drifted: Whether that is both large and beyond luck.
        most: The column, or kind of content, whose mean has moved most.
    """

    auc: float
    drifted: bool
    most: str


def measure_drift(both: Encoded, guess: Ints, seed: int) -> Drift | None:
    """Test whether new items differ in content from old ones. None if there are too few to say.

    This is a classifier two-sample test. A kernel regression tries to tell new items from old ones,
    and is scored on each item without having seen it. The old items are drawn in the delivery's own
    mix of classes, since more of one class is no drift.

    `both` holds the new items first, and `guess` is the likeliest class of each of those.
    """
    rng, labels = np.random.default_rng(seed), both.labels.standing[len(guess) :]
    wanted = np.bincount(guess, minlength=len(both.classes))
    mix = wanted / np.maximum(np.bincount(labels[labels != NONE], minlength=len(wanted)), 1)
    weights = np.where(labels == NONE, 0, mix[labels])
    size = min(DRIFT_ITEMS, int(np.count_nonzero(weights)) // 2)
    if min(len(guess), size) < FEWEST_DRIFT_ITEMS or not both.content:
        return None
    old = len(guess) + rng.choice(len(labels), size, replace=False, p=weights / weights.sum())
    rows = np.append(rng.permutation(len(guess))[:DRIFT_ITEMS], old)
    is_new, blocks = rows < len(guess), [block.matrix[rows] for block in both.content]

    everyone = Holdout(np.ones(len(rows), bool), np.arange(len(rows)), seed)
    prior = np.array([1 - is_new.mean(), is_new.mean()], np.float32)
    scorer = kernel_ridge(side_by_side(blocks), everyone).learn(
        Targets.of_labels(is_new.astype(int), prior)
    )
    scores = scorer(Query(slice(None)))[0][:, 1]
    test = mannwhitneyu(scores[is_new], scores[~is_new], alternative="greater")
    auc = float(test.statistic / (is_new.sum() * size))

    moved: dict[str, float] = {}
    for block, matrix in zip(both.content, blocks, strict=True):
        steps = dense(matrix[is_new].mean(axis=0) - matrix[~is_new].mean(axis=0)) ** 2
        if not block.tabular:
            moved[block.name] = float(steps.sum())
        for name, step in zip(block.origins if block.tabular else (), steps, strict=False):
            moved[f"the column {name!r}"] = moved.get(f"the column {name!r}", 0) + step
    return Drift(
        auc, bool(auc >= PLAIN and test.pvalue < UNLUCKY), max(moved, key=moved.__getitem__)
    )
