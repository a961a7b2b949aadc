"""Learn from reviews how the verdict errs."""

from labelkin.arrays import Floats
from labelkin.data.encoded import Encoded
from labelkin.detect.hearing import Hearing


def learn_from_reviews(data: Encoded, hearing: Hearing, scores: Floats) -> Floats:
    return scores
