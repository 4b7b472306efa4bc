"""How long the chains run."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
from arviz_stats.base import array_stats
from sklearn.exceptions import ConvergenceWarning

from skspatial._types import Array

TARGET_ESS, TARGET_RHAT = 400, 1.02
#: The cap on the draws of each of four chains under ``n_draws="auto"``; fewer chains get more.
MOST_DRAWS = 10_000


class Restart(Exception):
    """The sampler has tuned itself again, so the draws so far were warm-up."""


def diagnose(draws: Array) -> tuple[Array, Array]:
    """Return the bulk ESS and R-hat of draws (chain, draw, ...), NaN for what never varies."""
    return _apply(array_stats.ess, draws), _apply(array_stats.rhat, draws)


def _apply(diagnostic: Callable[[Array], Array], draws: Array) -> Array:
    columns = np.moveaxis(draws.reshape(*draws.shape[:2], -1), 2, 0)
    if columns.shape[1] == 1:  # R-hat compares chains, so a lone one is cut in two.
        columns = columns[..., : columns.shape[2] // 2 * 2].reshape(len(columns), 2, -1)
    found, varies = np.full(len(columns), np.nan), np.ptp(columns, axis=(1, 2)) > 0
    if varies.any() and columns.shape[2] >= 4:
        with np.errstate(divide="ignore", invalid="ignore"):
            found[varies] = diagnostic(columns[varies])
    return found


def run_chains(
    advance: Callable[[int], None],
    monitored: Callable[[], Mapping[str, Array]],
    n_chains: int,
    n_draws: int | str,
    piece: int,
    progress: Callable[[float], None],
) -> None:
    """Advance by at most ``piece`` draws at a time, to ``n_draws`` or until all has converged."""
    cap = MOST_DRAWS * 4 // min(n_chains, 4)
    done, goal = 0, max(-(-TARGET_ESS // n_chains) + 5, 50) if isinstance(n_draws, str) else n_draws
    while True:
        while done < goal:
            advance(count := min(piece, goal - done))
            done += count
            progress(
                done / goal if n_draws != "auto" else done / (goal + 2 * TARGET_ESS / n_chains)
            )
        if n_draws != "auto":
            return
        draws = monitored()
        ess, name = min(
            (np.nanmin(_apply(array_stats.ess, v), initial=np.inf), n) for n, v in draws.items()
        )
        if ess >= TARGET_ESS:
            rhat, name = max(
                (np.nanmax(_apply(array_stats.rhat, v), initial=1), n) for n, v in draws.items()
            )
            if rhat <= TARGET_RHAT:
                return
        if done >= cap:
            fault = (
                f"an effective sample size of {ess:.0f}"
                if ess < TARGET_ESS
                else f"an R-hat of {rhat:.3f}"
            )
            warnings.warn(
                f"After {done} draws a chain, the limit of n_draws='auto', {name} has {fault}. Set "
                "a larger n_draws, or give the poorly determined parameters tighter priors.",
                ConvergenceWarning,
                stacklevel=2,
            )
            return
        # Short chains give noisy estimates, so go only part of the way that they suggest.
        goal = min(int(done * np.clip(1 + 0.7 * (TARGET_ESS / ess - 1), 1.07, 1.7)), cap)
