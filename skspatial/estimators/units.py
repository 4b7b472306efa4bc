"""Keeping coordinates of different units out of one distance.

Dates and durations, and whatever follows longitude and latitude, are not in the units of space.
"""

from functools import reduce
from operator import mul

import numpy as np

from skspatial._types import Array
from skspatial.kernels import Kernel, Periodic, StationaryKernel, White
from skspatial.kernels.base import Combination
from skspatial.kernels.structure import Structure
from skspatial.tables import Layout


def separate_units(kernel: Kernel, layout: Layout) -> Kernel:
    """Where a kernel leaves its range and columns open, give each unit a factor of its own."""
    if isinstance(kernel, Combination):
        return kernel.with_values(
            k1=separate_units(kernel.k1, layout), k2=separate_units(kernel.k2, layout)
        )
    first, *others = _group_by_unit(layout, tuple(range(len(layout.coords))))
    is_open = (
        isinstance(kernel, StationaryKernel)
        and not isinstance(kernel, White | Periodic)
        and (kernel.range, kernel.columns, kernel.anisotropic) == (None, None, False)
    )
    if not (is_open and others):
        return kernel
    factors = [kernel.with_values(columns=columns, sd=None) for columns in others]
    return reduce(mul, factors, kernel.with_values(columns=first))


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
