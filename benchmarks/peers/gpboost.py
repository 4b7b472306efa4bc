"""GPBoost: maximum likelihood, with a Laplace approximation for counts and labels."""

from typing import Any, Self

import gpboost
import numpy as np

from skspatial._types import Array

_LIKELIHOODS = {"bernoulli": "bernoulli_logit"}


class GPBoost:
    """A Matérn field and a linear trend. X holds two coordinates, then the covariates."""

    def __init__(
        self, nu: float = 0.5, n_neighbors: int | None = None, family: str = "gaussian"
    ) -> None:
        self.settings = {
            "cov_fct_shape": nu,
            "gp_approx": "vecchia" if n_neighbors else "none",
            "num_neighbors": n_neighbors,
            "likelihood": _LIKELIHOODS.get(family, family),
        }

    def fit(self, X: Array, y: Array) -> Self:
        self.model = gpboost.GPModel(
            gp_coords=X[:, :2], cov_function="matern", num_parallel_threads=1, **self.settings
        )
        self.model.fit(y=y, X=_design(X))
        return self

    @property
    def range(self) -> float:
        """GPBoost's Matérn argument is √(2ν) d / ρ, so our range is 2ρ."""
        return 2 * float(np.ravel(self.model.get_cov_pars())[-1])

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of a new observation."""
        result = self._predict(X, predict_var=True)
        return result["mu"], np.sqrt(result["var"])

    def sample(self, X: Array, n_samples: int) -> Array:
        """Draw jointly. By default GPBoost would treat the targets as independent."""
        self.model.set_prediction_data(
            vecchia_pred_type="order_obs_first_cond_all",
            num_neighbors_pred=self.settings["num_neighbors"],
        )
        result = self._predict(X, sample_posterior=True, num_post_samples=n_samples)
        return result["posterior_samples"]

    def _predict(self, X: Array, **options: Any) -> dict[str, Array]:
        return self.model.predict(gp_coords_pred=X[:, :2], X_pred=_design(X), **options)


def _design(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X[:, 2:]])
