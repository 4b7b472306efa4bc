"""How to weigh space against time, or any factor against another, in the search for neighbours."""

from collections.abc import Callable
from typing import TypeVar

from skspatial.kernels.covariance import Covariance
from skspatial.solvers.search import can_tilt

Choice = TypeVar("Choice")

_STEP, _MOST_STEPS = 3.0, 6
#: A cost is a mean log variance. It is nearly level until a tilt brings in other stations.
_LEVEL = 0.003


def balanced(
    typical: Covariance, build: Callable[[float], Choice], cost: Callable[[Choice], float]
) -> Choice:
    """Return ``build(tilt)`` at the tilt of least cost; see ``search_spaces``.

    The most correlated points are not the most telling. A station's own long series can crowd out
    the other stations on the same day, though all but two of its values add nothing.
    """
    best = build(1.0)
    if not can_tilt(typical):
        return best
    least = untilted = cost(best)
    for step in (_STEP, 1 / _STEP):
        for count in range(1, _MOST_STEPS + 1):
            if not (found := cost(candidate := build(step**count))) < least + _LEVEL:
                break
            if found < least - _LEVEL:
                best, least = candidate, found
        if least < untilted:
            break
    return best
