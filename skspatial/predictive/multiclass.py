"""Models of each class against the rest, made into probabilities that sum to one."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import special, stats

from skspatial._types import Array
from skspatial.families import Family
from skspatial.predictive.block import Block
from skspatial.predictive.compound import Compound
from skspatial.predictive.distribution import PredictiveDistribution, StackedDistribution
from skspatial.predictive.joint import joint_draws
from skspatial.predictive.loo import LeaveOneOut
from skspatial.predictive.predictor import Predictor, Targets
from skspatial.predictive.transforms import Transformed, shift_to_mean

#: Quasi-random points, and rounds of scaling, that balance a row's draws.
_POINTS, _ROUNDS = 512, 8
#: Rows at a time, which take 1 MB for each class.
_CHUNK = 256


def normalised(
    predictors: Sequence[Predictor], targets: Targets, kind: str, family: Family, n_jobs: int | None
) -> StackedDistribution:
    """Shift each class's linear predictor so that its mean probability is the normalised one."""

    def members(builds: list[partial[Block]]) -> StackedDistribution:
        return StackedDistribution(
            [PredictiveDistribution(len(targets), b, n_jobs=n_jobs) for b in builds]
        )

    means = members([partial(each.rows, targets, "mean") for each in predictors]).mean()
    wanted = means / means.sum(axis=1, keepdims=True)
    pairs = zip(predictors, wanted.T, strict=True)
    return members([partial(_shifted, each, targets, mean, kind, family) for each, mean in pairs])


def _shifted(
    predictor: Predictor, targets: Targets, wanted: Array, kind: str, family: Family, rows: slice
) -> Block:
    block, link = predictor.rows(targets, "mean", rows), family.link_function
    assert isinstance(block, Transformed)
    moved = shift_to_mean(block.mixture, link, wanted[rows])
    return Transformed(moved, link) if kind == "mean" else Compound(moved, [family], block.size)


def class_draws(
    predictors: Sequence[Predictor],
    targets: Targets,
    count: int,
    kind: str,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Yield arrays (rows, classes, some): fields, probabilities, or indicators of one class.

    Probabilities sum to one in each draw, and have the means of :func:`normalised`.
    """
    own, targets = "field" if kind == "field" else "mean", targets.of_kind(kind)
    streams = [joint_draws(each, targets, count, own, rng) for each in predictors]
    if kind != "field":
        chunks = (targets[start : start + _CHUNK] for start in range(0, len(targets), _CHUNK))
        factors = np.hstack([_balance(predictors, chunk) for chunk in chunks])[..., None]
        pairs = zip(factors, streams, strict=True)
        streams = [map(partial(np.multiply, factor), stream) for factor, stream in pairs]
    return combine_draws(streams, kind, rng)


def _balance(predictors: Sequence[Predictor], targets: Targets) -> Array:
    """Factors c (classes, rows) with E[c p / Σ c p] = E[p] / Σ E[p], for independent classes."""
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
    return factors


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
