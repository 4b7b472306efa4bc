from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, log_loss, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skspatial import (
    BayesianKrigingRegressor,
    PoissonRegressor,
    SpatialGLMMClassifier,
    SpatialGLMMRegressor,
)
from skspatial.datasets import make_binary, make_binomial, make_continuous, make_counts
from skspatial.families import Binomial
from skspatial.kernels import Matern
from skspatial.metrics import coverage_scorer, crps_scorer, interval_scorer, log_score_scorer
from skspatial.model_selection import SpatialKFold
from skspatial.preprocessing import CovariateTransformer

QUICK = {"inference": "empirical_bayes", "random_state": 0}
KERNEL = Matern(nu=1.5, range=0.3, sd=1.0)


def test_scores_of_a_normal_forecast_match_their_closed_forms():
    X, y = make_continuous(100, random_state=0)
    model = BayesianKrigingRegressor(KERNEL, noise_sd=0.3, intercept_prior=0, **QUICK)
    model, X, y = make_pipeline(model).fit(X[:50], y[:50]), X[50:], y[50:]
    mean, std = model.predict(X, return_std=True)
    score = (y - mean) / std
    crps = std * (score * (2 * stats.norm.cdf(score) - 1) + 2 * stats.norm.pdf(score) - np.pi**-0.5)
    half = stats.norm.ppf(0.9)
    interval = std * (2 * half + 10 * np.maximum(np.abs(score) - half, 0))
    assert crps_scorer(model, X, y) == pytest.approx(-crps.mean())
    assert log_score_scorer(model, X, y) == pytest.approx(stats.norm.logpdf(y, mean, std).mean())
    assert interval_scorer(model, X, y, coverage=0.8) == pytest.approx(-interval.mean())
    assert coverage_scorer(model, X.tolist(), y, coverage=0.8) == np.mean(np.abs(score) <= half)


def test_classifier_scores_match_scikit_learn():
    X, y = make_binary(60, random_state=0)
    labels = np.array(["absent", "present"])[y]
    model = make_pipeline(SpatialGLMMClassifier(KERNEL, **QUICK)).fit(X, labels)
    probabilities = model.predict_proba(X)
    assert crps_scorer(model, X, labels) == pytest.approx(-brier_score_loss(y, probabilities[:, 1]))
    assert log_score_scorer(model, X, labels) == pytest.approx(-log_loss(y, probabilities))
    with pytest.raises(ValueError, match="log_score_scorer"):
        coverage_scorer(model, X, labels)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_on_several_scores_prefers_the_true_noise(routing):
    X, y = make_continuous(60, coef=[1.0], as_frame=True, random_state=0)
    model = BayesianKrigingRegressor(KERNEL, **QUICK)
    scoring = {
        "crps": crps_scorer,
        "log": log_score_scorer,
        "interval": partial(interval_scorer, coverage=0.9),
        "coverage": coverage_scorer,
        "r2": "r2",
    }
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(
            make_pipeline(CovariateTransformer(StandardScaler()), model),
            {"bayesiankrigingregressor__noise_sd": [5.0, 0.3]},
            scoring=scoring,
            refit="crps",
            cv=SpatialKFold(3),
            error_score="raise",
        ).fit(X, y)
    for name in ("crps", "log", "interval"):
        assert search.cv_results_[f"rank_test_{name}"].tolist() == [2, 1]
    assert search.cv_results_["mean_test_coverage"][0] == 1


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (
            PoissonRegressor(KERNEL, exposure="exposure", **QUICK),
            make_counts(40, exposure=(1, 1000), as_frame=True, random_state=0),
        ),
        (
            SpatialGLMMRegressor(KERNEL, family=Binomial(), trials="trials", **QUICK),
            make_binomial(40, trials=(1, 1000), as_frame=True, random_state=0),
        ),
    ],
)
def test_held_out_rows_use_their_own_exposure_or_trials(model, data):
    (X, y), cv = data, SpatialKFold(2)
    size = X.columns[-1]
    predicted, deviances, scores = np.empty(len(y)), [], []
    for train, test in cv.split(X):
        fitted, held_out = clone(model).fit(X.iloc[train], y.iloc[train]), X.iloc[test]
        predicted[test] = fitted.predict(held_out.assign(**{size: 1})) * held_out[size]
        deviances.append(-mean_poisson_deviance(y.iloc[test], predicted[test]))
        scores.append(fitted.predict_distribution(held_out).logpdf(y.iloc[test]).mean())
    assert_allclose(cross_val_predict(model, X, y, cv=cv), predicted)
    for scoring, expected in ("neg_mean_poisson_deviance", deviances), (log_score_scorer, scores):
        assert_allclose(cross_val_score(model, X, y, cv=cv, scoring=scoring), expected)
