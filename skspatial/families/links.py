"""Links between a mean and the linear predictor η."""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np
from scipy import special

from skspatial._types import Array

#: Exponents are cut here: exp(300) can be squared, or multiplied by any data, without overflow.
MAX_EXPONENT = 300.0
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
#: The extreme probabilities that a link returns: strictly inside (0, 1).
OPEN_UNIT_INTERVAL = (1e-300, 1 - 2.0**-53)


def safe_exp(exponent: Array) -> Array:
    """The exponential, held constant where it would come near overflow."""
    return np.exp(np.minimum(exponent, MAX_EXPONENT))


class Link(ABC):
    """An increasing map η = link(mean), from the interval ``bounds`` to the real line."""

    bounds: tuple[float, float]

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The linear predictor at a mean."""

    @abstractmethod
    def inverse(self, eta: Array) -> Array:
        """The mean at a linear predictor."""

    @abstractmethod
    def log_derivative(self, mean: Array) -> Array:
        """log(dη / d mean)."""

    @abstractmethod
    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Expectation and variance of inverse(η), where η ~ N(mean, sd²)."""

    def expectation(self, mean: Array, sd: Array) -> Array:
        """The first of those moments."""
        return self.moments(mean, sd)[0]

    def link_and_log_derivative(self, mean: Array) -> tuple[Array, Array]:
        """Both at once; the derivative is meaningless at the bounds."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.link(mean), self.log_derivative(mean)


class Identity(Link):
    """η = mean."""

    bounds = (-np.inf, np.inf)

    def link(self, mean: Array) -> Array:
        return mean

    def inverse(self, eta: Array) -> Array:
        return eta

    def log_derivative(self, mean: Array) -> Array:
        return np.zeros(np.shape(mean))

    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        mean, sd = np.broadcast_arrays(mean, sd)
        return mean, sd**2


class Log(Link):
    """η = log(mean)."""

    bounds = (0.0, np.inf)

    def link(self, mean: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(mean)

    def inverse(self, eta: Array) -> Array:
        return safe_exp(eta)

    def log_derivative(self, mean: Array) -> Array:
        return -self.link(mean)

    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        variance = np.square(sd)
        return safe_exp(mean + variance / 2), safe_exp(mean + variance) ** 2 * -np.expm1(-variance)


class ProbabilityLink(Link):
    """A link whose mean is a probability."""

    bounds = (0.0, 1.0)
    #: The spacing in η at which the trapezoid rule integrates ``inverse`` to about 1e-6.
    resolution: float

    @abstractmethod
    def _probability(self, eta: Array) -> Array:
        """The inverse link, which may round to 0 or 1."""

    def inverse(self, eta: Array) -> Array:
        return np.clip(self._probability(eta), *OPEN_UNIT_INTERVAL)

    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        mean, sd = np.broadcast_arrays(mean, sd)
        expectation, variance = np.empty(mean.shape), np.empty(mean.shape)
        # Wider normals need more nodes. Each takes the rule of its own tier, whatever the others'.
        tiers = np.ceil(2 * np.log2(np.clip(sd / self.resolution, 0.5, 64)))
        for tier in np.unique(tiers):
            chosen = tiers == tier
            centre, spread = mean[chosen], sd[chosen]
            median = self._probability(centre)
            first, second = np.zeros_like(median), np.zeros_like(median)
            for node, weight in zip(*normal_rule(2 ** (tier / 2)), strict=True):
                deviation = self._probability(centre + node * spread) - median
                weighted = weight * deviation
                first += weighted
                second += weighted * deviation
            expectation[chosen], variance[chosen] = median + first, second - first**2
        return np.clip(expectation, *OPEN_UNIT_INTERVAL), np.maximum(variance, 0)


@cache
def normal_rule(sharpness: float) -> tuple[Array, Array]:
    """Trapezoid rule for a standard normal times a function with detail of width 1 / sharpness."""
    step = 1 / np.hypot(1, sharpness)
    # A rare event's moments come from the tail, which moves out as the normal widens.
    count = np.ceil((5 + min(1.5 * sharpness, 2.5)) / step)
    nodes = step * np.arange(-count, count + 1)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


class Logit(ProbabilityLink):
    """η = log(mean / (1 − mean))."""

    resolution = 1.0

    def link(self, mean: Array) -> Array:
        return special.logit(mean)

    def _probability(self, eta: Array) -> Array:
        return 1 / (1 + safe_exp(-eta))

    def log_derivative(self, mean: Array) -> Array:
        return -np.log(mean) - np.log1p(-mean)


class Probit(ProbabilityLink):
    """η = Φ⁻¹(mean)."""

    resolution = 0.7

    def link(self, mean: Array) -> Array:
        return special.ndtri(mean)

    def _probability(self, eta: Array) -> Array:
        return special.ndtr(eta)

    def log_derivative(self, mean: Array) -> Array:
        return self.link(mean) ** 2 / 2 + LOG_ROOT_TWO_PI

    def expectation(self, mean: Array, sd: Array) -> Array:
        return self.inverse(mean / np.hypot(1, sd))

    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        # E[Φ(η)²] is a bivariate normal probability, which Owen's T function gives.
        score = mean / np.hypot(1, sd)
        overlap = 2 * special.owens_t(score, 1 / np.sqrt(1 + 2 * np.square(sd)))
        variance = special.ndtr(score) * special.ndtr(-score) - overlap
        return self.inverse(score), np.where(sd > 0, np.maximum(variance, 0), 0.0)


class Cloglog(ProbabilityLink):
    """η = log(−log(1 − mean))."""

    resolution = 0.6

    def link(self, mean: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(-np.log1p(-mean))

    def _probability(self, eta: Array) -> Array:
        return -np.expm1(-safe_exp(eta))

    def log_derivative(self, mean: Array) -> Array:
        return -self.link(mean) - np.log1p(-mean)


IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG = Identity(), Log(), Logit(), Probit(), Cloglog()
LINKS = {"identity": IDENTITY, "log": LOG, "logit": LOGIT, "probit": PROBIT, "cloglog": CLOGLOG}
