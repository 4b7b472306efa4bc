"""Textbook answers, written without the library, and comparisons in Monte Carlo errors."""

import numpy as np
from arviz_stats.base import array_stats
from scipy import special
from scipy.spatial.distance import cdist

#: A correct sampler exceeds this many standard errors once in 150,000 comparisons.
ERRORS = 4.5


def exponential(left, right, range, sd):
    return sd**2 * np.exp(-2 * cdist(left, right) / range)


def draw_normal(covariance, rng):
    jitter = 1e-10 * np.eye(len(covariance))
    return np.linalg.cholesky(covariance + jitter) @ rng.standard_normal(len(covariance))


def condition(observed, cross, new, residuals):
    """The mean and covariance of a zero-mean normal vector, given another's value."""
    weights = np.linalg.solve(observed, cross.T).T
    return weights @ residuals, new - weights @ cross.T


def log_normal(residuals, covariance):
    """The zero-mean normal log density, for stacks of covariance matrices too."""
    solved = np.linalg.solve(covariance, residuals[..., None])[..., 0]
    return -((residuals * solved).sum(axis=-1) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def grid(*axes):
    """Every combination of the axes' values, as one flat array for each axis."""
    return [part.ravel() for part in np.meshgrid(*axes, indexing="ij")]


def assert_mean(draws, expected):
    """The mean of draws (chain, draw) is right, to within its Monte Carlo error."""
    draws = np.asarray(draws, float)
    ess = array_stats.ess(draws, method="mean")
    assert ess > 100, "The chains mix too slowly to tell."
    assert abs(draws.mean() - expected) < ERRORS * draws.std() / np.sqrt(ess)


def assert_moments(draws, values, log_weights):
    """Draws have the mean and the variance of values weighted by quadrature."""
    weights = special.softmax(log_weights)
    mean = weights @ values
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, weights @ (values - mean) ** 2)


def assert_covariance(draws, mean, covariance):
    """Independent normal draws (n, count) have every mean and covariance right."""
    count, variances = draws.shape[1], covariance.diagonal()
    gaps = draws - mean[:, None]
    assert np.abs(gaps.mean(axis=1) / np.sqrt(variances / count)).max() < ERRORS
    errors = np.sqrt((np.outer(variances, variances) + covariance**2) / count)
    assert np.abs((gaps @ gaps.T / count - covariance) / errors).max() < ERRORS


def assert_recovers(draws, truth, within):
    """The truth is within 3.5 posterior sds of the mean, and that sd is below ``within``."""
    assert draws.std() < within
    assert abs(draws.mean() - truth) < 3.5 * draws.std()
