"""Correlation functions as tables of cubic pieces in r², so that compiled loops know no kernel.

A piece is indexed by the exponent and the top mantissa bits of the float r², which spaces the
pieces geometrically and needs neither a square root nor a logarithm.
"""

from functools import lru_cache
from typing import Any

import joblib
import numpy as np

from skspatial._types import Array
from skspatial.kernels.base import StationaryKernel

#: Of the 52 mantissa bits, the top 6 index a piece: 64 pieces an octave give errors near 1e-10.
SHIFT = 46
#: The table spans r from 2^-34, below which sites are as good as equal, to 2^14.
SMALLEST, LARGEST = 2.0**-68, 2.0**28
FIRST, LAST = (int(np.float64(end).view(np.int64)) >> SHIFT for end in (SMALLEST, LARGEST))

_EDGES = (np.arange(FIRST, LAST + 1) << SHIFT).view(np.float64)
_WIDTHS = np.diff(_EDGES)[:, None]
_CHEBYSHEV = (1 - np.cos(np.pi * (np.arange(4) + 0.5) / 4)) / 2
_NODES = np.sqrt(_EDGES[:-1, None] + _WIDTHS * _CHEBYSHEV)
_TO_COEFFICIENTS = np.linalg.inv(np.vander(_CHEBYSHEV, increasing=True)).T
_PER_WIDTH = _WIDTHS ** -np.arange(4.0)

# A function that is analytic for r > 0 is known to rounding error from 18 values an octave.
_PIECES = 2 ** (52 - SHIFT)
_COARSE = np.polynomial.chebyshev.chebpts1(18)
_COARSE_NODES = np.sqrt(_EDGES[:-1:_PIECES, None] * (1.5 + _COARSE / 2))
_REFINE = np.linalg.solve(
    np.polynomial.chebyshev.chebvander(_COARSE, 17).T,
    np.polynomial.chebyshev.chebvander(2 * _NODES[:_PIECES].ravel() ** 2 / SMALLEST - 3, 17).T,
)
#: For such a function, a table is the cheaper way to evaluate it at more points than this.
TABLE_NODES = 2 * _COARSE_NODES.size

_NOT_SHAPE = ("range", "sd", "anisotropic", "columns")


def tabulate(kernel: StationaryKernel) -> Array:
    """Return the coefficients (pieces, 4) of each piece, in powers of r² less its left edge."""
    return _tabulate(_Shape(kernel))


def look_up(table: Array, squared: Array) -> Array:
    """Evaluate a table at r² in NumPy."""
    squared = np.fmin(np.maximum(squared, SMALLEST), LARGEST)  # NaN too ends up inside.
    piece = (squared.view(np.int64) >> SHIFT) - FIRST
    offset = squared - _EDGES[piece]
    c0, c1, c2, c3 = np.moveaxis(table.take(piece, axis=0), -1, 0)
    return c0 + offset * (c1 + offset * (c2 + offset * c3))


class _Shape:
    """A kernel as a cache key, equal to others of the same correlation function."""

    def __init__(self, kernel: StationaryKernel) -> None:
        self.kernel = kernel
        shape = {name: value for name, value in vars(kernel).items() if name not in _NOT_SHAPE}
        self.key = (type(kernel), joblib.hash(shape) if shape else None)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: Any) -> bool:
        return self.key == other.key


@lru_cache(maxsize=80)  # Holds the shapes of all the draws that one prediction averages over.
def _tabulate(shape: _Shape) -> Array:
    nodes = _COARSE_NODES if shape.kernel.analytic else _NODES
    values = np.asarray(shape.kernel.correlation(nodes.ravel()), float).reshape(nodes.shape)
    if shape.kernel.analytic:
        values = (values[:, :1] + (values - values[:, :1]) @ _REFINE).reshape(_NODES.shape)
    table = np.zeros((len(_EDGES), 4))
    # Differences keep the rounding error of a nearly constant piece out of its slope.
    table[:-1] = (values - values[:, :1]) @ _TO_COEFFICIENTS * _PER_WIDTH
    table[:-1, 0] += values[:, 0]
    table[0] = 1, 0, 0, 0
    table[-1, 0] = values[-1, -1]
    return table
