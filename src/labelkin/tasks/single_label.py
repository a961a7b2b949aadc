"""One class an item."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from labelkin.arrays import Ints
from labelkin.data import copies as duplicates
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import DETECTORS
from labelkin.detect.detection import Detection
from labelkin.errors import log
from labelkin.findings import confusions
from labelkin.findings.cases import Phrases
from labelkin.findings.health import gain
from labelkin.findings.health.copies import Copies, as_equals, find_copies
from labelkin.findings.health.issues import Issues, find_issues, without_suggestions
from labelkin.findings.health.overlaps import Overlaps, overlaps
from labelkin.findings.patterns import Pattern, find_patterns
from labelkin.findings.ranking import Findings, conclude
from labelkin.findings.reasons import explain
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
        arrays = replace(self.arrays, twins=self.copies.groups) if options.issues else self.arrays
        detection, findings = self.examine(arrays)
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
        detection = DETECTORS[options.method](as_equals(arrays), options.settings)
        top = options.top and round(options.top * len(arrays) / len(self.data))
        return detection, conclude(arrays, detection, options.settings.seed, top, options.precision)

    @cached_property
    def copies(self) -> Copies:
        log.info("Looking for copies")
        return find_copies(self.arrays, self.data.texts, self.options.settings.seed)

    def issues(self, detection: Detection) -> Issues:
        data, copies, seed = self.data, self.copies, self.options.settings.seed
        log.info("Looking for outliers")
        return find_issues(self.arrays, data.texts, copies, data.split, detection, seed)

    def gain(self, classifier: Any) -> gain.Comparison:
        arrays = replace(self.arrays, twins=self.copies.groups)
        trained = replace(self.options.settings, classifier=classifier)
        return gain.compare(arrays, self.data.split, self.examine, trained)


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
        twinned = (rivals != NONE) & self.data.labels.unverified[suspects]
        twins = rivals[twinned]
        said[twinned] += (
            "; item "
            + self.ids.take(twins).to_numpy(object)
            + " has the same content and is labelled "
            + self.names(self.data.labels.standing[twins]).to_numpy(object)
        )
        reasons[flagged] = said
        return reasons

    @cached_property
    def rivals(self) -> Ints:
        """For each item, one with the same content and another label; else NONE."""
        return duplicates.conflicts(self.copies, self.data.labels.standing)

    @cached_property
    def copies(self) -> Ints:
        """A number that is shared by the items with the same content."""
        return duplicates.equal_content(self.data)

    @cached_property
    def patterns(self) -> list[Pattern]:
        return find_patterns(self.data, self.findings, self.copies)

    @cached_property
    def overlapping(self) -> Overlaps:
        alike = confusions.inseparable(self.data, self.detection, self.joint)
        return overlaps(self.data, self.detection, alike)

    def warnings(self) -> Iterator[str]:
        """Notes on copies with different labels, and on classes that nothing tells apart."""
        if len(torn := np.flatnonzero(self.rivals != NONE)):
            pair = [torn[0], self.rivals[torn[0]]]
            names = self.names(self.data.labels.standing[pair])
            one, other = (
                f"{quote(self.ids[at])} ({quote(name)})"
                for at, name in zip(pair, names, strict=True)
            )
            yield (
                f"{len(torn):,} items are in conflict with a duplicate: the same content has "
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
