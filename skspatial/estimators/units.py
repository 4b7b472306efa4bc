"""Keeping coordinates of different units out of one distance.

Dates and durations, and whatever follows longitude and latitude, are not in the units of space.
"""

from functools import reduce
from operator import mul

import numpy as np

from skspatial._types import Array
from skspatial.kernels import Kernel, Matern, White
from skspatial.kernels.structure import Structure
from skspatial.tables import Layout


def default_field(layout: Layout) -> Kernel:
    """One factor for space, and one for each coordinate in other units."""
    groups = _group_by_unit(layout, tuple(range(len(layout.coords))))
    if len(groups) == 1:
        return Matern()
    return reduce(mul, [Matern(columns=columns) for columns in groups])


def check_units(structure: Structure, layout: Layout, coordinates: Array) -> None:
    """Refuse an isotropic kernel that would add, say, days to metres."""
    varies = np.ptp(coordinates, axis=0) > 0
    if layout.metric == "geographic":
        varies[:2] = varies[:2].any()
    for leaf in structure.leaves:
        if leaf.kernel.anisotropic or isinstance(leaf.kernel, White):
            continue
        axes = tuple(axis for axis in layout.axes(leaf.kernel.columns) if varies[axis])
        if len(groups := _group_by_unit(layout, axes)) > 1:
            name = type(leaf.kernel).__name__
            recipe = " * ".join(f"{name}(columns={columns})" for columns in groups)
            raise ValueError(
                f"{name} would measure one distance across {' and '.join(map(str, groups))}, which "
                f"are in different units. Give each its own range: kernel={recipe}."
            )


def _group_by_unit(layout: Layout, axes: tuple[int, ...]) -> list[list[str | int]]:
    """The keys of the coordinates, in groups that share a unit, space first."""
    on_sphere = layout.metric == "geographic"
    apart = [axis for axis in axes if layout.units[axis] == "days" or (on_sphere and axis > 1)]
    groups = [[axis for axis in axes if axis not in apart], *([axis] for axis in apart)]
    return [[layout.coords[axis] for axis in group] for group in groups if group]
