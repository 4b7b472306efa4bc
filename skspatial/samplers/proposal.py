"""A mixture of Student-t distributions, as a proposal."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from skspatial._types import Array

#: Heavy enough for the exponential tails of log parameters, light enough to be accepted.
_DEGREES = 6.0
#: A wide component of this weight and relative scale guards against a fit that misses a tail.
_GUARD_WEIGHT, _GUARD_SCALE = 0.06, 1.8


def fold(points: Array, folded: Array) -> Array:
    """Reflect at zero the coordinates that are flagged."""
    return np.where(folded, np.abs(points), points)


@dataclass
class Proposal:
    """Components with weights (k,), centres (k, d) and scale matrices' roots (k, d, d).

    The target is even in the ``folded`` coordinates, which stand for their absolute values, so
    each component comes with its mirror images.
    """

    weights: Array
    centres: Array
    roots: Array
    folded: Array

    def __post_init__(self) -> None:
        self.signs = np.array(list(product(*([1, -1] if fold else [1] for fold in self.folded))))
        self.whiteners = np.linalg.inv(self.roots)
        self.log_heights = np.log(self.weights) - np.linalg.slogdet(self.roots)[1]

    @classmethod
    def around(cls, centre: Array, root: Array, folded: Array) -> "Proposal":
        """One component and its guard."""
        weights = np.array([1 - _GUARD_WEIGHT, _GUARD_WEIGHT])
        return cls(weights, np.array([centre] * 2), np.array([root, _GUARD_SCALE * root]), folded)

    @classmethod
    def fit(cls, points: Array, weights: Array, n_components: int, folded: Array) -> "Proposal":
        """Fit to weighted points by expectation-maximisation."""
        size, weights = points.shape[1], weights / weights.sum()
        effective = 1 / np.sum(weights**2)
        mean = weights @ points
        spread = (points - mean).T * weights @ (points - mean)
        root = np.linalg.cholesky(spread + 1e-10 * np.diag(spread.diagonal()))
        white = np.linalg.solve(root, (points - mean).T).T
        # Start from slices along the direction of greatest skew, where one component fails most.
        along = white @ (weights * np.sum(white**2, axis=1) @ white)
        cuts = np.quantile(
            along, np.arange(1, n_components) / n_components, weights=weights, method="inverted_cdf"
        )
        shares = np.eye(n_components)[:, np.searchsorted(cuts, along)]
        for _ in range(8 if n_components > 1 else 1):
            mass = shares * weights
            totals = mass.sum(axis=1) + 1e-12
            centres = mass @ white / totals[:, None]
            gaps = white.T - centres[:, :, None]
            scatter = (gaps * mass[:, None]) @ gaps.transpose(0, 2, 1) + np.eye(size) / effective
            roots = np.linalg.cholesky(scatter / (totals + 1 / effective)[:, None, None])
            log_shares = -np.sum((np.linalg.inv(roots) @ gaps) ** 2, axis=1) / 2
            log_shares += (np.log(totals) - np.linalg.slogdet(roots)[1])[:, None]
            shares = np.exp(log_shares - log_shares.max(axis=0))
            shares /= shares.sum(axis=0)
        return cls(
            np.append((1 - _GUARD_WEIGHT) * totals / totals.sum(), _GUARD_WEIGHT),
            np.vstack([mean + centres @ root.T, mean]),
            np.concatenate([0.92 * root @ roots, [_GUARD_SCALE * root]]),
            folded,
        )

    def with_spots(self, spots: Array, root: Array) -> "Proposal":
        """Add a light component at each of some places."""
        weights = np.append(self.weights, np.full(len(spots), _GUARD_WEIGHT))
        roots = np.concatenate([self.roots, np.tile(0.8 * root, (len(spots), 1, 1))])
        return Proposal(
            weights / weights.sum(), np.vstack([self.centres, spots]), roots, self.folded
        )

    def fold(self, points: Array) -> Array:
        return fold(points, self.folded)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        which = rng.choice(len(self.weights), count, p=self.weights)
        shocks = rng.standard_normal((count, len(self.folded)))
        shocks *= np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (count, 1)))
        return self.fold(self.centres[which] + np.einsum("nij,nj->ni", self.roots[which], shocks))

    def log_density(self, points: Array) -> Array:
        """Up to a constant that depends on the dimension alone."""
        terms = self._terms(points)[0].reshape(-1, len(points))
        top = terms.max(axis=0)
        return top + np.log(np.exp(terms - top).sum(axis=0))

    def step(self, point: Array, memory: float, rng: np.random.Generator) -> Array:
        """An autoregressive move within one component, reversible for the mixture."""
        terms, squares = (part[..., 0] for part in self._terms(point[None]))
        image, which = divmod(int(np.argmax(terms + rng.gumbel(size=terms.shape))), terms.shape[1])
        variance = (_DEGREES + squares[image, which]) / rng.chisquare(_DEGREES + len(point))
        shock = np.sqrt(variance * (1 - memory**2)) * rng.standard_normal(len(point))
        centre = self.centres[which]
        kept = memory * (point * self.signs[image] - centre)
        return self.fold(centre + kept + self.roots[which] @ shock)

    def _terms(self, points: Array) -> tuple[Array, Array]:
        """Log densities and squared distances, as arrays (images, components, points)."""
        gaps = (points.T * self.signs[:, :, None])[:, None] - self.centres[:, :, None]
        squares = np.square(self.whiteners @ gaps).sum(axis=2)
        power = (_DEGREES + points.shape[1]) / 2
        return self.log_heights[:, None] - power * np.log1p(squares / _DEGREES), squares
