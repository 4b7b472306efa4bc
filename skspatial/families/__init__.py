"""Response distributions for :class:`~skspatial.SpatialGLMMRegressor`.

Each parameter is a number (fixed), a frozen ``scipy.stats`` distribution (its prior) or ``None``
(the default prior). Subclass :class:`Family` to add your own.
"""

from skspatial.families.base import Family
from skspatial.families.binomial import Binomial
from skspatial.families.continuous import Gamma, Gaussian, StudentT
from skspatial.families.counts import NegativeBinomial, Poisson
from skspatial.families.tweedie import Tweedie

__all__ = [
    "Binomial",
    "Family",
    "Gamma",
    "Gaussian",
    "NegativeBinomial",
    "Poisson",
    "StudentT",
    "Tweedie",
]
