"""L-BFGS for the jury's few weights.

Importing SciPy's takes longer than all the fits of a small audit together.
"""

from collections import deque
from collections.abc import Callable

from labelkin.arrays import Floats

MEMORY = 12
TOLERANCE = 1e-6  # float32 sums can resolve no less
HALVINGS = 12

Objective = Callable[[Floats], tuple[float, Floats]]


def minimise(objective: Objective, start: Floats, steps: int) -> Floats:
    """The lowest point found of an `objective` that gives its value and its gradient."""
    point, (value, gradient) = start, objective(start)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    stalled = 0
    for _ in range(steps):
        step = _direction(gradient, history)
        for _ in range(HALVINGS):
            lower, slope = objective(point + step)
            if lower <= value + 1e-4 * (gradient @ step):
                break
            step = step / 2
        else:
            break
        if step @ (slope - gradient) > 1e-12:
            history.append((step, slope - gradient))
        stalled = stalled + 1 if value - lower <= TOLERANCE * max(abs(value), 1) else 0
        point, value, gradient = point + step, lower, slope
        if stalled == 2:
            break
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion over past steps and the changes of gradient that they made."""
    if not history:
        return -gradient / max(float(gradient @ gradient) ** 0.5, 1)
    direction, shares = -gradient, []
    for step, change in reversed(history):
        shares.append(step @ direction / (step @ change))
        direction = direction - shares[-1] * change
    step, change = history[-1]
    direction = direction * (step @ change / (change @ change))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - change @ direction / (step @ change)) * step
    return direction
