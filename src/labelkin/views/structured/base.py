"""What the results of both kinds of structured label have in common."""

from functools import cached_property

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE
from labelkin.findings.health.overlaps import Overlaps
from labelkin.findings.patterns import Pattern
from labelkin.views.results import Results


class StructuredResults(Results):
    """Without what compares two whole labels, which says little here."""

    @cached_property
    def rivals(self) -> Ints:
        return np.full(len(self.data), NONE)

    @cached_property
    def inseparable(self) -> pd.DataFrame:
        return pd.DataFrame(columns=["one", "other"])

    @cached_property
    def overlapping(self) -> Overlaps:
        none = np.empty(0, int)
        return Overlaps(none, none, np.empty(0), none > 0, np.empty((2, 0), int))

    @cached_property
    def patterns(self) -> list[Pattern]:
        return []
