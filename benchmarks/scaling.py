"""How time and memory grow with rows and targets, and what a second core and compilation cost.

Fits use the defaults, on a simulated exponential field with one covariate. Each runs in a fresh
process, whose peak resident memory includes the interpreter and the data.
"""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import DATASETS, estimator, simulate, unit_grid
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import compile_loops, isolated, measured, timed_fit
from benchmarks.tables import Results, Row, tabulate


def fit(family: str, n_sites: int) -> Row:
    return {"sites": n_sites} | timed_fit(estimator(family), *simulate(family, n_sites))


def targets(n_sites: int, side: int) -> Row:
    model = estimator("gaussian")
    timed_fit(model, *simulate("gaussian", n_sites, coef=[]))
    grid = unit_grid(side)
    with measured() as usage:
        model.predict_interval(grid)
    return {"sites": n_sites, "targets": len(grid), "CPU s": usage.cpu, "extra MB": usage.extra}


def two_jobs(n_rows: int | None) -> Row:
    compile_loops()
    X, y = DATASETS["satellite"].load(n_rows)
    seconds, draws = [], []
    for n_jobs in (1, 2):
        with measured() as usage:
            draws.append(DATASETS["satellite"].model(n_jobs=n_jobs).fit(X, y).posterior_)
        seconds.append(usage.wall)
    return {
        "wall s, 1 job": seconds[0],
        "wall s, 2 jobs": seconds[1],
        "speed-up": seconds[0] / seconds[1],
        "identical draws": all(np.array_equal(draws[0][key], draws[1][key]) for key in draws[0]),
    }


def first_calls() -> tuple[float, int, float]:
    X, y = DATASETS["meuse"].load()
    with measured() as meuse:
        DATASETS["meuse"].model().fit(X, y)
    compiled = len(list(Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*.nbc")))
    with measured() as loops:
        compile_loops()
    return meuse.cpu, compiled, loops.cpu


def compilation() -> Row:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        meuse, compiled, cold = isolated(first_calls)
        cached = isolated(first_calls)[-1]
    return {
        "first meuse fit, s": meuse,
        "loops that it compiled": compiled,
        "one-off compilation, s": cold - cached,
    }


def show(results: Results) -> str:
    """Add to each large fit its cost relative to the small one."""
    rows = dict(results)
    for name, row in results.items():
        small = results.get(name.replace("/large", "/small"), row)
        if small is not row:
            rows[name] = row | {"time / small": row["CPU s"] / small["CPU s"]}
    return tabulate(rows)


def main() -> None:
    options = command_line(__doc__).parse_args()
    shrink = 100 if options.smoke else 1
    cases: Cases = {}
    for family, small in {"gaussian": 100_000, "poisson": 10_000, "bernoulli": 10_000}.items():
        cases[f"{family}/small"] = partial(isolated, fit, family, small // shrink)
        cases[f"{family}/large"] = partial(isolated, fit, family, 10 * small // shrink)
    cases["targets"] = partial(isolated, targets, 10_000 // shrink, 1000 // shrink)
    cases["n_jobs"] = partial(two_jobs, 1000 if options.smoke else None)
    cases["compilation"] = compilation
    run("scaling", cases, options, show)


if __name__ == "__main__":
    main()
