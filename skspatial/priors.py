"""Penalised-complexity priors (Fuglstad, Simpson, Lindgren and Rue, 2019)."""

import numpy as np
from scipy import stats

from skspatial._types import Prior

__all__ = ["pc_range", "pc_sd"]


def pc_range(below: float, probability: float, dim: int = 2) -> Prior:
    """Prior with P(range < below) = probability, which shrinks towards an infinite range.

    The distribution function is exp(−λ range^(−dim/2)), a Fréchet law.

    Parameters
    ----------
    below : float
        A short range, in the units of the coordinates (km under the geographic metric).
    probability : float
        The prior probability that the range is shorter still.
    dim : int, default=2
        The number of coordinates.

    Examples
    --------
    >>> round(float(pc_range(100, 0.05).cdf(100)), 6)
    0.05
    """
    _check(probability, below=below, dim=dim)
    return stats.invweibull(dim / 2, scale=below * (-np.log(probability)) ** (2 / dim))


def pc_sd(above: float, probability: float) -> Prior:
    """Exponential prior with P(sd > above) = probability, which shrinks towards no field.

    Parameters
    ----------
    above : float
        A large standard deviation, on the scale of the linear predictor.
    probability : float
        The prior probability that the standard deviation is larger still.

    Examples
    --------
    >>> round(float(pc_sd(2, 0.01).sf(2)), 6)
    0.01
    """
    _check(probability, above=above)
    return stats.expon(scale=-above / np.log(probability))


def _check(probability: float, **positive: float) -> None:
    if not 0 < probability < 1:
        raise ValueError(f"probability must lie strictly between 0 and 1, got {probability!r}.")
    for name, value in positive.items():
        if not 0 < value < np.inf:
            raise ValueError(f"{name} must be positive and finite, got {value!r}.")
