"""A noise matrix whose size follows the number of classes, and not its square."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from labelkin.arrays import Floats, Ints, Sparse, entries
from labelkin.detect.jury.candidates import Candidates


@dataclass(frozen=True)
class NoiseMatrix:
    """T(z, z) = right(z); elsewhere T(z, y) = spread(z) share(y) + confused(z, y)."""

    right: Floats
    spread: Floats
    share: Floats
    confused: Sparse

    def at(self, true: Ints, said: Ints) -> Floats:
        wrong = self.spread[true] * self.share[said] + entries(self.confused, true, said)
        return np.where(true == said, self.right[true], wrong)

    def whole(self) -> Floats:
        every = np.arange(len(self.right))
        return self.at(every[:, None], every)

    def of_labels(self, labels: Ints, candidates: Candidates) -> Floats:
        """The chance of each item's label, under each of its candidates."""
        if candidates.complete:
            return self.whole().T.astype(np.float32)[labels]
        return self.at(candidates.classes, labels[:, None]).astype(np.float32)

    def rate(self, prior: Floats) -> float:
        return float(1 - prior @ self.right)

    def at_rate(self, prior: Floats, rate: float) -> "NoiseMatrix":
        """The same pattern of mistakes, with their odds scaled to those of `rate`."""
        factor = np.exp(logit(rate) - logit(np.clip(self.rate(prior), 1e-9, 1 - 1e-9)))
        total = self.right + factor * (1 - self.right)
        return self.scaled(self.right / total, factor / total)

    def scaled(self, right: Floats, factors: Floats) -> "NoiseMatrix":
        """With another diagonal, and the rest of each row times its factor."""
        confused = Sparse(self.confused.multiply(factors[:, None]))
        return NoiseMatrix(right, self.spread * factors, self.share, confused)
