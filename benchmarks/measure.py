"""Time, memory, convergence and accuracy, measured the same way for every library."""

import multiprocessing
import re
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from benchmarks.tables import Row
from skspatial import BayesianKrigingRegressor, PoissonRegressor
from skspatial._types import Array
from skspatial.datasets import make_counts
from skspatial.metrics import crps_scorer


@dataclass
class Usage:
    """CPU and wall seconds, peak resident megabytes, and the peak's rise above the start."""

    cpu: float = 0.0
    wall: float = 0.0
    peak: float = 0.0
    extra: float = 0.0


@contextmanager
def measured(cpu_limit: float = 0) -> Iterator[Usage]:
    """Measure a block. A ``cpu_limit`` ends the process, so use it only under `isolated`."""
    usage = Usage()
    Path("/proc/self/clear_refs").write_text("5")  # Linux's way to reset the recorded peak.
    memory, cpu, wall = _peak_megabytes(), time.process_time(), time.perf_counter()
    signal.setitimer(signal.ITIMER_PROF, cpu_limit)
    yield usage
    signal.setitimer(signal.ITIMER_PROF, 0)
    usage.cpu, usage.wall = time.process_time() - cpu, time.perf_counter() - wall
    usage.peak = _peak_megabytes()
    usage.extra = usage.peak - memory


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a fresh process. Raise TimeoutError if it meets its ``cpu_limit``."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        failure = TimeoutError if process.exitcode == -signal.SIGPROF else ChildProcessError
        raise failure(f"{function.__name__} ended with status {process.exitcode}.") from None
    finally:
        process.join()


def _send(sender: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    sender.send(function(*arguments))


@contextmanager
def short_chains() -> Iterator[None]:
    """Silence the warning about chains that are kept short on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@cache
def compile_loops() -> None:
    """Compile the loops, or load them from the cache, so that no timing includes that."""
    X, y = make_counts(60, exposure=None, random_state=0)
    for estimator in (BayesianKrigingRegressor, PoissonRegressor):
        with short_chains():
            model = estimator(n_neighbors=5, n_chains=1, n_draws=20, random_state=0).fit(X, y)
        model.predict_interval(X[:5] + 0.01)
        model.sample_y(X + 0.01)


def timed_fit(model: Any, X: Any, y: Any) -> Row:
    """Fit one of our estimators, and return the cost and the diagnostics."""
    compile_loops()
    with measured() as usage:
        model.fit(X, y)
    return {"CPU s": usage.cpu, "peak MB": usage.peak} | diagnostics(model.posterior_)


def diagnostics(posterior: Mapping[str, Array]) -> Row:
    """The worst parameter's bulk ESS and R-hat, from draws of shape (chain, draw, ...)."""
    series = []
    for name, draws in posterior.items():
        if name.endswith("angle"):  # A direction wraps around at 180 degrees.
            draws = np.stack([np.cos(np.radians(2 * draws)), np.sin(np.radians(2 * draws))], -1)
        series += [draws[(..., *index)] for index in np.ndindex(draws.shape[2:])]
    varying = np.array([draws for draws in series if np.ptp(draws) > 0])
    row = {"draws": varying[0].size, "ESS": array_stats.ess(varying, method="bulk").min()}
    return row | ({"R-hat": array_stats.rhat(varying).max()} if varying.shape[1] > 1 else {})


def median_range(model: Any) -> float:
    """The posterior median range of the kernel's first term."""
    name = next(name for name in model.posterior_ if name.endswith("range"))
    return float(np.median(model.posterior_[name]))


def normal_scores(y: Array, mean: Array, sd: Array) -> Row:
    """The scores of Heaton et al. (2019), for a normal forecast and its 95% interval."""
    error, half_width = np.abs(y - mean), 1.96 * sd
    z = error / sd
    crps = sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    return {
        "MAE": error.mean(),
        "RMSE": np.sqrt(np.mean(error**2)),
        "CRPS": crps.mean(),
        "INT": np.mean(2 * half_width + 40 * np.maximum(error - half_width, 0)),
        "coverage": np.mean(error <= half_width),
    }


def posterior_scores(model: Any, X: Any, y: Array) -> Row:
    """RMSE, CRPS and 95% coverage of one of our regressors' own predictive distribution."""
    distribution = model.predict_distribution(X)
    lower, upper = distribution.interval(0.95).T
    return {
        "RMSE": np.sqrt(np.mean((distribution.mean() - y) ** 2)),
        "CRPS": -crps_scorer(model, X, y),
        "coverage": np.mean((lower <= y) & (y <= upper)),
    }


def average(rows: list[Row], weights: list[int] | None = None) -> Row:
    """Pool the scores of folds or replicates."""
    pooled = {key: np.average([row[key] for row in rows], weights=weights) for key in rows[0]}
    if "RMSE" in pooled:
        pooled["RMSE"] = np.sqrt(np.average([row["RMSE"] ** 2 for row in rows], weights=weights))
    return pooled
