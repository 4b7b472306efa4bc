"""Empirical variograms, in bounded time and memory."""

from skspatial.variogram.empirical import Variogram, empirical_variogram
from skspatial.variogram.fitted import field_variogram, residual_variogram

__all__ = ["Variogram", "empirical_variogram", "field_variogram", "residual_variogram"]
