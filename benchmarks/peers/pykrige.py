"""PyKrige's universal kriging, with the variogram fitted to least-squares residuals."""

from typing import Self

import numpy as np
from pykrige import OrdinaryKriging, UniversalKriging
from sklearn.linear_model import LinearRegression

from skspatial._types import Array


class PyKrige:
    """X holds two coordinates, then the covariates."""

    def __init__(self, variogram: str = "exponential") -> None:
        self.variogram = variogram

    def fit(self, X: Array, y: Array) -> Self:
        covariates = X[:, 2:]
        residuals = y - LinearRegression().fit(covariates, y).predict(covariates)
        # The default, six equally weighted lags, hardly sees the short distances that matter.
        fitted = OrdinaryKriging(*X[:, :2].T, residuals, self.variogram, nlags=20, weight=True)
        names = ("psill", "range", "nugget")
        self.model = UniversalKriging(
            *X[:, :2].T,
            y,
            self.variogram,
            dict(zip(names, fitted.variogram_model_parameters, strict=True)),
            drift_terms=["specified"],
            specified_drift=list(covariates.T),
        )
        return self

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of a new observation."""
        mean, variance = self.model.execute(
            "points", *X[:, :2].T, specified_drift_arrays=list(X[:, 2:].T)
        )
        return np.asarray(mean), np.sqrt(np.asarray(variance))
