"""Weigh each kind of evidence by itself, to say what it makes of each item and how much it helps."""

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, in_threads, softmax
from labelkin.detect.detection import Support, Usefulness, pick
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.noise import NoiseMatrix
from labelkin.detect.jury.stacking import Stacker
from labelkin.witnesses.witness import Source

CELLS = 100_000  # items times candidates: enough for figures that are shown to one decimal


def measure(
    evidence: Evidence, matrix: NoiseMatrix, places: Ints
) -> tuple[tuple[Support, ...], tuple[Usefulness, ...]]:
    """Give each source's support for the candidates in `places`, and its usefulness.

    A witness that reads several kinds of evidence together takes no part.
    """
    scores, candidates, sample = evidence.first, evidence.candidates, evidence.sample.thinned(CELLS)
    noise = sample.known(matrix)
    sources = tuple(dict.fromkeys(one.source for one in scores.witnesses if one.source))

    def of(group: tuple[Source, ...]) -> list[Floats]:
        return scores.only(lambda one: one.source in group).matrices

    def support(source: Source) -> Support:
        chances = np.empty(places.shape, np.float16)
        for rows in chunks(*candidates.classes.shape):
            log_belief = fits[source,].log_belief(
                [one[rows] for one in of((source,))], candidates[rows]
            )
            chances[rows] = pick(softmax(log_belief), places[rows])
        return Support(source, chances)

    rest = {source: tuple(other for other in sources if other != source) for source in sources}
    groups = list(dict.fromkeys([(), *((source,) for source in sources), *rest.values(), sources]))
    stacks = in_threads(lambda group: Stacker(of(group), sample).fit(noise), groups)
    fits = dict(zip(groups, stacks, strict=True))
    doubt = fits[()].misfit - noise.least_misfit + 1e-6

    def gain(before: tuple[Source, ...], after: tuple[Source, ...]) -> float:
        return max(fits[before].misfit - fits[after].misfit, 0) / doubt

    useful = (Usefulness(one, gain((), (one,)), gain(rest[one], sources)) for one in sources)
    return tuple(in_threads(support, sources)), tuple(useful)
