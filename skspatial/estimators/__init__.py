"""The scikit-learn estimators."""

from skspatial.estimators.classifier import SpatialGLMMClassifier
from skspatial.estimators.glmm import PoissonRegressor, SpatialGLMMRegressor
from skspatial.estimators.kriging import BayesianKrigingRegressor

__all__ = [
    "BayesianKrigingRegressor",
    "PoissonRegressor",
    "SpatialGLMMClassifier",
    "SpatialGLMMRegressor",
]
