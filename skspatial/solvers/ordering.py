"""Coarse-to-fine ordering of sites, and each site's nearest earlier sites, in O(n log n)."""

import numpy as np
from sklearn.neighbors import KDTree

from skspatial._types import Array
from skspatial.solvers._compile import compiled


def vecchia_graph(points: Array, n_neighbors: int, n_first: int = 0) -> tuple[Array, Array]:
    """Condition each point on its nearest predecessors in the maximin order.

    The first ``n_first`` points precede all others.

    Returns
    -------
    order : ndarray of shape (n,)
        A permutation that lists every point after its neighbours, and keeps points that are
        close in space close in memory.
    neighbors : ndarray of shape (n, n_neighbors)
        Positions in that order. A point with too few predecessors is padded with −1.
    """
    points = break_ties(points)
    rank = np.empty(len(points), np.int32)
    for start, stop in ((0, n_first), (n_first, len(points))):
        if stop > start:
            layout, tree = _tree(points[start:stop])
            rank[start + layout] = start + _maximin_ranks(*tree)
    if 0 < n_first < len(points):
        layout, tree = _tree(points)
    rank, count = rank[layout], max(min(n_neighbors, len(points) - 1), 1)
    neighbors = _nearest_earlier(*tree, rank, _earliest(rank, *tree[1:3]), tree[0], rank, count)
    order, neighbors = _sort_topologically(neighbors)
    return layout[order], neighbors


class NearestSites:
    """Finds the points nearest to targets."""

    def __init__(self, points: Array) -> None:
        self.points = break_ties(points)
        self.layout, self.tree = _tree(self.points)
        self.ranks = np.zeros(len(points), np.int32), np.zeros(len(self.tree[1]), np.int32)

    def __call__(self, targets: Array, count: int) -> Array:
        """Return their indices (targets, count), nearest first."""
        last = np.ones(len(targets), np.int32)
        found = _nearest_earlier(
            *self.tree, *self.ranks, np.ascontiguousarray(targets), last, count
        )
        return self.layout[found]

    def distances(self, targets: Array, indices: Array) -> Array:
        """From each target to one of the points."""
        return np.linalg.norm(targets - self.points[indices], axis=1)


def break_ties(points: Array) -> Array:
    """Nudge points, so that rounding, and so the units, never decide ties on a regular grid."""
    spread = np.median(np.abs(points - np.median(points, axis=0)), axis=0)
    size = 1e-7 * np.min(spread[spread > 0], initial=np.ptp(points))
    return points + size * np.random.default_rng(0).uniform(-1, 1, points.shape[::-1]).T


def _tree(points: Array) -> tuple[Array, tuple[Array, Array, Array, Array]]:
    """A k-d tree in heap order: node k holds points[starts[k]:stops[k]], within boxes[:, k]."""
    _, layout, nodes, boxes = KDTree(points, leaf_size=12).get_arrays()
    return layout, (
        points[layout],
        nodes["idx_start"].copy(),
        nodes["idx_end"].copy(),
        boxes.copy(),
    )


@compiled
def _to_point(points: Array, first: int, others: Array, second: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[first, axis] - others[second, axis]) ** 2
    return total


@compiled
def _to_box(points: Array, point: int, boxes: Array, node: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        value = points[point, axis]
        total += max(boxes[0, node, axis] - value, value - boxes[1, node, axis], 0.0) ** 2
    return total


@compiled
def _maximin_ranks(points: Array, starts: Array, stops: Array, boxes: Array) -> Array:
    """Repeatedly take the point farthest from those taken; each node tracks its own farthest."""
    n_nodes = len(starts)
    gap = np.full(len(points), np.inf)
    farthest = starts.copy()
    rank = np.empty(len(points), np.int32)
    queue = np.empty(n_nodes, np.int64)
    chosen = int(np.argmin(((points - points.sum(axis=0) / len(points)) ** 2).sum(axis=1)))
    for step in range(len(points)):
        rank[chosen] = step
        queue[0], head, tail = 0, 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for child in range(2 * node + 1, min(2 * node + 3, n_nodes)):
                if _to_box(points, chosen, boxes, child) <= gap[farthest[child]]:
                    queue[tail] = child
                    tail += 1
        gap[chosen] = -1.0
        for position in range(tail - 1, -1, -1):
            node = queue[position]
            if 2 * node + 1 < n_nodes:
                left, right = farthest[2 * node + 1], farthest[2 * node + 2]
                farthest[node] = left if gap[left] >= gap[right] else right
                continue
            best = starts[node]
            for point in range(starts[node], stops[node]):
                gap[point] = min(gap[point], _to_point(points, point, points, chosen))
                if gap[point] > gap[best]:
                    best = point
            farthest[node] = best
        chosen = farthest[0]
    return rank


@compiled
def _earliest(rank: Array, starts: Array, stops: Array) -> Array:
    return np.array([rank[starts[node] : stops[node]].min() for node in range(len(starts))])


@compiled
def _nearest_earlier(
    points: Array,
    starts: Array,
    stops: Array,
    boxes: Array,
    rank: Array,
    earliest: Array,
    targets: Array,
    target_rank: Array,
    count: int,
) -> Array:
    """Search the tree, nearer child first, skipping nodes that hold no point of lower rank."""
    neighbors = np.full((len(targets), count), -1, np.int32)
    distances, stack = np.empty(count), np.empty(128, np.int64)
    for target in range(len(targets)):
        found, limit = neighbors[target], target_rank[target]
        distances[:] = np.inf
        stack[0], depth, filled = 0, 1, 0
        while depth:
            depth -= 1
            node = stack[depth]
            if earliest[node] >= limit or _to_box(targets, target, boxes, node) >= distances[-1]:
                continue
            left, right = 2 * node + 1, 2 * node + 2
            if left < len(starts):
                if _to_box(targets, target, boxes, left) > _to_box(targets, target, boxes, right):
                    left, right = right, left
                stack[depth], stack[depth + 1] = right, left
                depth += 2
                continue
            for other in range(starts[node], stops[node]):
                if rank[other] >= limit:
                    continue
                distance = _to_point(targets, target, points, other)
                if distance < distances[-1]:
                    slot, one = np.uint64(min(filled, count - 1)), np.uint64(1)
                    while slot and distances[slot - one] > distance:
                        distances[slot], found[slot] = distances[slot - one], found[slot - one]
                        slot -= one
                    distances[slot], found[slot] = distance, other
                    filled += 1
    return neighbors


@compiled
def _sort_topologically(neighbors: Array) -> tuple[Array, Array]:
    """List points in their given order, pulling each one's neighbours in ahead of it."""
    n_points, count = neighbors.shape
    position = np.full(n_points, -1, np.int32)
    order, stack = np.empty(n_points, np.int64), np.empty(n_points, np.int64)
    renumbered = np.full_like(neighbors, -1)
    listed = 0
    for root in range(n_points):
        stack[0], depth = root, int(position[root] < 0)
        while depth:
            point, waiting = stack[depth - 1], False
            for slot in range(count):
                other = neighbors[point, slot]
                if other >= 0 and position[other] < 0:
                    stack[depth], waiting = other, True
                    depth += 1
                    break
            if not waiting:
                for slot in range(count):
                    if neighbors[point, slot] >= 0:
                        renumbered[listed, slot] = position[neighbors[point, slot]]
                position[point], order[listed] = listed, point
                listed += 1
                depth -= 1
    return order, renumbered
