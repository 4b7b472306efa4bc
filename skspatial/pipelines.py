"""Uncertainty from an estimator that sits inside scikit-learn's wrappers.

``Pipeline``, the searches, ``FrozenEstimator`` and ``TransformedTargetRegressor`` forward only
scikit-learn's own methods. These functions reach through any nesting of them.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skspatial._target import Target, carry_back
from skspatial._types import Array
from skspatial.tables import look_up

__all__ = [
    "final_estimator",
    "predict_area",
    "predict_distribution",
    "predict_interval",
    "sample_y",
]


def final_estimator(fitted: Any) -> Any:
    """Return the fitted spatial estimator inside a pipeline, a search or any nesting of them."""
    return _unwrap(fitted).estimator


def predict_distribution(fitted: Any, X: Any, **options: Any) -> Any:
    """Return the predictive distribution of each row of ``X``, on the scale of the user's y.

    Parameters
    ----------
    fitted : estimator
        A fitted spatial estimator, bare or wrapped.
    X : array-like or data frame
        As it would be passed to ``fitted.predict``.
    **options
        ``kind``, as in the estimator's own method.

    Notes
    -----
    A ``TransformedTargetRegressor``'s transform must be monotone. Its own ``predict`` undoes the
    transform on the mean, which gives about the median; ``mean()`` here is the mean.
    ``kind="mean"`` is the noise-free surface with the transform undone, and ``kind="field"`` stays
    on the model's scale.
    """
    inner = _unwrap(fitted, options.get("kind"))
    distribution = inner.estimator.predict_distribution(inner.prepare(X), **options)
    for target in inner.targets():
        distribution = carry_back(distribution, target)
    return distribution


def predict_interval(
    fitted: Any, X: Any, coverage: float = 0.95, *, method: str = "central", **options: Any
) -> Array:
    """Return the lower and upper bound for each row of ``X``, as an array of shape (n, 2).

    Parameters
    ----------
    fitted, X, **options
        As in :func:`predict_distribution`.
    coverage : float, default=0.95
    method : {"central", "hpd"}, default="central"
        Equal tails, or the shortest interval on the scale of the user's y.
    """
    return predict_distribution(fitted, X, **options).interval(coverage, method)


def sample_y(fitted: Any, X: Any, n_samples: int = 1, **options: Any) -> Array:
    """Return spatially joint draws, of shape (n, n_samples), on the scale of the user's y.

    Parameters
    ----------
    fitted, X
        As in :func:`predict_distribution`.
    n_samples : int, default=1
    **options
        ``kind`` and ``random_state``, as in the estimator's own method.
    """
    inner = _unwrap(fitted, options.get("kind"))
    draws = inner.estimator.sample_y(inner.prepare(X), n_samples, **options)
    for target in inner.targets():
        draws = target.to_user(draws)
    return draws


def predict_area(fitted: Any, X: Any, groups: Any = None, **options: Any) -> Any:
    """Return the distribution of the mean or the sum over each group of rows.

    Parameters
    ----------
    fitted, X
        As in :func:`predict_distribution`. A target transform must be linear, and for a sum it
        must also keep zero at zero: nothing else can be undone after averaging.
    groups : str or array-like of shape (n,), optional
    **options
        ``weights``, ``statistic`` and ``random_state``, as in the estimator's own method.
    """
    inner = _unwrap(fitted)
    groups, options["weights"] = (look_up(X, each) for each in (groups, options.get("weights")))
    distribution = inner.estimator.predict_area(inner.prepare(X), groups, **options)
    for target in inner.targets():
        distribution = carry_back(distribution, target)
        shifts_sum = options.get("statistic") == "sum" and target.to_user(np.zeros(1)).any()
        if shifts_sum or not target.is_affine:
            raise ValueError(
                "This TransformedTargetRegressor's transform cannot be undone after taking an "
                "area's mean or sum. Use the estimator's response_transform instead, or aggregate "
                "the draws of skspatial.pipelines.sample_y."
            )
    return distribution


class _Unwrapped(NamedTuple):
    estimator: Any
    #: What X passes through, outermost first.
    steps: list[Any]
    #: What predictions pass back through, innermost first.
    transformers: list[Any]

    def prepare(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    def targets(self) -> list[Target]:
        if not self.transformers:
            return []
        found, training = [], self.estimator.y_train_
        for transformer in self.transformers:
            found.append(Target(transformer, training))
            training = found[-1].to_user(training)
        return found


def _unwrap(fitted: Any, kind: str | None = None) -> _Unwrapped:
    steps: list[Any] = []
    targets: list[Any] = []
    while True:
        check_is_fitted(fitted)
        if isinstance(fitted, FrozenEstimator):
            fitted = fitted.estimator
        elif isinstance(fitted, Pipeline):
            steps += [step for _, step in fitted.steps[:-1] if step not in (None, "passthrough")]
            fitted = fitted[-1]
        elif isinstance(fitted, TransformedTargetRegressor):
            targets.insert(0, fitted.transformer_)
            fitted = fitted.regressor_
        elif hasattr(fitted, "best_estimator_"):
            fitted = fitted.best_estimator_
        elif hasattr(fitted, "predict_distribution"):
            return _Unwrapped(fitted, steps, [] if kind == "field" else targets)
        elif hasattr(fitted, "cv_results_"):
            raise ValueError("The search kept no best estimator. Run it with refit enabled.")
        else:
            raise TypeError(
                f"{type(fitted).__name__} is not one of skspatial's estimators, nor a pipeline, "
                "search, FrozenEstimator or TransformedTargetRegressor around one."
            )
