"""The rules for which columns are coordinates, and whether they are degrees."""

import re
import warnings
from typing import Any

import numpy as np

from skspatial._types import Array
from skspatial.tables.source import Source, as_keys, locate

# The names of the first and second axis. Only the first pair is in degrees.
_PAIRS = (
    ({"lon", "long", "lng", "longitude"}, {"lat", "latitude"}),
    ({"x", "xcoord", "utmx"}, {"y", "ycoord", "utmy"}),
    ({"easting", "eastings"}, {"northing", "northings"}),
)
# Words that leave the meaning alone, as in "x_coord", "decimalLatitude" or "Easting (m)".
_FILLER = re.compile(r"coord(inate)?s?|decimal|deg(rees?)?|dd|wgs(84)?|utm|k?m|point|geometry")
_SCALER_PREFIX = re.compile(r"(scale|normali[sz]|quantile|powertransformer).*__", re.IGNORECASE)
# A scaler's output has mean 0 and sd 1 to this precision, even in float32.
_SCALER_TOLERANCE = 1e-5


def choose_coordinates(source: Source, coords: Any, reserved: list[int]) -> list[int]:
    """Return the positions of the coordinate columns. Geometry comes first, twice: x and y."""
    free = [position for position in range(source.n_columns) if position not in reserved]
    if coords is not None:
        chosen = _given(source, coords, reserved)
    elif source.geometry is not None:
        chosen = [source.geometry]
    elif not free:
        raise ValueError(f"X has {source.n_columns} feature(s), and none is left as a coordinate.")
    elif source.names is None:
        chosen = free[:2]
        _warn_if_moved(source, free)
    else:
        chosen = _by_name(source.names, free)
    if source.geometry is not None and source.geometry in chosen:
        first = [source.geometry] * 2
    else:
        names = source.names or []
        first = next(iter(named_pairs(names, chosen) or named_pairs(names, chosen, True)), [])
    return first + [position for position in chosen if position not in first]


def are_degrees(names: list[Any], values: list[Array]) -> bool:
    """Whether the first two coordinates are named longitude and latitude, and not rescaled."""
    if len(names) < 2 or not all(isinstance(name, str) for name in names):
        return False
    words = [set(_stem(name).split()) for name in names[:2]]
    if not all(map(set.intersection, words, _PAIRS[0])):
        return False
    # Among other words, as in "lat_albers", the name is less of a promise.
    if not named_pairs(names, [0, 1]) and (np.abs(values[:2]).max(axis=1) > [360, 90]).any():
        return False
    prefixed = any(_SCALER_PREFIX.search(name) for name in names[:2])
    return not prefixed and not _look_rescaled(values[:2])


def is_standardised(values: Array) -> bool:
    """Whether a column has the mean and standard deviation that a scaler gives it."""
    return bool(max(abs(values.mean()), abs(values.std() - 1)) < _SCALER_TOLERANCE)


def _look_rescaled(pair: list[Array]) -> bool:
    """Recognise a scaler's output, or a fold of it.

    Read as degrees, all that the loose tests accept is open sea around 0°N 0°E.
    """
    if any(map(is_standardised, pair)):
        return True
    return (
        all(abs(axis.std() - 1) < _SCALER_TOLERANCE for axis in pair)
        or all(np.abs(axis).max() < 1 + _SCALER_TOLERANCE for axis in pair)
        or all(abs(axis.mean()) < 0.5 and 0.5 < axis.std() < 1.5 for axis in pair)
        or all(_robustly_scaled(axis) for axis in pair)
        or _centred(np.array(pair))
    )


def _centred(pair: Array) -> bool:
    """Whether both means are zero, and not by the symmetry of a regular grid."""
    tolerance = _SCALER_TOLERANCE * pair.std(axis=1)
    lopsided = np.abs(pair.min(axis=1) + pair.max(axis=1)) > tolerance
    return bool((np.abs(pair.mean(axis=1)) < tolerance).all() and lopsided.any())


def _robustly_scaled(values: Array) -> bool:
    if not values.min() <= 0 <= values.max():
        return False
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return bool(abs(median) < 0.5 and 0.5 < upper - lower < 1.5)


def _stem(name: str) -> str:
    """Strip a pipeline's prefix, capitals and filler words from a column name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("__")[2])
    words = re.findall(r"[^\W_]+", spaced.lower())
    return " ".join(word for word in words if not _FILLER.fullmatch(word))


def named_pairs(names: list[str], among: list[int], loosely: bool = False) -> list[list[int]]:
    """The positions of columns named like x and y; ``loosely``, by any one word of the name."""
    stems = {position: _stem(names[position]) for position in among} if names else {}
    words = {position: set(stem.split() if loosely else [stem]) for position, stem in stems.items()}
    return [
        [first, second]
        for first_names, second_names in _PAIRS
        for first in words
        if words[first] & first_names
        for second in words
        if words[second] & second_names and second != first
    ]


def _by_name(names: list[str], free: list[int]) -> list[int]:
    pairs = named_pairs(names, free)
    if len(pairs) > 1:
        options = " or ".join(f"coords={[names[each] for each in pair]}" for pair in pairs)
        raise ValueError(f"X has several pairs of coordinates. Say which to use: {options}.")
    if pairs:
        return pairs[0]
    # Beside a lone "x", a second column could as well be a covariate as a coordinate.
    lone = any(_stem(names[each]) in axis for each in free for pair in _PAIRS for axis in pair)
    if len(free) == 1 or (len(free) == 2 and not lone):
        return free
    raise ValueError(
        f"Cannot tell which of the columns {[names[each] for each in free]} are the coordinates. "
        "Name them with coords=[...]."
    )


def _given(source: Source, coords: Any, reserved: list[int]) -> list[int]:
    keys = as_keys(coords)
    if source.geometry is not None:  # So that a fitted coords_ can be passed back as coords.
        name = source.key(source.geometry)
        keys = [name if key == f"{name}.x" else key for key in keys if key != f"{name}.y"]
    chosen = [locate(key, source.names, source.n_columns, "coords") for key in keys]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"coords must give one or more different columns, not {coords!r}.")
    if shared := [source.key(position) for position in chosen if position in reserved]:
        raise ValueError(
            f"Column {shared[0]!r} cannot be both in coords and an exposure, trials or "
            "measurement_sd column."
        )
    return chosen


def _warn_if_moved(source: Source, free: list[int]) -> None:
    """Warn of the output of a ColumnTransformer, which puts untouched columns last."""

    def transformed(position: int) -> bool:
        try:
            values = source.column(position).numbers()
        except ValueError:  # Text or gaps, which whoever reads the column will deal with.
            return False
        indicator = ((values == 0) | (values == 1)).all() and values.min() < values.max()
        return bool(indicator) or is_standardised(values)

    if len(free) > 2 and transformed(free[0]) and not any(map(transformed, free[-2:])):
        warnings.warn(
            "The first two columns of X are taken as the coordinates, but the first looks like a "
            "scaled or encoded covariate. ColumnTransformer puts passthrough columns last: pass "
            "coords=[-2, -1], or use skspatial.preprocessing.CovariateTransformer.",
            UserWarning,
            stacklevel=2,
        )
