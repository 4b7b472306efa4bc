"""Pairs of rows by their distance, sampled where there are too many."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from skspatial._types import Array

# The 8 million pairs among this many rows tell how common each distance is.
_PILOT_ROWS = 4000
# Pairs drawn within many small batches involve more rows, and so vary less, than those of one.
_BATCHES = 64


def pairs_by_bin(
    points: Array, edges: Array, max_pairs: int, rng: np.random.Generator
) -> Iterator[tuple[Array, ...]]:
    """Yield batches of pairs: both rows, their distance, and the index of its upper edge.

    Each pass serves the bins in the upper half of a radius, with as many rows to a batch as
    ``max_pairs`` allows there. The first pass that can afford all rows serves all that is left.
    """
    n_rows, order = len(points), rng.permutation(len(points))
    pilot = KDTree(points[order[:_PILOT_ROWS]])
    top = len(edges) - 1
    while top >= 0:
        radius = edges[top] * (1 + 1e-12)  # The tree may round a distance the other way.
        share = (pilot.count_neighbors(pilot, radius) - pilot.n + 1) / pilot.n**2
        affordable = 2 * max_pairs / share
        size = int(max(affordable / n_rows, np.sqrt(affordable / _BATCHES), 2))
        bottom = 0 if size >= n_rows else np.searchsorted(edges, edges[top] / 2)
        for start in range(0, min(n_rows, _BATCHES * size), size):
            rows = order[start : start + size]
            first, second = rows[KDTree(points[rows]).query_pairs(radius, output_type="ndarray").T]
            lags = np.linalg.norm(points[first] - points[second], axis=1)
            bin_of = np.searchsorted(edges, lags)
            served = (bin_of >= bottom) & (bin_of <= top)
            yield first[served], second[served], lags[served], bin_of[served]
        top = int(bottom) - 1


def along(first: Array, second: Array, angle: float, geographic: bool) -> Array:
    """Project each pair's separation on a direction, which on a sphere is read at its midpoint."""
    step = second - first
    east, north = step[:, 0], step[:, 1]
    if geographic:
        x, y, z = (first + second)[:, :3].T
        longitude, latitude = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        east = step[:, 1] * np.cos(longitude) - step[:, 0] * np.sin(longitude)
        outward = step[:, 0] * np.cos(longitude) + step[:, 1] * np.sin(longitude)
        north = step[:, 2] * np.cos(latitude) - outward * np.sin(latitude)
    return east * np.cos(np.radians(angle)) + north * np.sin(np.radians(angle))
