"""Save small fitted models in the current format, beside the answers that they give.

Run ``python tests/saved/make_fixtures.py`` once for each new format. Keep the files of earlier
formats as they are: they show that users' saved models still load.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from skspatial.estimators import (
    BayesianKrigingRegressor,
    PoissonRegressor,
    SpatialGLMMClassifier,
    SpatialGLMMRegressor,
)
from skspatial.estimators.fitted import FORMAT
from skspatial.families import Binomial, NegativeBinomial, Tweedie
from skspatial.kernels import Exponential, Matern, Spherical, White
from skspatial.priors import pc_range, pc_sd


def table(n_rows, seed):
    """Rows from a quasi-random sequence, which no release of NumPy changes."""
    steps = np.arange(1, n_rows + 1)[:, None] * np.sqrt([2, 3, 5, 7]) + seed / 7
    east, north, depth, effort = (steps % 1).T
    return pd.DataFrame(
        {
            "lon": 10 + east,
            "lat": 50 + north,
            "depth": 2 * depth - 1,
            "soil": np.resize(["clay", "peat", "sand"], n_rows),
            "effort": np.ceil(5 * effort),
        }
    )


def fit_models():
    X, rng = table(30, seed=0), np.random.default_rng(0)
    signal = np.sin(4 * X.lon) + X.depth + rng.normal(0, 0.2, len(X))
    counts = rng.poisson(X.effort * np.exp(signal))
    cases = {
        "kriging": (
            BayesianKrigingRegressor(
                Matern(range=pc_range(10, 0.05), sd=pc_sd(3, 0.05), nu=None),
                noise_sd=stats.halfnorm(scale=0.5),
                coef_prior=stats.norm(0, 2),
                trend="linear",
            ),
            signal,
        ),
        "kriging_vecchia": (
            BayesianKrigingRegressor(
                Exponential(anisotropic=True) + Spherical(range=20.0),
                response_transform="boxcox",
                n_neighbors=8,
            ),
            np.exp(signal),
        ),
        "poisson": (PoissonRegressor(Matern() + White(), exposure="effort"), counts),
        "negative_binomial_vecchia": (
            SpatialGLMMRegressor(family=NegativeBinomial(), exposure="effort", n_neighbors=8),
            counts,
        ),
        "binomial": (
            SpatialGLMMRegressor(family=Binomial("cloglog"), trials="effort"),
            rng.binomial(X.effort.astype(int), expit(signal)),
        ),
        "tweedie": (SpatialGLMMRegressor(family=Tweedie()), counts * rng.gamma(5, 0.2, len(X))),
        "binary_vecchia": (SpatialGLMMClassifier(link="probit", n_neighbors=8), signal > 0),
        "multiclass": (
            SpatialGLMMClassifier(inference="empirical_bayes"),
            np.array(["low", "middle", "high"])[np.digitize(signal, [-0.5, 0.5])],
        ),
    }
    return {
        name: model.set_params(n_chains=2, n_draws=20, random_state=0).fit(X, y)
        for name, (model, y) in cases.items()
    }


def answers(model):
    """What a model says, without any fresh random numbers."""
    X = table(6, seed=1)
    mean, std = model.predict_distribution(X).mean_and_std()
    return {
        "predict": model.predict(X),
        "mean": mean,
        "std": std,
        "interval": model.predict_interval(X, kind="mean"),
        "summary": np.array(list(model.summary()["median"].values())),
        "loo": model.loo().pointwise,
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format_{FORMAT}"
    folder.mkdir(exist_ok=True)
    for name, model in fit_models().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        np.savez_compressed(folder / f"{name}.npz", **answers(model))
