"""One class an item."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.copies import equal_content, find_copies
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import DETECTORS
from labelkin.detect.detection import Detection
from labelkin.errors import log
from labelkin.findings import confusions, gain
from labelkin.findings.issues import Issues, find_issues, without_suggestions
from labelkin.findings.overlaps import Overlaps, overlaps
from labelkin.findings.patterns import Pattern, find_patterns
from labelkin.findings.ranking import Findings, conclude
from labelkin.findings.reasons import explain
from labelkin.findings.tallies import Phrases
from labelkin.tasks.cases import Cases
from labelkin.tasks.results import Results
from labelkin.tasks.task import Task, check_label_column
from labelkin.tasks.units import Units
from labelkin.wording import count, quote


class SingleLabel(Task):
    """The jury judges these labels as they are, and so can the paper's methods."""

    title = "one label an item"
    methods = tuple(DETECTORS)
    finds_issues = True

    @cached_property
    def arrays(self) -> Encoded:
        check_label_column(self.data.sources)
        return replace(self.data.encoding.arrays, originals=self.data.originals)

    def judge(self) -> Results:
        data, options = self.data, self.options
        detection, findings = self.examine(self.arrays)
        issues = self.issues(detection) if options.issues else None
        if issues is not None:
            findings = without_suggestions(findings, issues.outliers)
        origin = data.sources, data.encoding, data.folder, options.method, options.settings.seed
        results = LabelResults(*origin, detection, findings, self.notes, issues=issues)
        for note in (*data.notes, *results.warnings()):
            self.notes.add(note)
        return results

    def examine(self, arrays: Encoded) -> tuple[Detection, Findings]:
        """Judge all the items, or a part of them, for which `top` shrinks in proportion."""
        options = self.options
        detection = DETECTORS[options.method](arrays, options.settings)
        top = options.top and round(options.top * len(arrays) / len(self.data))
        return detection, conclude(arrays, detection, options.settings.seed, top, options.precision)

    def issues(self, detection: Detection) -> Issues:
        log.info("Looking for copies and outliers")
        seed = self.options.settings.seed
        copies = find_copies(self.arrays, seed)
        return find_issues(self.arrays, copies, self.data.split, detection, seed)

    def gain(self, classifier: Any) -> gain.Comparison:
        trained = replace(self.options.settings, classifier=classifier)
        return gain.compare(self.arrays, self.data.split, self.examine, trained)


class LabelResults(Results):
    """The results of an audit of one class an item."""

    @cached_property
    def units(self) -> Units:
        return Units(self)

    @cached_property
    def cases(self) -> Cases:
        return Cases(self)

    def reasons(self, items: Ints) -> Phrases:
        flagged = self.findings.flagged[items]
        reasons = np.full(len(items), "", object)
        if self.issues is not None:
            strays = flagged & self.issues.outliers[items] & self.data.labels.unverified[items]
            reasons[strays], flagged = "it is far from the items of every class", flagged & ~strays
        suspects = items[flagged]
        suggested = self.findings.suggested[suspects]
        said = explain(self.data, self.detection, suspects, suggested, lambda: self.joint)
        rivals = self.rivals[suspects]
        opposed = (rivals != NONE) & self.data.labels.unverified[suspects]
        said[opposed] += (
            "; item "
            + self.ids.take(rivals[opposed]).to_numpy(object)
            + " has the same content and is labelled "
            + self.names(self.data.labels.standing[rivals[opposed]]).to_numpy(object)
        )
        reasons[flagged] = said
        return reasons

    @cached_property
    def rivals(self) -> Ints:
        """For each item, one with the same content and another label; else NONE."""
        if (self.equal == np.arange(len(self.data))).all():  # which saves the search
            return np.full(len(self.data), NONE)
        return find_copies(self.data, self.seed).rivals(self.data.labels.standing)

    @cached_property
    def equal(self) -> Ints:
        """For each item, the first with the same content."""
        return equal_content(self.data)

    @cached_property
    def patterns(self) -> list[Pattern]:
        return find_patterns(self.data, self.findings, self.equal)

    @cached_property
    def overlapping(self) -> Overlaps:
        alike = confusions.inseparable(self.data, self.detection, self.joint)
        return overlaps(self.data, self.detection, alike)

    def warnings(self) -> Iterator[str]:
        """Notes on copies with different labels, and on classes that nothing tells apart."""
        torn: Ints = np.flatnonzero(self.rivals != NONE)
        others, alike = self.rivals[torn], "the same"
        if self.issues is not None:  # so that the note counts what the list of issues holds
            conflicts = self.issues.found["conflict"]
            torn, others, alike = conflicts.item, conflicts.other, "the same or nearly the same"
        if len(torn):
            pair = [torn[0], others[0]]
            names = self.names(self.data.labels.standing[pair])
            one, other = (
                f"{quote(self.ids[at])} ({quote(name)})"
                for at, name in zip(pair, names, strict=True)
            )
            yield (
                f"{len(torn):,} items are in conflict with a duplicate: {alike} content has "
                f"different labels, as in {one} and {other}."
            )
        if len(pairs := self.inseparable):
            one, other = map(quote, pairs.iloc[0])
            more = f", nor {count(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
            yield (
                f"The evidence cannot tell {one} from {other}{more}, so it cannot say which of the "
                "two an item should have. Merge them, or define them better."
            )
        if self.issues is not None and self.issues.coarse:
            yield "No copies are listed: the content is so coarse that items are equal by chance."
