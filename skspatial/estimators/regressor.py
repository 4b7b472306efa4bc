"""What the three regressors share."""

from collections.abc import Callable
from typing import Any

from sklearn.base import RegressorMixin

from skspatial._types import Array
from skspatial.estimators.diagnostics import DiagnosedEstimator
from skspatial.tables import Layout, Table, read_response


class SpatialRegressor(RegressorMixin, DiagnosedEstimator):
    """Predicts a number."""

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the posterior predictive mean; with exposure or trials, the expected count.

        Parameters
        ----------
        X : array-like or data frame of shape (n, n_features)
        return_std : bool, default=False
            Also return the standard deviation of a new observation.
        """
        distribution = self.predict_distribution(X)
        return distribution.mean_and_std() if return_std else distribution.mean()

    # Pipelines pass return_std on even under metadata routing, with no request to set.
    __metadata_request__predict = {"return_std": True}  # noqa: RUF012

    def _fit_table(
        self, layout: Layout, table: Table, y: Any, progress: Callable[[float], None]
    ) -> None:
        self._fit_response(layout, table, read_response(y, len(table.coordinates)), progress)
