"""The Euclidean space in which kernels measure distance."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from skspatial._types import Array
from skspatial.tables import to_cartesian

#: Distances among this many sites estimate a study area's extent to within a few percent.
_EXTENT_SITES = 300


@dataclass(frozen=True)
class Space:
    """Maps coordinates to points, centred on the study area.

    On the sphere a point is (east, north, up) in km, in a frame that touches the globe at the
    centre of the sites, followed by any further coordinates.
    """

    metric: str
    origin: Array
    frame: Array
    varies: Array

    @classmethod
    def learn(cls, coordinates: Array, metric: str) -> "Space":
        points = to_cartesian(coordinates, metric)
        origin, frame = np.median(points, axis=0), np.eye(3)
        varies = np.ptp(points, axis=0) > 0
        if metric == "geographic":
            origin[:3] = x, y, z = points[:, :3].mean(axis=0)
            lon, lat = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
            east = [-np.sin(lon), np.cos(lon), 0]
            up = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
            frame = np.array([east, np.cross(up, east), up])
            varies[:3] = varies[:3].any()
        return cls(metric, origin, frame, varies)

    @property
    def geographic(self) -> bool:
        return self.metric == "geographic"

    def embed(self, coordinates: Array) -> Array:
        points = to_cartesian(coordinates, self.metric) - self.origin
        if self.geographic:  # Not BLAS, whose rounding depends on the row: equal sites stay equal.
            points[:, :3] = sum(points[:, [axis]] * self.frame[:, axis] for axis in range(3))
        return points

    def point_axes(self, coordinate_axes: tuple[int, ...]) -> list[int]:
        """Return the columns of the points that stand for the given coordinates."""
        if not self.geographic:
            return sorted(coordinate_axes)
        if (0 in coordinate_axes) != (1 in coordinate_axes):
            raise ValueError(
                "Under the geographic metric, a kernel's columns must hold both longitude and "
                "latitude, or neither."
            )
        others = sorted(axis + 1 for axis in coordinate_axes if axis > 1)
        return [0, 1, 2, *others] if 0 in coordinate_axes else others

    def is_regional(self, points: Array) -> bool:
        """Whether east and north mean much the same at all sites: they span under 60° of arc."""
        return not self.geographic or np.ptp(points[:, 2]) < 6371 * (1 - np.cos(np.radians(60)))


def distinct_rows(points: Array) -> tuple[Array, Array]:
    """As ``np.unique`` gives ``index`` and ``inverse`` along axis 0, but several times faster."""
    order = np.lexsort(points.T[::-1])
    is_new = np.append(True, (np.diff(points[order], axis=0) != 0).any(axis=1))
    inverse = np.empty(len(points), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse


def extent(points: Array) -> float:
    """Twice the median distance between distinct points: a width that ignores stray sites."""
    chosen = _some_distinct(points)[:_EXTENT_SITES]
    return 2 * float(np.median(pdist(chosen))) if len(chosen) > 1 else 1.0


def scales_seen(points: Array, unit: float) -> tuple[float, float]:
    """The typical distance to a fifth neighbour, and the diameter of nine tenths of the points.

    Both are divided by ``unit``. They lie far apart in clusters or separate regions.
    """
    chosen = _some_distinct(points)
    if len(chosen) < 10:
        return 1.0, 1.0
    fifth = np.median(KDTree(chosen).query(chosen[:_EXTENT_SITES], k=[6])[0])
    radius = np.quantile(
        np.linalg.norm(chosen - np.median(chosen, axis=0), axis=1), 0.9, method="lower"
    )
    return fifth / unit, 2 * radius / unit


def _some_distinct(points: Array) -> Array:
    """A bounded sample of the distinct points, in random order."""
    if len(points) > 20 * _EXTENT_SITES:
        points = points[np.random.default_rng(0).choice(len(points), 20 * _EXTENT_SITES, False)]
    first, _ = distinct_rows(points)
    return points[np.random.default_rng(0).permutation(np.sort(first))]
