"""Point geometry and its coordinate reference system, through GeoPandas' own methods."""

import numpy as np

from skspatial._types import Array
from skspatial.tables.column import Column, refuse_missing
from skspatial.tables.source import Source


def describe_crs(source: Source) -> tuple[str | None, str]:
    """Return the geometry's CRS as WKT, and its unit: "degrees" for longitude and latitude."""
    crs = source.native.iloc[:, source.geometry].array.crs
    if crs is None:
        return None, ""
    unit = crs.axis_info[0].unit_name
    if crs.is_geographic and not unit.lower().startswith("degree"):
        raise ValueError(f"The CRS of X measures angles in {unit}. Use X.to_crs(4326).")
    return crs.to_wkt(), "degrees" if crs.is_geographic else unit


def read_points(source: Source, names: list[str], crs: str | None) -> list[Array]:
    """Return the x and y of the points, reprojected to ``crs``.

    A plain frame may give them, already in that CRS, in the two columns ``names``.
    """
    if source.geometry is None:
        if source.names is None or not set(names) <= set(source.names):
            raise ValueError(
                "The training data had point geometry, but X has none. Pass a GeoDataFrame, or "
                f"a frame with the columns {names} in the training data's CRS."
            )
        return [source.column(source.names.index(name)).numbers() for name in names]
    title = f"The geometry column {source.native.columns[source.geometry]!r} of X"
    points = source.native.iloc[:, source.geometry].array
    refuse_missing(title, points.isna() | points.is_empty)
    shapes = points.geom_type
    if (others := np.flatnonzero(shapes != "Point")).size:
        raise ValueError(
            f"{title} must hold points, but row {others[0]} is a {shapes[others[0]]}. "
            "X.set_geometry(X.representative_point()) gives one point a row."
        )
    if (points.crs is None) != (crs is None):
        raise ValueError(
            f"{title} has {'no' if crs else 'a'} CRS, but the training data had "
            f"{'one' if crs else 'none'}. Give both their CRS with set_crs."
        )
    if crs is not None and points.crs.to_wkt() != crs:
        points = points.to_crs(crs)
    return [Column.from_array(title, axis).numbers() for axis in (points.x, points.y)]
