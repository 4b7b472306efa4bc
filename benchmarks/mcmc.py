"""Effective draws per CPU second, for the worst parameter, against spBayes and PyMC.

Warm-up counts, and compilation does not. PyMC has our model and priors; spBayes has the nearest
priors that it offers. PyMC runs chains of 1,000 draws until it has four or its time is up.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.datasets import DATASETS, data_folder
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import diagnostics, timed_fit
from benchmarks.peers import pymc, spbayes
from benchmarks.tables import Row
from skspatial.kernels import Exponential

#: Large counts pin the field, so that one non-centred chain takes many minutes.
SLOW = ("rongelap/PyMC-noncentred", "loaloa/PyMC-noncentred")


def priors(name: str) -> dict[str, float]:
    reference = json.loads((data_folder().parent / "reference" / f"{name}.json").read_text())
    return {key: value for key, value in reference.items() if key.endswith(("_scale", "_sd"))}


def ours(name: str, n_draws: int) -> Row:
    scales = priors(name)
    coef = stats.norm(0, scales["coef_sd"])
    kernel = Exponential(
        range=stats.invgamma(1, scale=scales["range_scale"]),
        sd=stats.expon(scale=scales["sd_scale"]),
    )
    model = DATASETS[name].model(
        kernel=kernel, metric="euclidean", intercept_prior=coef, coef_prior=coef, n_draws=n_draws
    )
    if "noise_sd_scale" in scales:
        model.set_params(noise_sd=stats.expon(scale=scales["noise_sd_scale"]))
    row = timed_fit(model, *DATASETS[name].load())
    del row["peak MB"]
    return row | {"ESS/s": row["ESS"] / row["CPU s"]}


def peer(sample: Callable[[Row], Row], name: str, **settings: Any) -> Row:
    X, y = DATASETS[name].load()
    size = X.pop("size").to_numpy() if "size" in X else np.ones(len(y))
    sites, site_of_row = np.unique(X.iloc[:, :2], axis=0, return_inverse=True)
    design = np.column_stack([np.ones(len(y)), X.iloc[:, 2:]])
    arrays = {"y": y, "size": size, "sites": sites, "site_of_row": site_of_row, "design": design}
    problem = {key: values.tolist() for key, values in arrays.items()} | priors(name) | settings
    answer = sample(problem | {"family": DATASETS[name].family})
    row = {"CPU s": answer["seconds"]} | diagnostics({"all": np.array(answer["draws"])})
    return row | {"ESS/s": row["ESS"] / row["CPU s"], "versions": answer["versions"]}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--budget", type=float, default=60, help="CPU s for each PyMC case")
    parser.add_argument("--slow", action="store_true", help=f"also run {' and '.join(SLOW)}")
    options = parser.parse_args()

    def lengths(chains: int, tune: int, draws: int) -> dict[str, int]:
        values = (2, 10, 40) if options.smoke else (chains, tune, draws)
        return dict(zip(("chains", "tune", "draws"), values, strict=True))

    n_draws = 100 if options.smoke else 1000
    cases: Cases = {
        "meuse/skspatial": partial(ours, "meuse", n_draws),
        "meuse/spBayes": partial(peer, spbayes.sample, "meuse", **lengths(4, 250, 5000)),
    }
    for name in ("rongelap", "gambia", "loaloa"):
        cases[f"{name}/skspatial"] = partial(ours, name, n_draws)
        cases[f"{name}/spBayes"] = partial(peer, spbayes.sample, name, **lengths(2, 200, 800))
        nuts = partial(peer, pymc.sample, name, budget=options.budget, **lengths(4, 400, 1000))
        cases[f"{name}/PyMC-centred"] = partial(nuts, centred=True)
        cases[f"{name}/PyMC-noncentred"] = partial(nuts, centred=False)
    options.skip += [] if options.slow else SLOW
    run("mcmc", cases, options)


if __name__ == "__main__":
    main()
