"""PyMC with nutpie's NUTS, through the interpreter that ``PYMC_PYTHON`` names."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.peers import exchange


def sample(problem: dict[str, Any]) -> dict[str, Any]:
    """Return ``draws`` (chain, draw, parameter), CPU ``seconds`` and ``versions``."""
    python = os.environ.get("PYMC_PYTHON", sys.executable)
    return exchange([python, "-W", "ignore", "-m", __name__], problem)


def _build(problem: dict[str, Any]) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    design, size, y = (np.array(problem[key]) for key in ("design", "size", "y"))
    distance = cdist(problem["sites"], problem["sites"])
    with pm.Model() as model:
        scale = pm.InverseGamma("range", 1, problem["range_scale"])
        sd = pm.Exponential("sd", scale=problem["sd_scale"])
        coef = pm.Normal("coef", 0, problem["coef_sd"], shape=design.shape[1])
        factor = sd * pt.linalg.cholesky(pt.exp(-2 * distance / scale))
        if problem["centred"]:
            # Centred on the intercept too, which the data otherwise tie to every field value.
            field = pm.MvNormal("field", coef[0] * np.ones(len(distance)), chol=factor) - coef[0]
        else:
            field = factor @ pm.Normal("white", shape=len(distance))
        linear = design @ coef + field[np.array(problem["site_of_row"])]
        if problem["family"] == "poisson":
            pm.Poisson("y", size * pt.exp(linear), observed=y)
        elif problem["family"] == "bernoulli":
            pm.Bernoulli("y", logit_p=linear, observed=y)
        else:
            pm.Binomial("y", size, logit_p=linear, observed=y)
    return model


def _run(problem: dict[str, Any]) -> dict[str, Any]:
    import nutpie
    import pymc as pm

    compiled = nutpie.compile_pymc_model(_build(problem))
    settings = {"tune": problem["tune"], "draws": problem["draws"], "progress_bar": False}
    chains: list[Any] = []
    start = time.process_time()
    # Effective draws per second don't depend on the number of chains, so stop when time is up.
    while len(chains) < problem["chains"]:
        posterior = nutpie.sample(compiled, chains=1, seed=len(chains) + 1, **settings).posterior
        chains.append(np.dstack([posterior[name] for name in ("range", "sd", "coef")])[0].tolist())
        seconds = time.process_time() - start
        if seconds * (1 + 1 / len(chains)) > problem["budget"]:
            break
    return {
        "seconds": seconds,
        "draws": chains,
        "versions": {"pymc": pm.__version__, "nutpie": nutpie.__version__},
    }


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(_run(json.loads(Path(sys.argv[1]).read_text()))))
