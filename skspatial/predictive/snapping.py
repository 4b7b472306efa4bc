"""Recognising a training site whose coordinates have been reprojected or rounded."""

import numpy as np
from scipy.spatial import KDTree

from skspatial._types import Array
from skspatial.kernels import White
from skspatial.kernels.space import distinct_rows
from skspatial.kernels.structure import Structure

#: A target this near a site, as a share of the sites' typical spacing, is at that site.
_TOLERANCE = 1e-3
_SPACING_SITES = 1000


class Snapper:
    """Site effects end abruptly, so without this a millimetre's error would lose them."""

    def __init__(self, structure: Structure, points: Array) -> None:
        self.searches = []
        for axes in (leaf.axes for leaf in structure.leaves if isinstance(leaf.kernel, White)):
            tree = KDTree(points[:, axes][distinct_rows(points[:, axes])[0]])
            if tree.n > 1:
                gaps = tree.query(tree.data[:: 1 + tree.n // _SPACING_SITES], k=[2])[0]
                self.searches.append((axes, tree, _TOLERANCE * np.median(gaps)))

    def snap(self, targets: Array) -> None:
        """Move the targets that are all but at a site onto it."""
        for axes, tree, tolerance in self.searches:
            gaps, nearest = tree.query(targets[:, axes], distance_upper_bound=tolerance)
            found = np.flatnonzero(np.isfinite(gaps))
            targets[found[:, None], axes] = tree.data[nearest[found]]
