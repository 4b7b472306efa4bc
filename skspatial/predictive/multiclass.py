"""Models of each class against the rest, made into probabilities that sum to one."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import special, stats

from skspatial._parallel import parallel_map
from skspatial._types import Array
from skspatial.families import Binomial
from skspatial.families.links import LOGIT, OPEN_UNIT_INTERVAL
from skspatial.predictive.block import Block
from skspatial.predictive.compound import Compound
from skspatial.predictive.distribution import PredictiveDistribution, StackedDistribution
from skspatial.predictive.joint import joint_draws
from skspatial.predictive.loo import LeaveOneOut
from skspatial.predictive.mixture import NormalMixture
from skspatial.predictive.predictor import Predictor, Targets
from skspatial.predictive.transforms import Transformed, shift_to_mean

#: Quasi-random points, and rounds of scaling, that balance a row's draws.
_POINTS, _ROUNDS = 512, 8
#: Rows at a time, which take 1 MB for each class.
_CHUNK = 256
#: A marginal is a mixture of normals at these normal scores, each of this width.
_SCORES, _WIDTH = np.linspace(-2.8, 2.8, 15), 0.28


def normalised_means(
    predictors: Sequence[Predictor], targets: Targets, n_jobs: int | None
) -> Array:
    """Each class's mean probability over their sum, as an array (rows, classes)."""
    builds = [partial(each.rows, targets, "mean") for each in predictors]
    means = _stacked(builds, len(targets), n_jobs).mean().clip(min=np.finfo(float).tiny)
    return means / means.sum(axis=1, keepdims=True)


def normalised(
    predictors: Sequence[Predictor], targets: Targets, kind: str, n_jobs: int | None
) -> StackedDistribution:
    """The marginals of :func:`class_draws`."""
    means = normalised_means(predictors, targets, n_jobs).T
    logits = np.dstack(parallel_map(partial(_logits, predictors), _chunks(targets), n_jobs))
    builds = [partial(_marginal, *own, kind) for own in zip(means, logits, strict=True)]
    return _stacked(builds, len(targets), n_jobs)


def _stacked(builds: list[partial[Block]], n_rows: int, n_jobs: int | None) -> StackedDistribution:
    return StackedDistribution([PredictiveDistribution(n_rows, b, n_jobs=n_jobs) for b in builds])


def _chunks(targets: Targets) -> list[Targets]:
    return [targets[start : start + _CHUNK] for start in range(0, len(targets), _CHUNK)]


def _logits(predictors: Sequence[Predictor], targets: Targets) -> Array:
    """Quantiles of the normalised probabilities' logits, as an array (classes, scores, rows)."""
    scaled = np.multiply(*_balance(predictors, targets))
    shares = np.clip(scaled / scaled.sum(axis=1, keepdims=True), *OPEN_UNIT_INTERVAL)
    quantiles = np.quantile(LOGIT.link(shares), special.ndtr(_SCORES), axis=0, method="hazen")
    return quantiles.swapaxes(0, 1).astype(np.float32)


def _marginal(means: Array, logits: Array, kind: str, rows: slice) -> Block:
    """Split a standard normal into narrow ones, and carry each through the quantile function."""
    weights = np.exp(-(_SCORES**2) / (2 - 2 * _WIDTH**2))
    centres = logits[:, rows].T.astype(float)
    mixture = NormalMixture(weights, centres, _WIDTH * np.gradient(centres, _SCORES, axis=1))
    moved = shift_to_mean(mixture, LOGIT, means[rows])
    if kind == "mean":
        return Transformed(moved, LOGIT)
    return Compound(moved, [Binomial()], np.ones(len(centres)))


def class_draws(
    predictors: Sequence[Predictor],
    targets: Targets,
    count: int,
    kind: str,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Yield arrays (rows, classes, some): fields, probabilities, or indicators of one class.

    Probabilities sum to one in each draw, and have the :func:`normalised_means`.
    """
    own, targets = "field" if kind == "field" else "mean", targets.of_kind(kind)
    streams = [joint_draws(each, targets, count, own, rng) for each in predictors]
    if kind != "field":
        factors = np.hstack([_balance(predictors, each)[0] for each in _chunks(targets)])[..., None]
        pairs = zip(factors, streams, strict=True)
        streams = [map(partial(np.multiply, factor), stream) for factor, stream in pairs]
    return combine_draws(streams, kind, rng)


def _balance(predictors: Sequence[Predictor], targets: Targets) -> tuple[Array, Array]:
    """Factors c (classes, rows) with E[c p / Σ c p] = E[p] / Σ E[p], and draws of independent p."""
    uniforms = (
        stats.qmc.Sobol(2 * len(predictors), seed=0).random(_POINTS).T.reshape(-1, 2, _POINTS)
    )
    chances = np.stack(
        [
            _spread(each.block(targets, "mean"), *u)
            for each, u in zip(predictors, uniforms, strict=True)
        ],
        axis=1,
    )
    # Taking both sides from the same points cancels most of their error.
    wanted = chances.mean(axis=0) / chances.mean(axis=0).sum(axis=0)
    factors = np.ones_like(wanted)
    for _ in range(_ROUNDS):
        scaled = factors * chances
        factors *= wanted / (scaled / scaled.sum(axis=1, keepdims=True)).mean(axis=0)
    return factors, chances


def _spread(block: Block, picks: Array, levels: Array) -> Array:
    """Probabilities (points, rows), at the given levels of the components that ``picks`` select."""
    assert isinstance(block, Transformed)
    mixture = block.mixture
    which = np.searchsorted(mixture.weights.cumsum()[:-1], picks)
    eta = mixture.means[:, which] + mixture.sds[:, which] * special.ndtri(levels)
    return block.transform.inverse(eta).T


def combine_draws(
    streams: list[Iterator[Array]], kind: str, rng: np.random.Generator
) -> Iterator[Array]:
    """Stack the classes' batches, whose sizes may differ, and normalise them."""
    held: list[Array] = [next(stream) for stream in streams]
    while all(part.shape[1] for part in held):
        count = min(part.shape[1] for part in held)
        draws = np.stack([part[:, :count] for part in held], axis=1)
        held = [
            part[:, count:] if part.shape[1] > count else next(stream, part[:, :0])
            for part, stream in zip(held, streams, strict=True)
        ]
        if kind != "field":
            draws /= draws.sum(axis=1, keepdims=True)
        if kind == "observation":
            draws = rng.multinomial(1, draws.swapaxes(1, 2)).swapaxes(1, 2)
        yield draws


def combine_loo(results: list[LeaveOneOut], members: Array) -> LeaveOneOut:
    """``members`` (rows, classes) indicates each row's class."""
    pointwise = np.column_stack([result.pointwise for result in results])
    probabilities = np.where(members > 0, np.exp(pointwise), -np.expm1(np.minimum(pointwise, 0)))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    own, upto = probabilities[members > 0], probabilities.cumsum(axis=1)[members > 0]
    pit = upto - own * np.random.default_rng(0).random(len(own))
    return LeaveOneOut(np.log(own), pit, np.any([result.unreliable for result in results], axis=0))
