"""Hear each kind of evidence by itself: what it says of each item, and how much it helps."""

import numpy as np

from labelkin.arrays import Ints, chunks, in_threads, softmax
from labelkin.detect.detection import Support, Usefulness, pick
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.noise_matrix import NoiseMatrix
from labelkin.detect.jury.stacking import Stack, fit_stack
from labelkin.witnesses.witness import Source

SAMPLE_CELLS = 100_000  # items x candidates: enough for figures that are shown to one decimal


def consult(
    evidence: Evidence, matrix: NoiseMatrix, places: Ints
) -> tuple[tuple[Support, ...], tuple[Usefulness, ...]]:
    """Support for the candidates in `places`. Only witnesses that read one kind take part."""
    testimony, candidates, sample = evidence.first, evidence.candidates, evidence.sample
    step = -(-sample.candidates.classes.size // SAMPLE_CELLS)
    sample = sample.only(np.arange(0, len(sample.rows), step))
    noise = sample.known(matrix)
    sources = tuple(dict.fromkeys(seat.source for seat in testimony.seats if seat.source))

    def weigh(group: tuple[Source, ...]) -> Stack:
        return fit_stack(testimony.only(lambda seat: seat.source in group).forms, sample, noise)

    def support(source: Source) -> Support:
        forms = testimony.only(lambda seat: seat.source == source).forms
        chances = np.empty(places.shape, np.float16)
        for rows in chunks(*candidates.classes.shape):
            scores = fits[source,].log_belief([form[rows] for form in forms], candidates[rows])
            chances[rows] = pick(softmax(scores), places[rows])
        return Support(source, chances)

    rest = {source: tuple(other for other in sources if other != source) for source in sources}
    groups = list(dict.fromkeys([(), *((source,) for source in sources), *rest.values(), sources]))
    fits = dict(zip(groups, in_threads(weigh, groups), strict=True))
    doubt = fits[()].misfit - noise.least_misfit + 1e-6

    def gain(before: tuple[Source, ...], after: tuple[Source, ...]) -> float:
        return max(fits[before].misfit - fits[after].misfit, 0) / doubt

    usefulness = (Usefulness(one, gain((), (one,)), gain(rest[one], sources)) for one in sources)
    return tuple(in_threads(support, sources)), tuple(usefulness)
