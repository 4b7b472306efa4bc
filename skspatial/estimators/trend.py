"""The design matrix: a constant, the covariates, and a polynomial in the coordinates."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from skspatial._types import Array
from skspatial.kernels.space import Space, extent

DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}


@dataclass
class Trend:
    """Each term is a product of centred coordinates, each divided by the sites' extent on it."""

    terms: list[tuple[int, ...]]
    names: list[str]
    widths: Array

    @classmethod
    def learn(cls, trend: str, space: Space, points: Array, coords: list[str]) -> "Trend":
        if not DEGREES[trend]:
            return cls([], [], np.ones(0))
        names = ["east", "north", "up", *coords[2:]] if space.geographic else coords
        axes = np.flatnonzero(space.varies).tolist()
        # Within a region, "up" is a quadratic in disguise.
        if space.geographic and space.is_regional(points):
            axes = [axis for axis in axes if axis != 2]
        terms = [
            term
            for degree in range(1, DEGREES[trend] + 1)
            for term in combinations_with_replacement(axes, degree)
        ]
        widths = np.array([extent(column[:, None]) for column in points.T])
        return cls(terms, ["*".join(names[axis] for axis in term) for term in terms], widths)

    def design(self, points: Array, covariates: Array) -> Array:
        products = [(points[:, term] / self.widths[list(term)]).prod(axis=1) for term in self.terms]
        return np.column_stack([np.ones(len(points)), covariates, *products])
