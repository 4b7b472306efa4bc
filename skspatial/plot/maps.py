"""Maps of prediction, uncertainty and exceedance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skspatial._types import Array
from skspatial.grids.cells import Cells
from skspatial.grids.inputs import Inputs
from skspatial.grids.lattice import Lattice, map_coordinates
from skspatial.pipelines import final_estimator, predict_distribution
from skspatial.plot._axes import COLOURS, class_index, label_axes, one_axes, with_units
from skspatial.tables import find_coordinates

# Nearer the poles, a degree of longitude is too short to scale a map by.
_HIGHEST_LATITUDE = 80
# Markers share this area, in points², so that they neither vanish nor hide each other.
_INK = 12_000
# The cells of an emptier grid would be specks, so they are drawn as dots.
_LEAST_FILLED = 0.02


def prediction(fitted: Any, X: Any, **options: Any) -> Axes:
    """Map the predictive mean, which for a classifier is a probability.

    Parameters
    ----------
    fitted : estimator
        A fitted spatial estimator, bare or wrapped.
    X : array-like, data frame or xarray raster
        Rows as for ``predict``, or a raster as for :func:`skspatial.grids.predict_raster`.
    kind : {"observation", "mean", "field"}, optional
        As in ``predict_distribution``.
    class_label : optional
        Which class to show, of more than two.
    coords : list of str or int, optional
        The coordinate columns of the training table, if a pipeline hides them.
    **options
        ``ax``, ``label``, ``units`` and matplotlib's options, as in :func:`surface`.
    """
    return _map(fitted, X, lambda each: each.mean(), **{"label": "predicted mean"} | options)


def uncertainty(fitted: Any, X: Any, *, coverage: float | None = None, **options: Any) -> Axes:
    """Map the predictive standard deviation, or with ``coverage`` the width of that interval.

    The other parameters are those of :func:`prediction`.
    """

    def spread(distribution: Any) -> Array:
        if coverage is None:
            return distribution.std()
        return np.diff(distribution.interval(coverage))[..., 0]

    label = "predictive sd" if coverage is None else f"width of the {100 * coverage:g}% interval"
    return _map(fitted, X, spread, **{"label": label, "cmap": "magma"} | options)


def exceedance(fitted: Any, X: Any, threshold: float, **options: Any) -> Axes:
    """Map P(Y > threshold), on a scale from 0 to 1 that is palest where the answer is least sure.

    The other parameters are those of :func:`prediction`.
    """
    style: dict[str, Any] = {"label": f"probability of exceeding {threshold:g}", "cmap": "RdYlBu_r"}
    if "norm" not in options:
        style |= {"vmin": 0, "vmax": 1}
    return _map(fitted, X, lambda each: each.sf(threshold), **style | options)


def surface(
    X: Any,
    values: ArrayLike,
    *,
    ax: Axes | None = None,
    label: str = "",
    units: str | None = None,
    coords: Any = None,
    metric: str = "auto",
    colorbar: bool = True,
    **style: Any,
) -> Axes:
    """Map any value of each row, such as the data, a bound of an interval or a joint draw.

    The cells of a regular grid are drawn as an image, other sites as dots, and a single coordinate
    as a line. Rows at one site show their mean. NaN is left blank.

    Parameters
    ----------
    X : array-like or data frame of shape (n, n_features)
    values : array-like of shape (n,)
    ax : matplotlib.axes.Axes, optional
    label : str, optional
        What the values are, with their units.
    units : str, optional
        The units of the coordinates, if X does not tell.
    coords, metric
        As for the estimators.
    colorbar : bool, default=True
    **style
        Passed to matplotlib: ``cmap``, ``vmin``, ``norm`` and so on.
    """
    coordinates, layout = find_coordinates(X, coords, metric)
    if not np.can_cast(np.asarray(values).dtype, np.longdouble):
        raise ValueError("values must be numbers. For labels, map their codes or a probability.")
    values = np.asarray(values, dtype=float)
    if values.shape != (len(coordinates),):
        raise ValueError(f"values must have shape ({len(coordinates)},), not {values.shape}.")
    sites, site_of = np.unique(map_coordinates(coordinates, layout), axis=0, return_inverse=True)
    values = np.bincount(site_of, values) / np.bincount(site_of)
    geographic = layout.metric == "geographic"
    defaults = ("longitude", "latitude") if geographic else ("x", "y")
    names = [
        with_units(default if layout.has_geometry or isinstance(key, int) else key, units or unit)
        for key, unit, default in zip(layout.coords, layout.units, defaults, strict=False)
    ]
    ax = one_axes(ax)
    if len(names) == 1:
        along = (86_400 * sites[:, 0]).astype("datetime64[s]") if layout.time_axes else sites[:, 0]
        with rc_context({"date.converter": "concise"}):
            ax.plot(along, values, color=COLOURS[0])
        label_axes(ax, str(layout.coords[0]) if layout.time_axes else names[0], label)
        return ax

    style = {"cmap": "viridis"} | style
    drawn: Any
    lattice = Lattice.find(sites)
    if lattice and len(sites) >= _LEAST_FILLED * lattice.x.size * lattice.y.size:
        drawn = ax.pcolormesh(lattice.x, lattice.y, lattice.fill(values), rasterized=True, **style)
    else:
        dots = {"s": np.clip(_INK / len(sites), 0.5, 40), "linewidths": 0} | style
        drawn = ax.scatter(sites[:, 0], sites[:, 1], c=values, **dots)
    latitude = min(abs(sites[:, 1].min() + sites[:, 1].max()) / 2, _HIGHEST_LATITUDE)
    ax.set_aspect(1 / np.cos(np.radians(latitude)) if geographic else 1)
    ax.ticklabel_format(useOffset=False, style="plain")
    width, height = np.ptp(sites[:, :2], axis=0) * [1, ax.get_aspect()]
    ax.locator_params("y", nbins=5)
    ax.locator_params("x", nbins=5 if width > 0.9 * height else 3)
    label_axes(ax, names[0], names[1])
    if colorbar:  # An inset keeps the map's height, whatever its aspect.
        bar = ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
        bar.set_label(label, parse_math=False)
    return ax


def _map(
    fitted: Any,
    X: Any,
    summarise: Callable[[Any], Array],
    *,
    kind: str | None = None,
    class_label: Any = None,
    coords: Any = None,
    **options: Any,
) -> Axes:
    estimator = final_estimator(fitted)
    index = class_index(estimator, class_label)
    if hasattr(X, "dims"):
        cells = Cells(fitted, X, coords)
        if cells.valid.size > cells.valid.sizes[cells.x] * cells.valid.sizes[cells.y]:
            raise ValueError(f"The raster has dimensions {cells.valid.dims}: select one map.")
        X, sites, keys = cells.table(), cells.centres(), None
    else:
        sites, keys = X, Inputs.of(fitted, coords).keys(X)
        if estimator.metric_ == "geographic" and not estimator.layout_.has_geometry:
            options.setdefault("metric", "geographic")
    values = summarise(predict_distribution(fitted, X, **({"kind": kind} if kind else {})))
    return surface(sites, values if index is None else values[:, index], coords=keys, **options)
