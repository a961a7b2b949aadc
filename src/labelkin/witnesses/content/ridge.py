"""Ridge regression as a witness. Its leave-one-out scores have a closed form.

With hat matrix H and targets Y, the fit for item i made without item i is
((HY)_i - H_ii Y_i) / (1 - H_ii), so one factorisation replaces cross-validation.
"""

import numpy as np
from scipy.linalg import lapack

from labelkin.arrays import TINY, Floats, Mask, chunks
from labelkin.witnesses.witness import Beliefs, Rows, as_testimony

PENALTIES = np.logspace(-3, 2, 11)  # in units of the mean eigenvalue
TUNING_CELLS = 200_000
KERNEL_PENALTY = 1.5  # in units of the kernel's mean diagonal


class Ridge:
    """Linear in `features`, learnt from the `fitted` items, at the penalty that suits `labels`."""

    def __init__(self, features: Floats, fitted: Mask, labels: Beliefs) -> None:
        self.features, self.fitted = features, fitted
        weights = fitted.astype(np.float32)
        self.centre = weights @ features / weights.sum()
        gram = np.zeros((features.shape[1],) * 2)
        for rows in chunks(len(features), len(gram), cells=1 << 21):
            part = features[rows][fitted[rows]] - self.centre
            gram += part.T @ part
        sizes, turn = np.linalg.eigh(gram)
        sizes, turn = np.maximum(sizes, 0).astype(np.float32), turn.astype(np.float32)
        self.whitening = turn / np.sqrt(sizes + self._best_penalty(sizes, turn, labels))
        self.leverage = np.empty((len(features), 1), np.float32)
        for rows in chunks(*features.shape):
            white = (features[rows] - self.centre) @ self.whitening
            self.leverage[rows, 0] = np.einsum("ij,ij->i", white, white) * weights[rows]

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        coefficients = self.whitening @ (self.whitening.T @ self._moments(beliefs))
        lift = self.features[rows] @ coefficients
        lift -= self.centre @ coefficients
        lift -= self.leverage[rows] * beliefs.centred[rows]
        lift /= 1 - self.leverage[rows]
        return as_testimony(lift, beliefs)

    def _moments(self, beliefs: Beliefs) -> Floats:
        targets = beliefs.centred if self.fitted.all() else beliefs.centred * self.fitted[:, None]
        totals = np.ones(len(targets), np.float32) @ targets
        return np.asarray(self.features.T @ targets - np.outer(self.centre, totals))

    def _best_penalty(self, sizes: Floats, turn: Floats, labels: Beliefs) -> np.float32:
        rows = np.flatnonzero(self.fitted)
        rows = rows[:: -(-len(rows) * len(labels.prior) // TUNING_CELLS)]
        turned = (self.features[rows] - self.centre) @ turn
        squares, moments, targets = turned**2, turn.T @ self._moments(labels), labels.centred[rows]

        def error(penalty: np.float32) -> float:
            gain = 1 / (sizes + penalty)
            kept = 1 - 1 / self.fitted.sum(dtype=np.float32) - squares @ gain
            if kept.min() < 1e-3:  # too near interpolation for float32
                return np.inf
            misses = (turned @ (gain[:, None] * moments) - targets) / kept[:, None]
            return float(np.vdot(misses, misses))

        return min(map(np.float32, PENALTIES[::-1] * (sizes.mean() + TINY)), key=error)


class KernelRidge:
    """Ridge in the space of a kernel between the `fitted` items and all items. For small data."""

    def __init__(self, kernel: Floats, fitted: Mask) -> None:
        """`kernel` is items by fitted items, and is used up."""
        self.fitted = fitted
        everyone = bool(fitted.all())
        kernel -= (kernel if everyone else kernel[fitted]).mean(axis=0)
        kernel -= kernel.mean(axis=1, keepdims=True)
        self.across, inner = kernel[~fitted], kernel if everyone else kernel[fitted]
        diagonal = np.diag_indices_from(inner)
        inner[diagonal] += KERNEL_PENALTY * max(inner[diagonal].mean(), 1e-3)
        factor, _ = lapack.spotrf(inner.T, overwrite_a=True)
        self.root, _ = lapack.strtri(factor, overwrite_c=True)  # root @ root.T is the inverse
        self.precision = np.einsum("ij,ij->i", self.root, self.root)[:, None]

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        targets = beliefs.centred[self.fitted]
        coefficients = self.root @ (self.root.T @ targets)
        lift = np.empty_like(beliefs.chances)
        lift[self.fitted] = targets - coefficients / self.precision
        lift[~self.fitted] = self.across @ coefficients
        return as_testimony(lift[rows], beliefs)
