"""Empirical variograms, in bounded time and memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from skspatial._types import Array
from skspatial.kernels.space import extent
from skspatial.pipelines import final_estimator
from skspatial.tables import Table, find_coordinates, read_response, to_cartesian

__all__ = ["Variogram", "empirical_variogram", "field_variogram", "residual_variogram"]

# The 8 million pairs among this many rows tell how common each distance is.
_PILOT_ROWS = 4000
# Pairs drawn within many small batches involve more rows, and so vary less, than those of one.
_BATCHES = 64
# Averaging this many leaves a fifth of one draw's scatter.
_FIELD_DRAWS = 25


@dataclass(frozen=True)
class Variogram:
    """Semivariance by distance. Empty bins are left out, and pairs at one site come at lag zero.

    Attributes
    ----------
    lags : ndarray of shape (n_bins,)
        Mean distance of the pairs in each bin.
    semivariance : ndarray of shape (n_bins,)
    n_pairs : ndarray of shape (n_bins,)
        Number of pairs averaged.
    angle : float or None
        The direction, or None for all directions.
    units : str
        Of the lags; empty where unknown.
    """

    lags: Array
    semivariance: Array
    n_pairs: Array
    angle: float | None
    units: str


def empirical_variogram(
    X: Any,
    y: ArrayLike,
    *,
    coords: Any = None,
    metric: str = "auto",
    bins: int | ArrayLike = 15,
    max_lag: float | None = None,
    angle: float | None = None,
    tolerance: float = 22.5,
    within: ArrayLike | None = None,
    max_pairs: int = 2_000_000,
    random_state: Any = 0,
) -> Variogram:
    """Estimate γ(h) = mean of (yᵢ − yⱼ)² / 2 over the pairs of rows about h apart.

    Parameters
    ----------
    X : array-like or data frame of shape (n, n_features)
    y : array-like of shape (n,) or (n, k)
        Several columns, such as the draws of ``sample_y``, give the mean of their variograms.
    coords, metric
        As for the estimators. Geographic lags are chords, in km.
    bins : int or array-like, default=15
        A number of equal bins, or their edges. A bin includes its upper edge.
    max_lag : float, optional
        The end of the last equal bin. The default is about the median distance between sites.
    angle : float, optional
        Use only pairs in this direction: degrees counter-clockwise from the first axis, or east.
    tolerance : float, default=22.5
        Degrees to either side of ``angle``.
    within : array-like of shape (n,), optional
        Labels, such as the day. Only rows with equal labels are paired.
    max_pairs : int, default=2_000_000
        Distances within which there are more pairs than about this are estimated from a random
        sample, in which every pair is equally likely. Shorter distances stay exact.
    random_state : int or Generator, default=0
        Seed of that sample.

    Examples
    --------
    >>> empirical_variogram([[0], [1], [2]], [0, 2, 6], bins=[0, 1, 2]).semivariance
    array([ 5., 18.])
    """
    coordinates, layout = find_coordinates(X, coords, metric)
    columns = np.asarray(y).T if np.ndim(y) == 2 else [y]
    values = [read_response(column, len(coordinates)) for column in columns]
    points = to_cartesian(coordinates, layout.metric)
    geographic = layout.metric == "geographic"
    if not np.ptp(points, axis=0).any():
        raise ValueError("A variogram needs at least two distinct sites.")
    if angle is not None and not (np.isfinite(angle) and coordinates.shape[1] > 1):
        raise ValueError(f"angle needs two coordinates and a finite value, got {angle!r}.")
    if not 0 < tolerance <= 90:
        raise ValueError(f"tolerance must be above 0 and at most 90 degrees, got {tolerance!r}.")
    if not max_pairs >= 1:
        raise ValueError(f"max_pairs must be at least 1, got {max_pairs!r}.")
    edges = _edges(bins, max_lag, points)
    # On one more axis, rows with different labels lie beyond the last bin.
    points = np.column_stack([points, 2 * edges[-1] * _codes(within, len(points))])

    totals = np.zeros((3, len(edges)))
    rng = np.random.default_rng(random_state)
    for first, second, lags, bin_of in _pairs(points, edges, max_pairs, rng):
        used = np.ones(len(lags))
        if angle is not None:
            along = _along(points[first], points[second], angle, geographic)
            used *= np.abs(along) >= lags * np.sin(np.radians(90 - tolerance))
        halves = sum((each[first] - each[second]) ** 2 for each in values) / (2 * len(values))
        totals += [np.bincount(bin_of, used * each, len(edges)) for each in (1, lags, halves)]
    filled = totals[0] > 0
    filled[0] &= edges[0] == 0
    if not filled.any():
        raise ValueError("No pair of rows falls in any bin. Increase max_lag or tolerance.")
    n_pairs, lag_sums, half_sums = totals[:, filled]
    return Variogram(
        lag_sums / n_pairs,
        half_sums / n_pairs,
        n_pairs.astype(int),
        None if angle is None else angle % 180,
        "km" if geographic else layout.units[0],
    )


def residual_variogram(fitted: Any, **options: Any) -> Variogram:
    """Estimate the variogram of the training response less the fitted trend, on the latent scale.

    Lags run along the first two coordinates. If there are more, such as time, only rows that are
    level in those are paired: equal, or else in the same one of √n quantile slices.

    Parameters
    ----------
    fitted : estimator
        A fitted spatial estimator, bare or wrapped.
    **options
        ``bins``, ``max_lag``, ``angle`` and so on, as in :func:`empirical_variogram`.
    """
    estimator = _single_model(fitted)
    coordinates, residuals = estimator.residuals()
    return _along_map(estimator, coordinates, residuals, options)


def field_variogram(fitted: Any, **options: Any) -> Variogram:
    """Average the empirical variograms of posterior draws of the field at the training sites.

    This suits counts and labels, whose residuals on the link scale are mostly sampling noise. The
    parameters and the pairs are those of :func:`residual_variogram`.
    """
    estimator = _single_model(fitted)
    sites, layout = np.unique(estimator.residuals()[0], axis=0), estimator._layout
    covariates = np.zeros((len(sites), len(layout.covariate_names)))
    table = Table(sites, covariates, {}, np.zeros((len(sites), len(layout.level_columns))))
    targets = estimator._fitted.targets(table, np.ones(len(sites)))
    batches = estimator._joint_draws(targets, _FIELD_DRAWS, "field", np.random.default_rng(0))
    return _along_map(estimator, sites, np.hstack(list(batches)), options)


def _single_model(fitted: Any) -> Any:
    estimator = final_estimator(fitted)
    if hasattr(estimator, "estimators_"):
        raise ValueError("There is one model for each class: pass one of its estimators_.")
    return estimator


def _along_map(
    estimator: Any, coordinates: Array, values: Array, options: dict[str, Any]
) -> Variogram:
    if coordinates.shape[1] > 2:
        slices = np.column_stack([_slices(axis) for axis in coordinates[:, 2:].T])
        options.setdefault("within", np.unique(slices, axis=0, return_inverse=True)[1])
    found = empirical_variogram(coordinates[:, :2], values, metric=estimator.metric_, **options)
    return replace(found, units=found.units or estimator._layout.units[0])


def _slices(values: Array) -> Array:
    levels, n_slices = np.unique(values), int(np.sqrt(len(values)))
    if len(levels) > n_slices:
        levels = np.quantile(values, np.linspace(0, 1, n_slices + 1)[1:])
    return np.searchsorted(levels, values)


def _edges(bins: Any, max_lag: float | None, points: Array) -> Array:
    if isinstance(bins, int | np.integer):
        if bins < 1 or not (max_lag is None or 0 < max_lag < np.inf):
            raise ValueError(f"bins and max_lag must be positive, got {bins} and {max_lag}.")
        return np.linspace(0, max_lag or extent(points) / 2, bins + 1)
    edges = np.asarray(bins, dtype=float)
    if max_lag is not None:
        raise ValueError("Give either max_lag or the edges of the bins, not both.")
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError(f"bins must be a whole number or increasing edges, got {bins!r}.")
    if edges[0] < 0 or np.isinf(edges[-1]):
        raise ValueError(f"The edges in bins must be finite and not negative, got {bins!r}.")
    return edges


def _codes(labels: ArrayLike | None, n_rows: int) -> Array:
    if labels is None:
        return np.zeros(n_rows)
    if np.shape(labels) != (n_rows,):
        raise ValueError(f"within needs one label for each of the {n_rows} rows.")
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def _pairs(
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


def _along(first: Array, second: Array, angle: float, geographic: bool) -> Array:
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
