"""A kernel with numbers for all its parameters: the covariance function that solvers evaluate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from skspatial._types import Array
from skspatial.kernels.base import StationaryKernel
from skspatial.kernels.builtin import White

Terms = list[tuple[int, ...]]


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

    @property
    def is_white(self) -> bool:
        return isinstance(self.kernel, White)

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
    terms: Terms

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

    @property
    def axes(self) -> list[int]:
        return sorted({axis for factor in self.factors for axis in factor.axes})

    def parts(self) -> list["Covariance"]:
        """The sum, split as :func:`group_terms` says."""
        parts = []
        for terms in group_terms(self.factors, self.terms):
            used = sorted({index for term in terms for index in term})
            renumbered = [tuple(map(used.index, term)) for term in terms]
            parts.append(Covariance([self.factors[index] for index in used], renumbered))
        return parts


def group_terms(factors: Sequence[Factor], terms: Terms) -> list[Terms]:
    """Group the terms that agree on which points are near each other."""

    def axes(term: tuple[int, ...]) -> set[int]:
        return {axis for index in term for axis in factors[index].axes}

    def is_white(term: tuple[int, ...]) -> bool:
        return all(factors[index].is_white for index in term)

    groups: dict[frozenset[Any], Terms] = {}
    for term in sorted(terms, key=is_white):
        own = (factors[index] for index in term)
        key = frozenset((*each.axes, each.is_white, type(each.kernel).warp) for each in own)
        # Independent effects of a group's own sites need no neighbours, so they join it.
        hosts = (name for name, others in groups.items() if axes(others[0]) == axes(term))
        groups.setdefault(next(hosts, key) if is_white(term) else key, []).append(term)
    return list(groups.values())
