"""Two-block sampling of parameters θ and of nearly standard normal latent variables z."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from skspatial._parallel import parallel_map
from skspatial._types import Array
from skspatial.samplers.bridge import Shaped, cross
from skspatial.samplers.hamiltonian import acceptance, quarter_turn
from skspatial.samplers.moves import Moves, Proposer

#: Bounds on the steps of a quarter turn. One step is too coarse to be robust.
FEWEST_STEPS, MOST_STEPS = 2, 48
#: One turn in this many takes short steps, which frees a chain from a steep place.
_CAREFUL_PERIOD = 12


class Conditional(Shaped, Protocol):
    """The joint log density at one θ, as a function of z."""

    size: int

    def unfold(self, z: Array) -> tuple[Array, Array]:
        """The coefficients and the field that z stands for."""


class Model(Protocol):
    """The joint density at every θ."""

    def prepare(self, points: Array) -> list[Any]:
        """Do for points (n, d) whatever is cheaper in a batch."""

    def build(self, prepared: Any) -> Conditional | None:
        """The conditional at a prepared point, or None where it cannot be computed."""


@dataclass
class Tuning:
    """How to move. Without ``moves``, θ stays where it is."""

    moves: Moves | None
    n_steps: float = 3.0


@dataclass
class Chain:
    point: Array
    conditional: Conditional
    z: Array
    rng: np.random.Generator
    tuning: Tuning


@dataclass
class Run:
    """Draws as arrays (chains, draws, ...), and the mean acceptance of the moves of θ."""

    points: Array
    coefficients: Array
    fields: list[list[Array]]
    acceptance: float


class GibbsChains:
    """Chains that run as joblib tasks of at most ``task_length`` iterations."""

    def __init__(
        self, model: Model, chains: list[Chain], task_length: int, n_jobs: int | None
    ) -> None:
        self.model, self.chains, self.task_length, self.n_jobs = model, chains, task_length, n_jobs
        self.n_moves = 0

    def advance(self, keep_field: Array, adapt: bool = False) -> Run:
        """Take one iteration for each flag in ``keep_field``."""
        records: list[list[tuple[Array, Array, Array | None, float]]] = [[] for _ in self.chains]
        for start in range(0, len(keep_field), self.task_length):
            task = partial(_run, self.model, keep_field[start : start + self.task_length], adapt)
            for index, (chain, record) in enumerate(parallel_map(task, self.chains, self.n_jobs)):
                self.chains[index] = chain
                records[index] += record
        if self.chains[0].tuning.moves:
            self.n_moves += len(keep_field) * len(self.chains)
        points, coefficients, accepted = (
            np.array([[step[part] for step in record] for record in records]) for part in (0, 1, 3)
        )
        fields = [[step[2] for step in record if step[2] is not None] for record in records]
        return Run(points, coefficients, fields, accepted.mean())


def _run(
    model: Model, keep_field: Array, adapt: bool, chain: Chain
) -> tuple[Chain, list[tuple[Array, Array, Array | None, float]]]:
    chain, record, moves = replace(chain), [], chain.tuning.moves
    propose = moves.proposer(len(keep_field), model.prepare, chain.rng) if moves else None
    with np.errstate(all="ignore"):  # A move that overflows is rejected.
        height, accepted = chain.conditional.height(chain.z), 1.0
        for keep in keep_field:
            height = _move_latent(chain, height, adapt)
            if propose:
                height, accepted = _move_point(model, chain, height, propose)
            coefficients, field = chain.conditional.unfold(chain.z)
            kept = field.astype(np.float32) if keep else None
            record.append((chain.point, coefficients, kept, accepted))
    return chain, record


def _move_point(
    model: Model, chain: Chain, height: float, propose: Proposer
) -> tuple[float, float]:
    """Return the new height, and the probability with which the move was accepted."""
    point, prepared, correction = propose(chain.point)
    if (conditional := model.build(prepared)) is None:
        return height, 0.0
    n_steps = round(chain.tuning.n_steps)
    z, reached, gain = cross(chain.conditional, conditional, chain.z, height, n_steps, chain.rng)
    accepted = acceptance(gain + correction)
    if chain.rng.random() < accepted:
        chain.point, chain.conditional, chain.z, height = point, conditional, z, reached
    return height, accepted


def _move_latent(chain: Chain, height: float, adapt: bool) -> float:
    careful = chain.rng.integers(_CAREFUL_PERIOD) == 0
    n_steps = int(chain.tuning.n_steps + chain.rng.random()) * (3 if careful else 1)
    chain.z, height, accepted = quarter_turn(chain.conditional, chain.z, height, n_steps, chain.rng)
    if adapt and not careful:
        # Steps are cheap beside a move of θ, so aim for a high acceptance.
        wanted = chain.tuning.n_steps * np.exp(0.5 * (0.85 - accepted))
        chain.tuning = replace(chain.tuning, n_steps=np.clip(wanted, FEWEST_STEPS, MOST_STEPS))
    return height
