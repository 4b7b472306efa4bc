"""The spaces in which a covariance's most telling neighbours are the nearest points."""

import numpy as np

from skspatial._types import Array
from skspatial.kernels.covariance import Covariance, Factor

#: A factor, and its share of the variance.
Weighted = list[tuple[Factor, float]]

#: In one part's own space, the other parts count this much.
_ASIDE = 0.05


def search_spaces(covariance: Covariance, points: Array, tilt: float = 1.0) -> list[Array]:
    """Map points to one space, or to several that each give a share of the neighbours.

    A sum such as space + time needs points near in either, and also points near in both. Distances
    on other axes than the first factor's are multiplied by ``tilt``.
    """
    parts, used = covariance.parts(), _searched(covariance)
    if len(parts) == 1:
        axes = used[0][0].axes if used else covariance.axes
        plain = all(factor.is_plain and factor.axes == axes for factor, _ in used)
        return [points[:, axes] if plain else _space(used, points, tilt)]
    linking = [(factor, weight) for factor, weight in used if not factor.is_white]
    if not linking:
        return [_space([(factor, 1.0) for factor in part.factors], points, tilt) for part in parts]
    joint = _space(linking, points, tilt)
    own = (_searched(part) or [(factor, 1.0) for factor in part.factors] for part in parts)
    return [joint, *(np.hstack([_space(each, points, tilt), _ASIDE * joint]) for each in own)]


def can_tilt(covariance: Covariance) -> bool:
    """Whether factors with neighbours act on different axes."""
    return len({tuple(f.axes) for f, _ in _searched(covariance) if not f.is_white}) > 1


def _searched(covariance: Covariance) -> Weighted:
    """Each factor counts by the variance of its terms.

    Independent effects count only inside a product, where they keep its groups apart.
    """
    weights = np.zeros(len(covariance.factors))
    for term, variance in zip(covariance.terms, covariance.variances, strict=True):
        if not all(covariance.factors[index].is_white for index in term):
            weights[list(term)] += variance / covariance.variance
    return [pair for pair in zip(covariance.factors, weights, strict=True) if pair[1] > 0]


def _space(used: Weighted, points: Array, tilt: float) -> Array:
    columns = []
    for factor, weight in used:
        # White's range is 1e-9 of its extent: this puts groups a thousand ranges' worth apart.
        scale = 1e-6 if factor.is_white else tilt ** (factor.axes != used[0][0].axes)
        columns.append(np.sqrt(weight) * scale * factor.place(points))
    return np.hstack(columns)
