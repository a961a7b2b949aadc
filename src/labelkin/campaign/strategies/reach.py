"""How far one more example would bring the classifier towards the jury, on the unanswered items.

The jury has context that the classifier lacks, so where they differ it is mostly the classifier
that is wrong. Call that difference an item's gap. With ridge regression standing in for the
classifier, learning item i takes e(i, u) gap(i) from the gap of each other item u, where
e(i, u) = cov(i, u) / (cov(i, i) + penalty) and cov is the covariance given the present examples.
An item's reach is the fall in the others' squared gaps.
"""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Matrix, dense

PENALTY = 1.0  # in units of the mean squared length of an example


class Reach:
    """The reach of each of `candidates`, kept up to date as some of them are chosen."""

    def __init__(
        self,
        features: Matrix,
        gaps: Callable[[Ints], Floats],
        examples: Ints,
        candidates: Ints,
        others: Ints,
    ) -> None:
        known, both = features[examples], features[np.append(candidates, others)]
        inner, across = dense(known @ known.T), dense(known @ both.T)
        penalty = PENALTY * inner.diagonal().mean() + TINY
        inner[np.diag_indices_from(inner)] += penalty
        effect = dense(features[candidates] @ both.T)
        effect -= np.linalg.solve(inner, across[:, : len(candidates)]).T @ across
        effect /= effect.diagonal()[:, None] + penalty
        self.on_candidates, on_others = np.hsplit(effect, [len(candidates)])
        on_others[candidates[:, None] == others] = 0
        self.candidates, self.gaps = candidates, gaps(candidates)
        self.pull, self.overlap = on_others @ gaps(others), on_others @ on_others.T
        at_first = self.now()
        self.mean, self.spread = float(at_first.mean()), float(at_first.std()) + TINY

    def now(self) -> Floats:
        overshoot = self.overlap.diagonal()[:, None] * self.gaps
        return np.asarray((self.gaps * (2 * self.pull - overshoot)).sum(axis=1))

    def standardised(self) -> Floats:
        """On the scale that the candidates had before any was chosen."""
        return (self.now() - self.mean) / self.spread

    def learn(self, item: int) -> None:
        """Close the gaps as that item would, if it is a candidate. The covariance stays."""
        for place in np.flatnonzero(self.candidates == item):
            gap = self.gaps[place].copy()
            self.pull -= np.outer(self.overlap[place], gap)
            self.gaps -= np.outer(self.on_candidates[place], gap)
