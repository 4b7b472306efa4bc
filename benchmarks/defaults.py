"""Candidates for the default kernel, neighbours and range prior, scored on held-out sites.

CRPS and time are geometric means over the data sets, relative to the first candidate; lower is
better. Coverage is that of 95% intervals, without the binary sets. `total` is predicted over
observed counts, on the set where it is furthest from one. Chains are short, and each fit sees a
sample of a large set. `adopted` is the estimator's own choice, under ``kernel=None``.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.datasets import DATASETS as STANDARD
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import average, posterior_scores, short_chains, timed_fit
from benchmarks.tables import Results, Row, markdown
from skspatial.kernels import Matern, White
from skspatial.model_selection import SpatialKFold
from skspatial.priors import pc_range

BASELINE = "nu0.5"
KERNELS = {
    BASELINE: Matern(nu=0.5),
    "nu1.5": Matern(nu=1.5),
    "nu-learned": Matern(nu=None),
    "nu0.5-anisotropic": Matern(nu=0.5, anisotropic=True),
    "nu0.5-white": Matern(nu=0.5) + White(),
    "nu0.5-neighbors30": Matern(nu=0.5),
    "nu0.5-pc_range": Matern(nu=0.5),
    "adopted": None,
}
#: Overdispersed surveys that a user may well hand to the Poisson model.
DATASETS = STANDARD | {
    "robins_poisson": replace(
        STANDARD["robins"], family="poisson", covariates=(), rows="year == 2010"
    ),
    "dogfish_poisson": replace(STANDARD["dogfish"], family="poisson", response="weight // 1"),
}
#: Neither space-time nor global data have one direction of anisotropy.
NAMES = [name for name in DATASETS if name not in ("ozone2", "argo2016")]
SMALL = ("meuse", "rongelap", "gambia", "loaloa", "robins_poisson")
N_SPLITS = 4
KM_PER_DEGREE = 111.2


@cache
def load(name: str) -> tuple[pd.DataFrame, Any]:
    return DATASETS[name].load(6000)


def splits(name: str, split: str, n_rows: int) -> Iterator[tuple[Any, Any]]:
    X, _ = load(name)
    sites = X.iloc[:, :2]
    if split == "blocked":
        metric = DATASETS[name].settings.get("metric", "auto")
        folds = SpatialKFold(N_SPLITS, coords=list(sites), metric=metric, random_state=0).split(X)
    else:
        site_of_row = np.unique(sites, axis=0, return_inverse=True)[1]
        folds = GroupKFold(N_SPLITS, shuffle=True, random_state=0).split(X, groups=site_of_row)
    rng = np.random.default_rng(0)
    for train, test in folds:
        yield rng.permutation(train)[:n_rows], rng.permutation(test)[:n_rows]


def candidate_model(name: str, candidate: str) -> Any:
    dataset = DATASETS[name]
    neighbors = None if name in SMALL else 30 if "neighbors30" in candidate else 15
    kernel = KERNELS[candidate]
    if "pc_range" in candidate:  # A common choice: 5% on ranges below a twentieth of the extent.
        extent = np.hypot(*np.ptp(load(name)[0].iloc[:, :2].to_numpy(), axis=0))
        geographic = "lon" in dataset.coords and "metric" not in dataset.settings
        kernel = Matern(range=pc_range(extent * (KM_PER_DEGREE if geographic else 1) / 20, 0.05))
    return dataset.model(kernel=kernel, n_neighbors=neighbors, n_chains=1, n_draws=200)


def score(name: str, split: str, candidate: str, n_rows: int, n_folds: int) -> Row:
    X, y = load(name)
    family = DATASETS[name].family
    rows, weights = [], []
    for train, test in islice(splits(name, split, n_rows), n_folds):
        model = candidate_model(name, candidate)
        with short_chains():
            fit = timed_fit(model, X.iloc[train], y[train])
        row = {"CPU s": fit["CPU s"], "ESS": fit["ESS"]}
        if family == "bernoulli":  # The CRPS of a binary outcome is the Brier score.
            row["CRPS"] = np.mean((model.predict_proba(X.iloc[test])[:, 1] - y[test]) ** 2)
        else:
            row |= posterior_scores(model, X.iloc[test], y[test])
        if family in ("poisson", "negative-binomial", "tweedie"):
            row |= {"predicted": model.predict(X.iloc[test]).mean(), "observed": y[test].mean()}
        rows.append(row)
        weights.append(len(test))
    pooled = average(rows, weights)
    if "observed" in pooled:
        pooled["total"] = pooled.pop("predicted") / pooled.pop("observed")
    return pooled


def show(results: Results) -> str:
    """A summary for each kind of model, then the relative CRPS on each data set."""
    table = pd.DataFrame.from_dict(results, orient="index")
    table = table.reindex(columns=["CRPS", "CPU s", "coverage", "total"])
    table[["set", "split", "candidate"]] = [name.split("/") for name in table.index]
    for column in ("CRPS", "CPU s"):
        baseline = table[column].where(table["candidate"] == BASELINE)
        table[column] /= baseline.groupby([table["set"], table["split"]]).transform("max")
    table = table.dropna(subset="CRPS")
    groups = {"gaussian": "kriging", "poisson": "Poisson"}
    labels = table["set"].map(lambda name: groups.get(DATASETS[name].family, "other GLMMs"))
    tables = []
    for label, part in table.groupby(labels, sort=False):
        summary = {name: _summary(rows) for name, rows in part.groupby("candidate", sort=False)}
        details = {
            f"{name}, {split}": dict(zip(rows["candidate"], rows["CRPS"], strict=True))
            for (name, split), rows in part.groupby(["set", "split"], sort=False)
        }
        tables += [markdown(summary, label), markdown(details, "relative CRPS")]
    return "\n".join(tables[::2] + tables[1::2])


def _summary(rows: pd.DataFrame) -> Row:
    summary = {"sets": rows["set"].nunique()}
    for split, part in rows.groupby("split", sort=False):
        summary[f"CRPS, {split}"] = np.exp(np.log(part["CRPS"]).mean())
        if part["coverage"].notna().any():
            summary[f"coverage, {split}"] = part["coverage"].mean()
        if part["total"].notna().any():
            summary[f"total, {split}"] = part["total"][np.log(part["total"]).abs().idxmax()]
    return summary | {"time": np.exp(np.log(rows["CPU s"]).mean())}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="most training rows in a fit")
    parser.add_argument("--folds", type=int, default=1, help="folds of four run on larger sets")
    options = parser.parse_args()
    cases: Cases = {}
    for name in NAMES:
        sizes = (options.rows, N_SPLITS if name in SMALL else options.folds)
        for candidate in KERNELS:
            # Kriging has its own noise, and the small sets are solved exactly.
            if (
                candidate in ("nu0.5-white", "adopted") and DATASETS[name].family == "gaussian"
            ) or ("neighbors" in candidate and name in SMALL):
                continue
            for split in ("random", "blocked"):
                arguments = (name, split, candidate, *((60, 1) if options.smoke else sizes))
                cases[f"{name}/{split}/{candidate}"] = partial(score, *arguments)
    run("defaults", cases, options, show)


if __name__ == "__main__":
    main()
