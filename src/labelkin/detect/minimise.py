"""The one optimiser that fits the jury's few weights."""

from collections.abc import Callable

from scipy.optimize import minimize

from labelkin.arrays import Floats

TOLERANCE = 1e-6  # float32 sums can resolve no less


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int
) -> Floats:
    """The lowest point found of an `objective` that gives its value and its gradient."""
    options = {"maxiter": steps, "ftol": TOLERANCE}
    best: Floats = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    return best
