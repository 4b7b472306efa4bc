"""A cheap stand-in for an expensive log density, learned from a few hundred evaluations."""

import numpy as np

from skspatial._types import Array
from skspatial.samplers.interpolant import Interpolant
from skspatial.samplers.proposal import Proposal

#: The surrogate's ratio to its proposal stays within these logs of its mean. The floor keeps the
#: proposal's heavy tails, and the ceiling keeps rejection sampling quick.
_FLOOR, _CEILING = -3.5, 3.0


class Surrogate:
    """The density proposal × exp(log_ratio), which can be drawn from exactly."""

    def __init__(self, interpolant: Interpolant, proposal: Proposal, points: Array) -> None:
        """``points`` are draws from the proposal, by which the ratio is normalised."""
        self.interpolant, self.proposal = interpolant, proposal
        ratios = interpolant(points) - proposal.log_density(points)
        # An interpolant can soar far from its centres, so the top few do not set the level.
        top = np.quantile(ratios, 0.98)
        self.level = top + np.log(np.mean(np.exp(np.minimum(ratios - top, 0))))
        self.ceiling = min(top - self.level + 1.5, _CEILING)
        self.mass = np.exp(np.clip(ratios - self.level, _FLOOR, self.ceiling)).mean()

    def log_ratio(self, points: Array) -> Array:
        ratios = self.interpolant(points) - self.proposal.log_density(points)
        return np.clip(ratios - self.level, _FLOOR, self.ceiling)

    def log_density(self, points: Array) -> Array:
        return self.proposal.log_density(points) + self.log_ratio(points)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        kept = np.empty((0, len(self.proposal.folded)))
        while len(kept) < count:
            tries = min(int((count - len(kept) + 5) * np.exp(self.ceiling)), 5000)
            points = self.proposal.draw(tries, rng)
            accept = -rng.exponential(size=tries) < self.log_ratio(points) - self.ceiling
            kept = np.vstack([kept, points[accept]])
        return kept[:count]
