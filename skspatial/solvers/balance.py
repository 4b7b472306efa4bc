"""How to weigh space against time, or any factor against another, in the search for neighbours."""

from collections.abc import Callable
from typing import TypeVar

from skspatial.kernels.covariance import Covariance

Choice = TypeVar("Choice")

_STEP, _MOST_STEPS = 3.0, 4


def balanced(
    typical: Covariance, build: Callable[[float], Choice], cost: Callable[[Choice], float]
) -> Choice:
    """Return ``build(tilt)`` at the tilt of least cost; see :meth:`Covariance.neighbor_space`.

    The most correlated points are not the most telling. A station's own long series can crowd out
    the other stations on the same day, though all but two of its values add nothing.
    """
    best = build(1.0)
    if not typical.can_tilt:
        return best
    least = cost(best)
    for step in (_STEP, 1 / _STEP):
        before = least
        for count in range(1, _MOST_STEPS + 1):
            if not (found := cost(candidate := build(step**count))) < least:
                break
            best, least = candidate, found
        if least < before:
            break
    return best
