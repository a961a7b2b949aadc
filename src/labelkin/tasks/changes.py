"""The labels on which two versions differ, with the evidence and the verdicts on each.

Where the versions agree, both are right or both are wrong. So the relabelled items alone decide
which version has more right labels, and spot checks are drawn from those alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask, shares
from labelkin.data import keys, reviews
from labelkin.data.classes import NO_CLASS_FITS, note_lone_classes
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Labels
from labelkin.data.ids import positions
from labelkin.detect import jury
from labelkin.detect.detection import Settings
from labelkin.errors import Notes
from labelkin.io.reading import TableLike
from labelkin.sampling import certificate, draws
from labelkin.tasks import spot_checks
from labelkin.tasks.versions import Versions, named_labels
from labelkin.wording import count


@dataclass(frozen=True)
class Weighing:
    """Each row's chance that its `old` label is the true class, and its `new` one; else NaN.

    `obstacle` says why there are no chances at all.
    """

    old: Floats
    new: Floats
    obstacle: str = ""


class Changes:
    """The relabelled items. Every array has a row for each row of `versions.data`.

    Spot checks are drawn and read as for an audit, by treating the changes as a data set in which
    only the relabelled rows have a label, which is the new one.
    """

    def __init__(self, versions: Versions, files: list[TableLike], settings: Settings) -> None:
        data, self.settings, self.task = versions.data, settings, versions.data.task
        self.old, self.new = versions.old[: len(data)], versions.new[: len(data)]
        self.ids, self.notes = versions.ids[: len(data)], data.notes
        self.relabelled: Mask = (versions.kinds[: len(data)] == "relabelled").to_numpy(bool)
        self.trusted = self.corrected = np.zeros(len(data), bool)

        sources, labels = data.sources, pd.concat([versions.new, versions.old]).unique()
        known = self.task.choices(filter(None, labels))
        self.sources = self.task.with_reviews(sources, files, sources.roles.id, known, self.notes)
        claimed = reviews.corrected_rows(sources) & self.relabelled & ~self.labels.reviewed
        if claimed.any():
            self.notes.add(
                f"{sources.items.name} marks {count(int(claimed.sum()), 'change')} as reviewed. A "
                "version cannot vouch for itself: if you trust those reviews, give their sheets "
                "with --reviewed."
            )

    @cached_property
    def encoding(self) -> Encoding:
        """The evidence, with only the labels on which both versions agree.

        A column that repeats either version repeats those labels, and so is left out. Votes and
        opinions are left out too, since a version may have been made from them.
        """
        sources, roles = self.sources, self.sources.roles
        column, agreed = roles.label or "label", self.new.where(self.new == self.old, "")
        items = replace(sources.items, frame=sources.items.frame.assign(**{column: agreed.array}))
        ignore = [*roles.ignore, *roles.opinion, *filter(None, [roles.annotator])]
        roles = replace(roles, label=column, ignore=ignore, opinion=(), annotator=None)
        fair = replace(sources, items=items, roles=roles, votes=None, reviews=[])
        found, lone = Notes(silent=True), Notes(silent=True)
        encoding = self.task.encode(fair, found)
        # A class with few agreed labels need not be rare in either version.
        note_lone_classes(encoding.classes.names, encoding.arrays.labels.given, lone)
        for note in (note for note in found if note not in lone):
            self.notes.add(note)
        return encoding

    @cached_property
    def weighing(self) -> Weighing:
        """The chances of both labels, by a jury that learnt from neither, nor from any verdict."""
        unknown = np.full(len(self.ids), np.nan)
        if obstacle := self._obstacle():
            return Weighing(unknown, unknown, obstacle)
        detection = jury.detect(self.encoding.arrays, self.settings)
        for note in detection.notes:
            self.notes.add(note)
        if detection.weak or detection.chances is None:
            return Weighing(unknown, unknown, "it says too little about the classes")
        codes = [self.encoding.classes.codes(one) for one in (self.old, self.new)]
        # A class that no agreed label names was never learnt, and would always lose.
        judged = self.relabelled & (codes[0] != NONE) & (codes[1] != NONE)
        # The versions may agree far more often on one class than on another. That is no reason to
        # prefer it where they differ, so every class gets the same prior.
        agreed, candidates = self.encoding.arrays.labels.given, detection.candidates
        sizes = np.bincount(agreed[agreed != NONE], minlength=len(self.encoding.classes.names))
        chances = shares(detection.chances / (sizes + 1)[candidates])
        old, new = ((chances * (candidates == one[:, None])).sum(axis=1) for one in codes)
        return Weighing(np.where(judged, old, np.nan), np.where(judged, new, np.nan))

    def _obstacle(self) -> str:
        if not self.relabelled.any():
            return "no label was replaced"
        if not self.task.has_classifier:
            return "it is weighed only for one label an item"
        if not jury.has_labels(self.encoding.arrays):
            return "the versions agree on too few labels to learn from"
        return "" if jury.has_evidence(self.encoding.arrays) else "there is no content or context"

    @cached_property
    def verdicts(self) -> pd.Series:
        """What a reviewer said of each row; blank if nothing."""
        if not self.sources.reviews:
            return self.new.str[:0]
        names, labels = named_labels(self.task, self.sources, Notes(silent=True))
        said = names.take(labels.verified).reset_index(drop=True)
        return said.mask(labels.set_aside, NO_CLASS_FITS).where(labels.reviewed, "")

    def upheld(self, version: pd.Series) -> Mask:
        """The relabelled items whose verdict is their label in `version`."""
        return np.asarray(self.relabelled & (self.verdicts == version).to_numpy(bool))

    @cached_property
    def labels(self) -> Labels:
        """The changes as labels: the new label has the code 0, and any other verdict has 1."""
        reviewed = self.relabelled & (self.verdicts != "").to_numpy(bool)
        verified = np.where(reviewed, 1 - self.upheld(self.new), NONE)
        labels = Labels.unreviewed(np.where(self.relabelled, 0, NONE))
        return replace(labels, verified=verified, reviewed=reviewed)

    @cached_property
    def label_text(self) -> pd.Series:
        """Both labels in alphabetical order, so that a sheet's key does not say which is new."""
        pairs = self.old + "\t" + self.new, self.new + "\t" + self.old
        return pairs[0].where(self.old < self.new, pairs[1]).where(self.relabelled, "")

    @cached_property
    def identities(self) -> keys.Identities:
        return reviews.identities(self.sources)

    @cached_property
    def fingerprint(self) -> str:
        return self.identities.fingerprint(self.label_text)

    def find(self, ids: pd.Series) -> Ints:
        return positions(ids, self.ids)

    @cached_property
    def sample(self) -> draws.Sample:
        """The reviews. Only those on a sheet of these very changes count as spot checks.

        The new version may have been made from any other verdicts, which would then all favour it.
        """
        files = []
        for file in self.sources.reviews:
            assert isinstance(file, reviews.Reviews)
            rows = file.rows
            own = rows["labels"] == self.fingerprint[: keys.LABEL_DIGITS]
            if (rows["random"] & ~own).any():
                self.notes.add(
                    f"{file.name} was not drawn from these changes. Its verdicts count for their "
                    "own items, and say nothing of the others."
                )
            files.append(replace(file, rows=rows.assign(random=rows["random"] & own)))
        if not files:
            return spot_checks.of_labels(self.labels)
        return spot_checks.of_files(self, files, self.notes)

    @cached_property
    def lead(self) -> certificate.Lead:
        """How many more right labels the new version has than the old."""
        if not self.relabelled.any():
            return certificate.Lead(0, 0, 0)
        return certificate.lead(self.sample, self.upheld(self.new), self.upheld(self.old))

    def next_sheet(self, number: int) -> tuple[Ints, pd.DataFrame]:
        """Draw `number` changes, and give their rows and `id, either, or, verdict` with the keys.

        A coin decides which label comes first. Spot checks that were passed over are asked again.
        """
        sample, opened = self.sample, np.packbits(self.sample.open).tobytes().hex()
        salt = keys.digest([str(self.settings.seed), self.fingerprint, opened])
        rng = np.random.default_rng(int(salt, 16))
        draw = draws.draw(sample, number, rng)
        again = np.setdiff1d(sample.passed_over, [draws.LOST, *draw.items])
        rows = np.append(again, draw.items)
        places = len(again) + np.arange(len(draw.items))
        drawn = spot_checks.as_keys(draw, int(sample.open.sum()), places)
        pairs = np.sort(np.column_stack([self.old.take(rows), self.new.take(rows)]), axis=1)
        pairs = rng.permuted(pairs, axis=1)
        columns = {"id": self.ids.take(rows).array, "either": pairs[:, 0], "or": pairs[:, 1]}
        key = keys.write(self.identities, rows, self.fingerprint, draw.round, drawn)
        return rows, pd.DataFrame(columns | {"verdict": "", keys.COLUMN: key})
