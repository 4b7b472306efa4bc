"""How often 90% intervals cover a simulated truth.

The field is Matérn with smoothness 1.5, which the peers are told; we use our defaults. `sites`
cases cover new observations. `area` cases cover the total of the noise-free mean over a grid on a
quarter of the square. The standard error is across replicates.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from benchmarks.datasets import estimator, unit_grid
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import short_chains
from benchmarks.peers.gpboost import GPBoost
from benchmarks.peers.sklearn import ScikitLearn
from benchmarks.tables import OURS, Row
from skspatial.datasets import make_continuous

COVERAGE = 0.9
N_TARGETS = 500
#: More sites make one replicate's coverage steadier, so they need fewer replicates.
REPLICATES = {30: 100, 200: 30, 2000: 8}


def observations(library: str, n_sites: int, seed: int) -> tuple[float, float]:
    X, y = make_continuous(n_sites + N_TARGETS, random_state=seed)
    known, targets, truth = (X[:n_sites], y[:n_sites]), X[n_sites:], y[n_sites:]
    if library == OURS:
        lower, upper = estimator("gaussian").fit(*known).predict_interval(targets, COVERAGE).T
    else:
        vecchia = 30 if n_sites > 1000 else None
        peer = GPBoost(1.5, vecchia) if library == "GPBoost" else ScikitLearn(1.5)
        with short_chains():
            lower, upper = stats.norm(*peer.fit(*known).predict(targets)).interval(COVERAGE)
    return np.mean((lower <= truth) & (truth <= upper)), np.mean(upper - lower)


def area_total(family: str, seed: int, n_sites: int = 60) -> tuple[float, float]:
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.uniform(size=(n_sites, 2)), unit_grid(8) / 2])
    scaled = np.sqrt(12) * cdist(points, points) / 0.3
    linear = rng.multivariate_normal(np.ones(len(points)), (1 + scaled) * np.exp(-scaled))
    mean = np.exp(linear) if family == "poisson" else linear
    y = rng.poisson(mean) if family == "poisson" else rng.normal(mean, 0.3)
    model = estimator(family).fit(points[:n_sites], y[:n_sites])
    lower, upper = model.predict_area(points[n_sites:], statistic="sum").interval(COVERAGE)[0]
    return lower <= mean[n_sites:].sum() <= upper, upper - lower


def repeat(replicate: Callable[[int], tuple[float, float]], n_replicates: int) -> Row:
    covered, width = np.array([replicate(seed) for seed in range(n_replicates)]).T
    return {
        "replicates": n_replicates,
        "coverage": covered.mean(),
        "standard error": stats.sem(covered),
        "mean width": width.mean(),
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the replicates")
    options = parser.parse_args()

    def count(n_replicates: int) -> int:
        return 2 if options.smoke else max(2, round(options.scale * n_replicates))

    cases: Cases = {}
    for n_sites, n_replicates in REPLICATES.items():
        for library in (OURS, "GPBoost", "scikit-learn"):
            replicate = partial(observations, library, 30 if options.smoke else n_sites)
            cases[f"sites/{n_sites}/{library}"] = partial(repeat, replicate, count(n_replicates))
    for family in ("gaussian", "poisson"):
        cases[f"area/{family}"] = partial(repeat, partial(area_total, family), count(300))
    run("coverage", cases, options)


if __name__ == "__main__":
    main()
