"""A kernel with numbers for all its parameters: the covariance function that solvers evaluate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import numpy as np
from scipy.spatial.distance import cdist

from skspatial._types import Array
from skspatial.kernels.base import StationaryKernel
from skspatial.kernels.builtin import White


@dataclass
class Factor:
    """One stationary kernel, the axes that it acts on, and its linear map under anisotropy."""

    kernel: StationaryKernel
    axes: list[int]
    stretch: Array | None = None

    @property
    def is_plain(self) -> bool:
        """Whether its distances depend on no parameter but the range."""
        return self.stretch is None and type(self.kernel).warp is StationaryKernel.warp

    def place(self, points: Array) -> Array:
        """Map points to where Euclidean distance is r, the kernel's argument."""
        points = points[:, self.axes]
        if self.stretch is not None:
            points = np.einsum("ij,kj->ik", points, self.stretch)
        return self.kernel.warp(points) / self.kernel.range


@dataclass
class Covariance:
    """Σ_terms variance Π_factors ρ(r). Each term lists the indices of its factors."""

    factors: list[Factor]
    terms: list[tuple[int, ...]]

    def __post_init__(self) -> None:
        self.variances = [
            reduce(mul, (self.factors[index].kernel.sd for index in term)) ** 2
            for term in self.terms
        ]
        self.variance: float = sum(self.variances)

    def __call__(self, left: Array, right: Array) -> Array:
        """Return the covariance matrix between two sets of points."""
        return self.combine(
            lambda index: cdist(self.factors[index].place(left), self.factors[index].place(right))
        )

    def combine(self, distances: Callable[[int], Array]) -> Array:
        """Return the covariances, given r for each factor by its index."""
        values = [factor.kernel.correlation(distances(i)) for i, factor in enumerate(self.factors)]
        products = (reduce(mul, (values[index] for index in term)) for term in self.terms)
        return reduce(add, map(mul, self.variances, products))

    def neighbor_space(self, points: Array, tilt: float = 1.0) -> Array:
        """Map points to where the nearest are the most correlated.

        Distances on other axes than the first factor's are multiplied by ``tilt``.
        """
        used = self._searched()
        if all(factor.is_plain and factor.axes == used[0][0].axes for factor, _ in used):
            return points[:, used[0][0].axes] if used else points
        return np.hstack(
            [
                np.sqrt(weight) * tilt ** (f.axes != used[0][0].axes) * _search_place(f, points)
                for f, weight in used
            ]
        )

    @property
    def can_tilt(self) -> bool:
        """Whether factors with neighbours act on different axes."""
        used = (factor for factor, _ in self._searched() if not isinstance(factor.kernel, White))
        return len({tuple(factor.axes) for factor in used}) > 1

    def _searched(self) -> list[tuple[Factor, float]]:
        """Each factor counts by the variance of its terms.

        Independent site effects have no neighbours, so they count only inside a product, where
        they keep its groups apart.
        """
        weights = np.zeros(len(self.factors))
        for term, variance in zip(self.terms, self.variances, strict=True):
            if not all(isinstance(self.factors[index].kernel, White) for index in term):
                weights[list(term)] += variance / self.variance
        return [pair for pair in zip(self.factors, weights, strict=True) if pair[1] > 0]


def _search_place(factor: Factor, points: Array) -> Array:
    # White's range is 1e-9 of its extent: this puts groups a thousand ranges' worth apart.
    return factor.place(points) * (1e-6 if isinstance(factor.kernel, White) else 1)
