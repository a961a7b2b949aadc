"""Reviews of wholes, such as sets of labels, as reviews of the parts that the jury judges."""

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE, Labels


def labels_of_parts(wholes: Labels, whole: Ints, given: Ints, verified: Ints) -> Labels:
    """`whole` is each part's place in `wholes`.

    The jury knows a list of corrections by its confirming nothing. So the right parts of a
    corrected whole pass for trusted there, and not for confirmed.
    """
    reviewed = (wholes.reviewed & (wholes.given != NONE))[whole]
    chosen = wholes.reviewed & ~wholes.random & (wholes.given != NONE)
    if wholes.overruled[chosen].all():
        reviewed &= ~(chosen[whole] & (given == verified))
    return Labels(
        given, verified, reviewed, np.asarray(wholes.random[whole]), wholes.set_aside[whole]
    )
