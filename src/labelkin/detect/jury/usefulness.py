"""Weigh each kind of evidence alone, to say what it makes of each item and how much it helps."""

from dataclasses import replace

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, in_threads, softmax
from labelkin.data.encoded import Encoded
from labelkin.detect.detection import Support, Usefulness, pick
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.noise import NoiseMatrix
from labelkin.detect.jury.stacking import Stacker
from labelkin.witnesses.witness import Source

CELLS = 100_000  # items times candidates: enough for figures that are shown to one decimal
VOTES = Source("model", "the votes")


def measure(
    data: Encoded, evidence: Evidence, matrix: NoiseMatrix, places: Ints
) -> tuple[tuple[Support, ...], tuple[Usefulness, ...]]:
    """Give each source's support for the candidates in `places`, and its usefulness.

    A witness that reads several kinds of evidence together takes no part. Where items have several
    votes or opinions, each one's first vote is predicted, and the others are one more source.
    """
    scores, candidates, sample = evidence.first, evidence.candidates, evidence.sample.thinned(CELLS)
    by_source: dict[Source, list[Floats]] = {}
    for witness, values in zip(scores.witnesses, scores.matrices, strict=True):
        if witness.source is not None:
            by_source.setdefault(witness.source, []).append(values)
    if data.has_ballots or data.opinions:
        ballots = evidence.ballots
        first = np.diff(ballots.item, prepend=-1) > 0
        later = replace(ballots, weight=ballots.weight * ~first)
        by_source[VOTES] = [later.owners @ (candidates.classes[later.item] == later.label[:, None])]
        alone = replace(ballots, weight=first.astype(np.float32))
        sample = replace(sample, ballots=alone[sample.rows])
    noise, sources = sample.known(matrix), tuple(by_source)

    def support(source: Source) -> Support:
        chances = np.empty(places.shape, np.float16)
        for rows in chunks(*candidates.classes.shape):
            matrices = [one[rows] for one in by_source[source]]
            belief = softmax(fits[source,].log_belief(matrices, candidates[rows]))
            chances[rows] = pick(belief, places[rows])
        return Support(source, chances)

    def matrices(group: tuple[Source, ...]) -> list[Floats]:
        return [one for source in group for one in by_source[source]]

    rest = {source: tuple(other for other in sources if other != source) for source in sources}
    groups = list(dict.fromkeys([(), *((source,) for source in sources), *rest.values(), sources]))
    stacks = in_threads(lambda group: Stacker(matrices(group), sample).fit(noise), groups)
    fits = dict(zip(groups, stacks, strict=True))
    doubt = fits[()].misfit - noise.least_misfit + 1e-6

    def gain(before: tuple[Source, ...], after: tuple[Source, ...]) -> float:
        return max(fits[before].misfit - fits[after].misfit, 0) / doubt

    useful = (Usefulness(one, gain((), (one,)), gain(rest[one], sources)) for one in sources)
    return tuple(in_threads(support, [one for one in sources if one != VOTES])), tuple(useful)
