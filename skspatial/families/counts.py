"""Families for counts with no upper limit."""

from typing import ClassVar

import numpy as np
from scipy import special, stats

from skspatial._types import Array, Prior, Setting
from skspatial.families.base import Family
from skspatial.families.links import LOG, MAX_EXPONENT, safe_exp

#: NumPy's Poisson sampler refuses means near 2⁶³; noise is a billionth of the mean by then.
_MAX_SAMPLED_MEAN = 1e18


def sample_poisson(mean: Array, rng: np.random.Generator) -> Array:
    """Poisson draws as floats, for any mean."""
    draws = rng.poisson(np.minimum(mean, _MAX_SAMPLED_MEAN))
    return np.where(mean < _MAX_SAMPLED_MEAN, draws, mean)


class NonNegativeFamily(Family):
    """A log-link family whose responses are zero or more."""

    link = "log"

    def support(self, size: Array) -> tuple[Array, Array]:
        return np.zeros(np.shape(size)), np.full(np.shape(size), np.inf)

    def _check_support(self, y: Array, size: Array) -> None:
        self._refuse(y < 0, y, "non-negative y")


class Poisson(NonNegativeFamily):
    """Counts with variance = mean = exposure × exp(η)."""

    discrete = True
    site_effects = True

    def log_kernel(self, y: Array, eta: Array, size: Array) -> Array:
        return y * eta - size * safe_exp(eta)

    def log_normalizer(self, y: Array, size: Array) -> Array:
        return special.xlogy(y, size) - special.gammaln(y + 1)

    def slope(self, y: Array, eta: Array, size: Array) -> Array:
        return y - size * safe_exp(eta)

    def derivatives(self, y: Array, eta: Array, size: Array) -> tuple[Array, Array]:
        mean = size * safe_exp(eta)
        return y - mean, mean

    def cdf(self, y: Array, eta: Array, size: Array) -> Array:
        return (y >= 0) * special.pdtr(np.maximum(y, 0), self._mean(eta, size))

    def variance(self, eta: Array, size: Array) -> Array:
        return self._mean(eta, size)

    def expected_variance(self, mean: Array, sd: Array, size: Array) -> Array:
        return size * LOG.moments(mean, sd)[0]

    def sample(self, eta: Array, size: Array, rng: np.random.Generator) -> Array:
        return sample_poisson(self._mean(eta, size), rng)


class NegativeBinomial(NonNegativeFamily):
    """Counts with mean μ = exposure × exp(η) and variance μ + dispersion × μ².

    Parameters
    ----------
    dispersion : float, frozen distribution or None, default=None
        The reciprocal of R's ``size`` or ``theta``; the Poisson is its limit at zero. By default
        its square root is exponential, with 13% of the prior on dispersions below 0.01 and 1%
        above 10.
    """

    discrete = True
    domains: ClassVar = {"dispersion": (0.0, np.inf)}

    def __init__(self, dispersion: Setting = None) -> None:
        self.dispersion = dispersion

    def default_priors(self, y: Array, size: Array, scale: float) -> dict[str, Prior]:
        return {"dispersion": stats.weibull_min(0.5, scale=0.5)}

    def log_kernel(self, y: Array, eta: Array, size: Array) -> Array:
        eta = np.minimum(eta, MAX_EXPONENT)
        return y * eta - (y + 1 / self.dispersion) * np.log1p(self.dispersion * size * np.exp(eta))

    def log_normalizer(self, y: Array, size: Array) -> Array:
        shape = 1 / self.dispersion
        return special.xlogy(y, size / shape) - special.betaln(y + 1, shape) - np.log(y + shape)

    def slope(self, y: Array, eta: Array, size: Array) -> Array:
        mean = size * safe_exp(eta)
        return (y - mean) / (1 + self.dispersion * mean)

    def derivatives(self, y: Array, eta: Array, size: Array) -> tuple[Array, Array]:
        mean = size * safe_exp(eta)
        damping = 1 / (1 + self.dispersion * mean)
        return (y - mean) * damping, mean * damping * damping * (1 + self.dispersion * y)

    def cdf(self, y: Array, eta: Array, size: Array) -> Array:
        success = 1 / (1 + self.dispersion * self._mean(eta, size))
        count = np.floor(np.maximum(y, 0))
        return (y >= 0) * special.betainc(1 / self.dispersion, count + 1, success)

    def variance(self, eta: Array, size: Array) -> Array:
        mean = self._mean(eta, size)
        return mean * (1 + self.dispersion * mean)

    def expected_variance(self, mean: Array, sd: Array, size: Array) -> Array:
        rate, spread = LOG.moments(mean, sd)
        return size * rate + self.dispersion * size**2 * (rate**2 + spread)

    def sample(self, eta: Array, size: Array, rng: np.random.Generator) -> Array:
        rate = rng.gamma(1 / self.dispersion, self.dispersion * self._mean(eta, size))
        return sample_poisson(rate, rng)
