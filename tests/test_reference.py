"""Real data: agreement with posteriors sampled by PyMC's NUTS, and convergence by default."""

import json

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from skspatial import (
    BayesianKrigingRegressor,
    PoissonRegressor,
    SpatialGLMMClassifier,
    SpatialGLMMRegressor,
)
from skspatial.families import Binomial
from skspatial.kernels import Exponential

ESTIMATORS = {
    "meuse": lambda **given: BayesianKrigingRegressor(**given),
    "rongelap": lambda **given: PoissonRegressor(exposure="time", **given),
    "gambia": lambda **given: SpatialGLMMClassifier(**given),
    "loaloa": lambda **given: SpatialGLMMRegressor(family=Binomial(), trials="n", **given),
}


def fit_as_reference(name, reference, data, n_neighbors):
    """Return the fitted model, and the rows to predict, at one unit of exposure."""
    X = data[reference["coords"]].copy()
    training = X.groupby(reference["coords"], sort=False).ngroup() < reference["train_sites"]
    for index, expression in enumerate(reference["covariates"]):
        X[f"covariate{index}"] = data.eval(expression)
    new = X.iloc[reference["prediction"]["rows"]]
    if size := reference.get("size"):
        X, new = X.assign(**{size: data[size]}), new.assign(**{size: 1})
    kernel = Exponential(
        range=stats.invgamma(1, scale=reference["range_scale"]),
        sd=stats.expon(scale=reference["sd_scale"]),
    )
    prior = stats.norm(0, reference["coef_sd"])
    model = ESTIMATORS[name](kernel=kernel, intercept_prior=prior, coef_prior=prior)
    model.set_params(coords=reference["coords"], metric="euclidean", n_neighbors=n_neighbors)
    if "noise_sd_scale" in reference:
        model.set_params(noise_sd=stats.expon(scale=reference["noise_sd_scale"]))
    # The tolerances are meant for 4,000 draws. Only loaloa, with its long tail, needs them all.
    model.set_params(n_draws=1000 if name == "loaloa" else 300, random_state=0)
    return model.fit(X[training], data.eval(reference["response"])[training]), new


@pytest.mark.parametrize("n_neighbors", [None, 30])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_agrees_with_nuts(name, n_neighbors, data_folder, read_data):
    reference = json.loads((data_folder.parent / "reference" / f"{name}.json").read_text())
    model, new = fit_as_reference(name, reference, read_data(name), n_neighbors)
    draws = dict(model.posterior_)
    draws |= {f"log_{key}": np.log(draws[key]) for key in ("range", "sd")}
    draws |= {f"coef[{i}]": draws["coef"][..., i] for i in range(len(model.coef_))}
    for key, expected in reference["posterior"].items():
        assert abs(draws[key].mean() - expected["mean"]) < 0.15 * expected["sd"], key
        assert draws[key].std() == pytest.approx(expected["sd"], rel=0.2), key

    expected = reference["prediction"]
    found, sd = model.predict_distribution(new, kind=expected["kind"]), np.array(expected["sd"])
    assert np.abs((found.mean() - expected["mean"]) / sd).max() < 0.15
    assert np.abs(found.std() / sd - 1).max() < 0.2
    assert np.abs((found.interval().T - [expected["lower"], expected["upper"]]) / sd).max() < 0.3


@pytest.mark.parametrize(
    ("name", "columns", "response"),
    [
        ("meuse", ["x", "y", "dist"], "zinc"),
        ("sic97", ["x", "y"], "rain"),
        ("rongelap", ["x", "y", "time"], "count"),
        ("gambia", ["x", "y", "age", "netuse", "treated", "green", "phc"], "pos"),
        ("loaloa", ["lon", "lat", "elev", "ndvi_max", "n"], "pos"),
    ],
)
def test_defaults_converge(name, columns, response, read_data):
    data = read_data(name)
    model = ESTIMATORS.get(name, BayesianKrigingRegressor)(random_state=0)
    for draws in model.fit(data[columns], data[response]).posterior_.values():
        assert np.min(array_stats.ess(draws, chain_axis=0, draw_axis=1)) >= 400
        assert np.max(array_stats.rhat(draws, chain_axis=0, draw_axis=1)) <= 1.02
