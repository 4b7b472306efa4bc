"""The hot loop: the normal distribution of each target given its few neighbours.

Sites are factorised in batches whose last axis is the site, so that each scalar step of the
Cholesky factorisation is a vector instruction across sites.
"""

import numpy as np

from skspatial._types import Array
from skspatial.kernels.covariance import Covariance
from skspatial.kernels.table import tabulate
from skspatial.solvers._compile import compiled
from skspatial.solvers.lanes import LANES, inverse_root, load, look_up, repeat, store


class Conditioner:
    """Conditions targets on neighbours among ``points``, whose values carry ``noise`` variance."""

    def __init__(self, covariance: Covariance, points: Array, noise: Array) -> None:
        self.covariance = covariance
        self.placed, edges = _place(covariance, points)
        self.diagonal = covariance.variance + noise
        self.tables = np.stack([tabulate(factor.kernel) for factor in covariance.factors])
        # One row per factor of each term: its table, its columns, and its place in the term.
        self.plan = np.array(
            [
                (index, edges[index], edges[index + 1], index == term[0], index == term[-1])
                for term in covariance.terms
                for index in term
            ]
        )
        self.variances = np.repeat(covariance.variances, [len(t) for t in covariance.terms]) * 1.0

    def of_points(self, rows: slice, neighbors: Array) -> tuple[Array, Array]:
        """Return the weights (n, m) and variances (n,) of some of the points' own values."""
        return self._condition(self.placed[rows], self.diagonal[rows], neighbors)

    def of_targets(self, targets: Array, neighbors: Array) -> tuple[Array, Array]:
        """Return the weights (n, m) and variances (n,) of the noise-free field at new points."""
        placed, _ = _place(self.covariance, targets)
        own = np.full(len(targets), float(self.covariance.variance))
        return self._condition(placed, own, neighbors)

    def _condition(self, targets: Array, own: Array, neighbors: Array) -> tuple[Array, Array]:
        kernel = (self.tables, self.plan, self.variances)
        targets, own = np.ascontiguousarray(targets), np.ascontiguousarray(own)
        return _condition(self.placed, self.diagonal, targets, own, neighbors, *kernel)


def _place(covariance: Covariance, points: Array) -> tuple[Array, Array]:
    """The points as each factor sees them, side by side, and where each factor's columns begin.

    The loops are written for two axes or more, so a lone axis gets a second of zeros.
    """
    parts = [factor.place(points) for factor in covariance.factors]
    edges = np.cumsum([0] + [max(part.shape[1], 2) for part in parts])
    placed = np.zeros((len(points), edges[-1]))
    for part, edge in zip(parts, edges, strict=False):
        for axis, column in enumerate(part.T, edge):
            placed[:, axis] = column
    return placed, edges


@compiled
def _condition(
    points: Array,
    diagonal: Array,
    targets: Array,
    own: Array,
    neighbors: Array,
    tables: Array,
    plan: Array,
    variances: Array,
) -> tuple[Array, Array]:
    n_targets, count = neighbors.shape
    n_axes, size = points.shape[1], count + 1  # The target comes last, after its neighbours.
    weights, conditional = np.empty((n_targets, count)), np.empty(n_targets)
    local, pivots = _aligned(n_axes * size), _aligned(size)
    matrix, product = _aligned(_row(size)), _aligned(_row(size))
    for start in range(0, n_targets, LANES):
        for lane in range(LANES):
            site = min(start + lane, n_targets - 1)
            others = neighbors[site]
            for slot in range(count):
                other = np.uint32(max(others[slot], 0))
                # Padding gets a variance so vast that it tells nothing.
                pivots[slot, lane] = diagonal[other] if others[slot] >= 0 else 1e100
                local[slot, lane] = points[other, 0]
                local[np.uint32(size + slot), lane] = points[other, 1]
            pivots[count, lane] = own[site]
            for axis in range(n_axes):
                for slot in range(count if axis > 1 else 0):
                    other = np.uint32(max(others[slot], 0))
                    local[np.uint32(axis * size + slot), lane] = points[other, axis]
                local[axis * size + count, lane] = targets[site, axis]
        _fill(matrix, product, size, local, tables, plan, variances)
        _factorise(matrix, pivots, size)
        last = matrix[_row(count) :]
        for lane in range(min(LANES, n_targets - start)):
            conditional[start + lane] = pivots[count, lane]
            for slot in range(count):
                weights[start + lane, slot] = last[slot, lane] * (
                    neighbors[start + lane, slot] >= 0
                )
    return weights, conditional


@compiled
def _aligned(n_rows: int) -> Array:
    """An array (n_rows, LANES) whose rows do not straddle 64-byte cache lines."""
    buffer = np.empty(n_rows * LANES + 8)
    skip = (8 - buffer.ctypes.data // 8 % 8) % 8
    return buffer[skip : skip + n_rows * LANES].reshape(n_rows, LANES)


@compiled
def _row(row: int) -> int:
    """Where a row begins in a packed triangle, which leaves the diagonal out."""
    return row * (row - 1) >> 1


@compiled
def _fill(
    matrix: Array,
    product: Array,
    size: int,
    local: Array,
    tables: Array,
    plan: Array,
    variances: Array,
) -> None:
    """Write the covariances below the diagonal."""
    adds = False
    for step in range(len(plan)):
        index, first_axis, stop_axis, opens, closes = plan[step]
        table, variance = index * tables.shape[1], repeat(variances[step])
        out = matrix if closes else product
        x, y = first_axis * size, (first_axis + 1) * size
        for row in range(1, size):
            row_x, row_y, start = load(local, x + row), load(local, y + row), _row(row)
            for column in range(row):
                across, along = row_x - load(local, x + column), row_y - load(local, y + column)
                squared, at = across * across + along * along, start + column
                for axis in range(first_axis + 2, stop_axis):
                    gap = load(local, axis * size + row) - load(local, axis * size + column)
                    squared += gap * gap
                value = look_up(tables, table, squared) * (variance if opens else load(product, at))
                store(out, at, value + load(matrix, at) if adds and closes else value)
        adds = adds or closes > 0


@compiled
def _factorise(matrix: Array, pivots: Array, size: int) -> None:
    """Leave the kriging weights in the last row, and the variance in the last pivot."""
    for column in range(size - 1):
        scale, theirs = inverse_root(load(pivots, column)), _row(column)
        store(pivots, column, scale)
        for row in range(size - 1, column, -2):  # Two rows at a time share their loads.
            upper = max(row - 1, column + 1)
            low, high = _row(row), _row(upper)
            first, second = load(matrix, low + column), load(matrix, high + column)
            for inner in range(column):
                shared = load(matrix, theirs + inner)
                first -= load(matrix, low + inner) * shared
                second -= load(matrix, high + inner) * shared
            first, second = first * scale, second * scale
            store(matrix, low + column, first)
            store(matrix, high + column, second)
            lower_pivot, upper_pivot = load(pivots, row), load(pivots, upper)
            store(pivots, row, lower_pivot - first * first)
            store(pivots, upper, upper_pivot - second * second)
    last = _row(size - 1)
    for row in range(size - 2, -1, -1):
        weight = load(matrix, last + row) * load(pivots, row)
        store(matrix, last + row, weight)
        for column in range(row):
            rest = load(matrix, last + column) - load(matrix, _row(row) + column) * weight
            store(matrix, last + column, rest)
