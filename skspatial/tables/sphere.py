"""Longitude and latitude."""

import numpy as np
from scipy.special import cosdg, sindg

from skspatial._types import Array

#: The mean radius of the WGS 84 ellipsoid.
EARTH_RADIUS_KM = 6371.0088
# Adding 360 changes a float's last bits. Rounding to 0.1 mm on the ground takes that back.
_DECIMALS = 9
# Ocean data often run past 360 to keep a basin whole; two turns are no longer a longitude.
_LONGITUDE_LIMIT = 720


def to_cartesian(coordinates: Array, metric: str) -> Array:
    """Return points whose straight-line distances are those of ``metric``.

    Under ``"geographic"``, (λ, φ) becomes R (cos φ cos λ, cos φ sin λ, sin φ) in km.

    Parameters
    ----------
    coordinates : ndarray of shape (n, c)
        Under ``"geographic"``: longitude and latitude in degrees, then any others.
    metric : {"euclidean", "geographic"}

    Returns
    -------
    ndarray of shape (n, c), or (n, c + 1) under ``"geographic"``
    """
    if metric != "geographic":
        return coordinates
    longitude, latitude = coordinates[:, 0], coordinates[:, 1]
    from_axis = EARTH_RADIUS_KM * cosdg(latitude)
    points = np.column_stack(
        [
            from_axis * cosdg(longitude),
            from_axis * sindg(longitude),
            EARTH_RADIUS_KM * sindg(latitude),
            coordinates[:, 2:],
        ]
    )
    points += 0.0  # At a pole, -0.0 and 0.0 must be one site even when compared as bytes.
    return points


def wrap_degrees(longitude: Array, latitude: Array, names: list[str | int]) -> list[Array]:
    """Check both angles, and return them with the longitude in [-180, 180)."""
    latitude = latitude.round(_DECIMALS)
    for angle, name, values, limit in (
        ("Latitude", names[1], latitude, 90),
        ("Longitude", names[0], longitude, _LONGITUDE_LIMIT),
    ):
        if (beyond := np.flatnonzero(np.abs(values) > limit)).size:
            raise ValueError(
                f"{angle} (column {name!r}) is {values[beyond[0]]:g} in row {beyond[0]}, beyond "
                f"±{limit}. Are longitude and latitude swapped? If the coordinates are in "
                "projected units such as metres, pass metric='euclidean'."
            )
    longitude = ((longitude + 180) % 360 - 180).round(_DECIMALS)
    longitude[longitude == 180] = -180
    return [longitude + 0.0, latitude]
