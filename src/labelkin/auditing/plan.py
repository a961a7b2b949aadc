"""How a data set is to be audited, kept so that it can be audited again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from labelkin.auditing.checks import check_label_column, check_labels
from labelkin.data.dataset import Dataset
from labelkin.data.encoded import Encoded
from labelkin.detect import DETECTORS
from labelkin.detect.detection import Detection, Settings
from labelkin.errors import log
from labelkin.findings.health.copies import Copies, as_equals, find_copies
from labelkin.findings.health.gain import compare
from labelkin.findings.health.issues import Issues, find_issues
from labelkin.findings.health.overlaps import set_apart
from labelkin.findings.ranking import Findings, conclude
from labelkin.views.gain import Gain


@dataclass(frozen=True)
class Plan:
    """A data set and how to audit it: whole, or again without a test set.

    The methods need one label an item.
    """

    data: Dataset
    settings: Settings
    method: str = "jury"
    top: int | None = None
    precision: float | None = None

    @cached_property
    def copies(self) -> Copies:
        log.info("Looking for copies")
        return find_copies(self.data._encoding.arrays, self.data._texts, self.settings.seed)

    def arrays(self, twins: bool) -> Encoded:
        check_label_column(self.data._sources)
        check_labels(self.data._encoding.arrays, self.data._sources.items.name)
        groups = self.copies.groups if twins else None
        return replace(self.data._encoding.arrays, twins=groups, originals=self.data._originals)

    def examine(self, arrays: Encoded) -> tuple[Detection, Findings]:
        detection = set_apart(arrays, DETECTORS[self.method](as_equals(arrays), self.settings))
        top = self.top and round(self.top * len(arrays) / len(self.data))
        return detection, conclude(arrays, detection, self.settings.seed, top, self.precision)

    def issues(self, detection: Detection) -> Issues:
        self.data._refuse_structure("The search for issues")
        data, copies, seed = self.data, self.copies, self.settings.seed
        log.info("Looking for outliers")
        return find_issues(data._encoding.arrays, data._texts, copies, data._split, detection, seed)

    def gain(self, classifier: Any) -> Gain:
        self.data._refuse_structure("The measure of gain")
        arrays = self.arrays(twins=True)
        trained = replace(self.settings, classifier=classifier)
        found = compare(arrays, self.data._split, self.examine, trained)
        return Gain(found, had_probs=arrays.probs is not None)
