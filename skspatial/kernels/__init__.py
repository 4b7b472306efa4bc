"""Covariance kernels.

Every parameter follows one rule: a number fixes it, a frozen ``scipy.stats`` distribution is its
prior, and ``None`` is the default prior, scaled to the data.
"""

from skspatial.kernels.base import Kernel, Product, StationaryKernel, Sum
from skspatial.kernels.builtin import (
    Exponential,
    Matern,
    Periodic,
    PoweredExponential,
    RationalQuadratic,
    Spherical,
    SquaredExponential,
    White,
)

__all__ = [
    "Exponential",
    "Kernel",
    "Matern",
    "Periodic",
    "PoweredExponential",
    "Product",
    "RationalQuadratic",
    "Spherical",
    "SquaredExponential",
    "StationaryKernel",
    "Sum",
    "White",
]
