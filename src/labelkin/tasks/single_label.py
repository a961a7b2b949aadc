"""One class an item."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.copies import equal_content, find_copies
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.findings.confusions import Overlaps, overlaps
from labelkin.findings.patterns import Pattern, find_patterns
from labelkin.findings.reasons import explain
from labelkin.findings.tallies import Phrases
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Options, Task
from labelkin.wording import count, quote


class SingleLabel(Task):
    """The jury judges these labels as they are, and so can the paper's methods."""

    name = "single label"
    title = "one label an item"
    has_classifier = True

    def results(
        self, found: Judgement, sources: Sources, encoding: Encoding, options: Options
    ) -> Results:
        findings = options.conclude(encoding.arrays, found.detection)
        return LabelResults(sources, encoding, options.settings.seed, found.detection, findings)


class LabelResults(Results):
    """Results for the rows of a table, which may be copies of each other or share a pattern."""

    def explain(self, suspects: Ints, among: Encoded) -> Phrases:
        """Why each of these flagged items is suspect, in counts of the items that it is `among`."""
        suggested = self.findings.suggested[suspects]
        return explain(among, self.detection, suspects, suggested, lambda: self.joint)

    def reasons(self, items: Ints) -> Phrases:
        flagged = self.findings.flagged[items]
        reasons = np.full(len(items), "", object)
        if self.issues is not None:
            strays = flagged & self.issues.outliers[items] & self.data.labels.unverified[items]
            reasons[strays], flagged = "it is far from the items of every class", flagged & ~strays
        suspects = items[flagged]
        said = self.explain(suspects, self.old.both if self.old else self.data)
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
        if (self.equal == np.arange(len(self.data))).all():  # which saves the search for copies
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
        return overlaps(self.data, self.detection, self.joint)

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
