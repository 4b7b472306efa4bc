"""A small simulated survey, and each estimator set up to fit it quickly."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from skspatial import (
    BayesianKrigingRegressor,
    PoissonRegressor,
    SpatialGLMMClassifier,
    SpatialGLMMRegressor,
)
from skspatial.families import Gamma

NAMES = ["kriging", "poisson", "classifier", "gamma"]
QUICK = {"inference": "empirical_bayes", "n_chains": 1, "n_draws": 40, "random_state": 0}
SHORT_MCMC = {"inference": "mcmc", "n_chains": 2, "n_draws": 20}

each_estimator = pytest.mark.parametrize("name", NAMES)
each_model = pytest.mark.parametrize("name", NAMES[:2])
each_solver = pytest.mark.parametrize("n_neighbors", [None, 8])


def make(name, **settings):
    settings = QUICK | settings
    if name == "gamma":
        return SpatialGLMMRegressor(**{"family": Gamma()} | settings)
    classes = [BayesianKrigingRegressor, PoissonRegressor, SpatialGLMMClassifier]
    return classes[NAMES.index(name)](**settings)


def survey(name, n_rows=50, seed=0):
    """Sites in a square of side 10 with the covariate depth, and a response to suit ``name``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 10, (n_rows, 2)), columns=["x", "y"])
    X["depth"] = rng.normal(size=n_rows)
    signal = (np.sin(X.x / 2) + np.cos(X.y / 2) + 0.5 * X.depth).to_numpy()
    responses = {
        "kriging": signal + rng.normal(0, 0.2, n_rows),
        "poisson": rng.poisson(np.exp(1.5 + signal)),
        "classifier": rng.binomial(1, expit(2 * signal)),
        "gamma": rng.gamma(10, np.exp(signal) / 10),
    }
    return X, responses[name]


def moments(model, X):
    """The predictive mean and standard deviation, as two rows."""
    return np.array(model.predict_distribution(X).mean_and_std())


def assert_alike(first, second, within=0.02):
    """Two results of :func:`moments` differ by at most so many predictive standard deviations."""
    assert np.max(np.abs(first - second) / second[1]) < within


def assert_same_draws(first, second):
    assert first.posterior_.keys() == second.posterior_.keys()
    for name, draws in first.posterior_.items():
        np.testing.assert_array_equal(draws, second.posterior_[name])
