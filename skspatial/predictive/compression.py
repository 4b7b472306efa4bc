"""The reduction of many posterior draws to a mixture of a few normals."""

import numpy as np
from scipy import special

from skspatial._types import Array
from skspatial.predictive.mixture import NormalMixture

#: A compressed mixture has this many components at most, in this many bands of variance.
_MAX_COMPONENTS, _MAX_BANDS = 32, 4
#: Compressed components lie about 0.6 sd apart; any narrower than half that would show as bumps.
_LEAST_WIDTH = 0.3
#: Bands that vary by this many squared standard errors may differ by chance.
_CHANCE = 2.0


def compress(means: Array, variances: Array) -> NormalMixture:
    """Reduce K × D equally weighted normals to a smooth mixture of at most 32.

    Each row keeps its mean and variance exactly, and its skewness and its mix of scales nearly.
    The normals are split into bands by variance. A band's means have their own level and spread,
    since a rare event's intercept falls as the sd rises. All bands share one shape, in groups that
    are finer in the tails. More detail would be Monte Carlo noise, which under a log link would
    sway the expected value.

    Parameters
    ----------
    means : ndarray of shape (n, K, D)
    variances : ndarray of shape (n, K)
        Shared by the D means. K is a multiple of 4, or less than 4.
    """
    n_rows, n_variances, n_draws = means.shape
    n_bands = min(n_variances, _MAX_BANDS)
    per_band = n_variances // n_bands
    order = np.arange(n_rows)[:, None], np.argsort(variances, axis=1, kind="stable")
    pooled = variances[order].reshape(n_rows, n_bands, per_band).mean(axis=2, keepdims=True)
    # Measured from one of their own, the means keep their digits when squared.
    origin = means[:, :1, :1]
    members = means[order].astype(float, copy=False).reshape(n_rows, n_bands, per_band * n_draws)
    members -= origin

    count, total = members.shape[2], members.var(axis=(1, 2), keepdims=True)
    levels = _shrink(members.mean(axis=2, keepdims=True), total / count)
    members -= levels
    own = np.einsum("ijk,ijk->ij", members, members)[..., None] / count
    typical = own.mean(axis=1, keepdims=True)
    rest = np.maximum(total - typical - levels.var(axis=1, keepdims=True), 0)
    spreads = _shrink(own, 3 * typical**2 / count)
    members /= np.sqrt(np.where(spreads > 0, spreads, 1))
    counts, centres, scatter = _groups(members.reshape(n_rows, n_variances * n_draws), n_bands)

    shape = (n_rows, n_bands * len(counts))
    centres = (origin + levels + np.sqrt(spreads) * centres[:, None]).reshape(shape)
    sds = np.sqrt(pooled + rest + spreads * scatter[:, None]).reshape(shape)
    return NormalMixture(np.tile(counts, n_bands), centres, sds).smoothed(_LEAST_WIDTH)


def _shrink(values: Array, noise: Array) -> Array:
    """Take from the variance between bands what chance might give."""
    overall, between = values.mean(axis=1, keepdims=True), values.var(axis=1, keepdims=True)
    taken = np.minimum(_CHANCE * noise, between)
    kept = np.sqrt(1 - taken / np.where(between > 0, between, 1))
    return overall + kept * (values - overall)


def _groups(members: Array, n_bands: int) -> tuple[Array, Array, Array]:
    """Return the counts, means and variances of groups of each row, once it is standardised."""
    members.sort(axis=1)
    edges = _group_edges(members.shape[1], _MAX_COMPONENTS // n_bands)
    counts = np.diff(edges)
    centres = np.add.reduceat(members, edges[:-1], axis=1) / counts
    members *= members
    scatter = np.maximum(np.add.reduceat(members, edges[:-1], axis=1) / counts - centres**2, 0)
    centres -= (centres @ counts / edges[-1])[:, None]
    variance = np.maximum((centres**2 + scatter) @ counts / edges[-1], 1e-100)[:, None]
    return counts, centres / np.sqrt(variance), scatter / variance


def _group_edges(n_members: int, n_groups: int) -> Array:
    """Cut sorted members at evenly spaced normal scores: out to 1.8 for 8 groups, 3 for 32."""
    if n_members <= n_groups:
        return np.arange(n_members + 1)
    shares = special.ndtr(0.6 * np.log2(n_groups) * np.linspace(-1, 1, n_groups - 1))
    return np.unique(np.rint(n_members * np.r_[0, shares, 1]).astype(np.intp))
