"""CPU seconds and extra peak memory of every public call, for every estimator.

Predictions are at 2,000 targets. Fits use the defaults, except that at 100,000 sites they run one
chain of 100 draws; `scaling` times converged fits of that size. Awkward inputs have 2,000 sites.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.datasets import estimator, simulate
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import compile_loops, diagnostics, isolated, measured, short_chains
from benchmarks.tables import Results, format_value, markdown
from skspatial.kernels import SquaredExponential
from skspatial.variogram import empirical_variogram

FAMILIES = ("gaussian", "bernoulli", "poisson", "negative-binomial")
#: The family, and the changes to the simulation.
AWKWARD: dict[str, tuple[str, dict[str, Any]]] = {
    "clustered": ("gaussian", {}),
    "smooth": ("gaussian", {"kernel": SquaredExponential(range=0.3, sd=1.0), "noise_sd": 0.01}),
    "50-covariates": ("poisson", {"coef": [0.1] * 50}),
    "rare-events": ("bernoulli", {"intercept": -4.5}),
    "huge-counts": ("poisson", {"intercept": 10.0}),
}


def public_calls(model: Any, X: Any, y: Any, targets: Any) -> dict[str, Callable[[], Any]]:
    saved: list[bytes] = []
    if hasattr(model, "predict_proba"):
        spread = {"predict_proba": lambda: model.predict_proba(targets)}
    else:
        spread = {"predict with std": lambda: model.predict(targets, return_std=True)}
    return {
        "fit": lambda: model.fit(X, y),
        "summary": lambda: str(model.summary()),
        "predict": lambda: model.predict(targets),
        **spread,
        "central interval": lambda: model.predict_interval(targets),
        "HPD interval": lambda: model.predict_interval(targets, method="hpd"),
        "median of mean": lambda: model.predict_distribution(targets, kind="mean").median(),
        "sd of field": lambda: model.predict_distribution(targets, kind="field").std(),
        "sample_y, 100 draws": lambda: model.sample_y(targets, 100),
        "predict_area": lambda: model.predict_area(targets, targets[:, 0] > 0.5).interval(0.9),
        "loo": lambda: model.loo(),
        "to_arviz": lambda: model.to_arviz(),
        "variogram": lambda: empirical_variogram(X[:, :2], y),
        "save": lambda: saved.append(pickle.dumps(model)),
        "load": lambda: pickle.loads(saved[0]),
    }


def time_calls(name: str, n_sites: int, n_targets: int) -> Results:
    import arviz  # noqa: F401  Its slow import would otherwise count towards to_arviz.

    group, variant = name.split("/")
    family, changes = AWKWARD[variant] if group == "awkward" else (variant, {})
    simulated = "poisson" if family == "negative-binomial" else family
    X, y = simulate(simulated, n_sites + n_targets, **changes)
    if variant == "clustered":  # Shrink each of 25 cells a hundredfold towards its corner.
        X[:, :2] -= 0.99 * (X[:, :2] % 0.2)
    model = estimator(family, **({"n_chains": 1, "n_draws": 100} if n_sites > 10_000 else {}))
    if variant == "smooth":
        model.set_params(kernel=SquaredExponential())
    compile_loops()
    rows = {}
    for call, function in public_calls(model, X[:n_sites], y[:n_sites], X[n_sites:]).items():
        with short_chains(), measured() as usage:
            function()
        rows[f"{name}/{call}"] = {"CPU s": usage.cpu, "extra MB": usage.extra}
    rows[f"{name}/fit"]["ESS"] = diagnostics(model.posterior_)["ESS"]
    return rows


def show(results: Results) -> str:
    """For each size, a table of calls by estimators."""
    tables: dict[str, Results] = defaultdict(lambda: defaultdict(dict))
    for name, row in results.items():
        group, variant, call = name.split("/")
        cost = f"{format_value(np.round(row['CPU s'], 3))} s, {row['extra MB']:.0f} MB"
        tables[group][call][variant] = cost
        if "ESS" in row:
            tables[group]["worst ESS"][variant] = row["ESS"]
    return "\n".join(
        markdown(rows, f"{int(group):,} sites" if group.isdigit() else f"{group} input")
        for group, rows in tables.items()
    )


def main() -> None:
    options = command_line(__doc__).parse_args()
    sizes = {f"{size}/{family}": size for size in (100, 2000, 100_000) for family in FAMILIES}
    sizes |= {f"awkward/{variant}": 2000 for variant in AWKWARD}
    cases: Cases = {
        name: partial(isolated, time_calls, name, *((100, 20) if options.smoke else (size, 2000)))
        for name, size in sizes.items()
    }
    run("calls", cases, options, show)


if __name__ == "__main__":
    main()
