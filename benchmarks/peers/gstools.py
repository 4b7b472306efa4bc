"""GSTools's conditioned random fields."""

from typing import Self

import gstools
import numpy as np

from skspatial._types import Array


class GSTools:
    """An exponential field with a fitted variogram. X holds two coordinates."""

    def fit(self, X: Array, y: Array) -> Self:
        model = gstools.Exponential(dim=2)
        self.field = gstools.CondSRF(gstools.krige.Ordinary(model, X.T, y, fit_variogram=True))
        return self

    def sample(self, X: Array, n_samples: int) -> Array:
        """Draw jointly. Setting the positions once lets every draw reuse the kriging."""
        self.field.set_pos(X.T)
        return np.column_stack([self.field(seed=seed) for seed in range(n_samples)])
