"""Held-out scores against other libraries, and checks of approximations and recovery.

In the comparisons every library gets the same planar coordinates and covariate, and is tried with
two models. Ours are the defaults, and anisotropy with a Box-Cox transform. `shift` is a difference
between two fits, in posterior or predictive standard deviations.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.model_selection import GroupShuffleSplit, KFold, train_test_split

from benchmarks.datasets import DATASETS, estimator, simulate
from benchmarks.harness import Cases, command_line, run
from benchmarks.measure import average, normal_scores, posterior_scores, short_chains, timed_fit
from benchmarks.peers.gpboost import GPBoost
from benchmarks.peers.pykrige import PyKrige
from benchmarks.peers.sklearn import ScikitLearn
from benchmarks.tables import OURS, Results, Row
from skspatial._types import Array
from skspatial.kernels import Exponential, Matern

COMPARED = {
    "sic97": DATASETS["sic97"],
    "meuse": replace(DATASETS["meuse"], response="zinc"),
    "meuse-log": DATASETS["meuse"],
    "na_rainfall": replace(DATASETS["na_rainfall"], coords=("sx", "sy")),
}
MODELS: dict[str, dict[str, Any]] = {
    OURS: {},
    f"{OURS}-anisotropic-boxcox": {
        "kernel": Matern(anisotropic=True),
        "response_transform": "boxcox",
    },
}
PEERS = {
    "PyKrige-exponential": PyKrige("exponential"),
    "PyKrige-spherical": PyKrige("spherical"),
    "scikit-learn-nu0.5": ScikitLearn(0.5),
    "scikit-learn-nu1.5": ScikitLearn(1.5),
    "GPBoost-nu0.5": GPBoost(0.5),
    "GPBoost-nu1.5": GPBoost(1.5),
}
#: The kernel to fit, and the truth. Every factor is exponential.
_TILTED = {"range": 0.2, "sd": 1.0, "ratio": 3.0, "angle": 30.0}
_SHORT = {"k2__range": 0.05, "k2__sd": 0.7}
RECOVERED = {
    "anisotropy": (Exponential(anisotropic=True), _TILTED),
    "two-scale": (Exponential() + Exponential(), {"k1__range": 0.6, "k1__sd": 1.0} | _SHORT),
    "space-time": (
        Exponential(columns=[0, 1]) * Exponential(columns=[2]),
        {"k1__range": 0.3, "k1__sd": 1.0, "k2__range": 0.6},
    ),
    "eight-parameters": (
        Matern(nu=None, anisotropic=True) + Exponential(),
        {f"k1__{key}": value for key, value in (_TILTED | {"range": 0.4, "nu": 0.5}).items()}
        | _SHORT,
    ),
    "nine-parameters": (
        Exponential(anisotropic=True) + Exponential(anisotropic=True),
        {f"k1__{key}": value for key, value in (_TILTED | {"range": 0.05, "sd": 0.7}).items()}
        | {"k2__range": 0.6, "k2__sd": 1.0, "k2__ratio": 2.0, "k2__angle": 120.0},
    ),
}
NOISE_SD = 0.3


def held_out(name: str, library: str, n_rows: int | None) -> Row:
    dataset = COMPARED[name]
    X, y = dataset.load(n_rows)
    if name == "sic97":
        is_test = replace(dataset, response="test").load(n_rows)[1] == 1
        folds = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    elif name == "na_rainfall":
        folds = [train_test_split(np.arange(len(y)), test_size=1 / 3, random_state=0)]
    else:
        folds = list(KFold(10, shuffle=True, random_state=0).split(X))
    rows = []
    for train, test in folds:
        if library in MODELS:
            model = dataset.model(**MODELS[library]).fit(X.iloc[train], y[train])
            rows.append(posterior_scores(model, X.iloc[test], y[test]))
        else:
            with short_chains():
                peer = PEERS[library].fit(X.to_numpy()[train], y[train])
            scores = normal_scores(y[test], *peer.predict(X.to_numpy()[test]))
            rows.append({key: scores[key] for key in ("RMSE", "CRPS", "coverage")})
    return average(rows, [len(test) for _, test in folds])


def ozone(n_days: int) -> Results:
    dataset = replace(DATASETS["ozone2"], rows=f"day <= {n_days}")
    X, y = dataset.load()
    stations = replace(dataset, response="station").load()[1]
    train, test = next(GroupShuffleSplit(test_size=0.2, random_state=0).split(X, groups=stations))
    kernel = Exponential(columns=["lon", "lat"]) * Exponential(columns=["day"])
    joint = dataset.model(kernel=kernel).fit(X.iloc[train], y[train])
    sites, days, daily, weights = X[["lon", "lat"]], X["day"].to_numpy(), [], []
    for day in np.unique(days):
        known, unknown = train[days[train] == day], test[days[test] == day]
        model = estimator("gaussian", kernel=Exponential()).fit(sites.iloc[known], y[known])
        daily.append(posterior_scores(model, sites.iloc[unknown], y[unknown]))
        weights.append(len(unknown))
    return {
        "ozone2/space-time": posterior_scores(joint, X.iloc[test], y[test]),
        "ozone2/each-day": average(daily, weights),
    }


def shifts(first: Any, X_first: Any, second: Any, X_second: Any, kind: str) -> Row:
    """Differences between two fits' means, in the first one's standard deviations."""
    parameters = [
        np.abs(second.posterior_[name].mean((0, 1)) - draws.mean((0, 1))) / draws.std((0, 1))
        for name, draws in first.posterior_.items()
        if draws.size and np.ptp(draws) > 0
    ]
    reference = first.predict_distribution(X_first, kind=kind)
    other = second.predict_distribution(X_second, kind=kind)
    shift = np.abs(other.mean() - reference.mean()) / reference.std()
    return {
        "worst parameter shift": np.hstack(parameters).max(),
        "mean prediction shift": shift.mean(),
        "worst prediction shift": shift.max(),
    }


def vecchia(name: str, n_rows: int) -> Row:
    """The default fit against the exact one, on the noise-free mean at held-out rows."""
    if name == "simulated":
        model, (X, y) = partial(estimator, "gaussian"), simulate("gaussian", n_rows + 200)
    else:
        model, (X, y) = DATASETS[name].model, DATASETS[name].load(n_rows + 200)
    exact = model(n_neighbors=None).fit(X[:n_rows], y[:n_rows])
    return shifts(exact, X[n_rows:], model().fit(X[:n_rows], y[:n_rows]), X[n_rows:], "mean")


def rotation(n_rows: int | None) -> Row:
    """Turn the globe by 137 degrees, which moves the date line through the data."""
    X, y = DATASETS["argo2016"].load(n_rows)
    turned = X.assign(lon=(X["lon"] + 137) % 360)
    train, test = train_test_split(np.arange(len(y)), test_size=0.03, random_state=0)
    first, second = (DATASETS["argo2016"].model().fit(t.iloc[train], y[train]) for t in (X, turned))
    return shifts(first, X.iloc[test], second, turned.iloc[test], "observation")


def true_covariance(name: str, truth: dict[str, float], points: Array) -> Array:
    """Written out here, so that the truth owes nothing to the library's kernels."""

    def term(prefix: str, axes: Array) -> Array:
        angle = np.radians(truth.get(prefix + "angle", 0))
        if ratio := truth.get(prefix + "ratio"):
            along, across = [np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]
            axes = np.column_stack([axes @ along / ratio**0.5, axes @ across * ratio**0.5])
        correlation = np.exp(-2 * cdist(axes, axes) / truth[prefix + "range"])
        return truth.get(prefix + "sd", 1) ** 2 * correlation

    if name == "space-time":
        return term("k1__", points[:, :2]) * term("k2__", points[:, 2:])
    return term("", points) if name == "anisotropy" else term("k1__", points) + term("k2__", points)


def recovery(name: str, n_sites: int) -> Results:
    kernel, truth = RECOVERED[name]
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(n_sites, 3 if name == "space-time" else 2))
    covariance = true_covariance(name, truth, points) + NOISE_SD**2 * np.eye(n_sites)
    y = np.linalg.cholesky(covariance) @ rng.standard_normal(n_sites)
    model = estimator("gaussian", kernel=kernel, coords=list(range(points.shape[1])))
    fit = timed_fit(model, points, y)
    truth = truth | {"noise_sd": NOISE_SD}
    draws = pd.DataFrame({key: model.posterior_[key].ravel() for key in truth})
    if name == "two-scale":  # The two terms are exchangeable: call the longer one k1.
        swapped = draws["k1__range"] < draws["k2__range"]
        draws.iloc[swapped, :4] = draws[swapped].iloc[:, [2, 3, 0, 1]].to_numpy()
    rows: Results = {}
    for key, value in truth.items():
        lower, median, upper = draws[key].quantile([0.025, 0.5, 0.975])
        row = {"truth": value, "median": median, "2.5%": lower, "97.5%": upper}
        rows[f"recovery/{name}/{key}"] = row | {"covered": bool(lower <= value <= upper)}
    counts = model.n_factorizations_
    rows[f"sampler/{name}"] = {key: fit[key] for key in ("CPU s", "ESS", "R-hat")} | {
        "ESS / sampling factorisation": fit["ESS"] / counts["sampling"],
        "ESS / any factorisation": fit["ESS"] / (counts["sampling"] + counts["warm_up"]),
    }
    return rows


def main() -> None:
    options = command_line(__doc__).parse_args()
    n_rows = 100 if options.smoke else None
    cases: Cases = {
        f"{name}/{library}": partial(held_out, name, library, n_rows)
        for name in COMPARED
        for library in (*MODELS, *PEERS)
    }
    cases["ozone2"] = partial(ozone, 3 if options.smoke else 89)
    for name in ("simulated", "bcef"):
        cases[f"vecchia/{name}"] = partial(vecchia, name, n_rows or 2000)
    cases["rotation/argo2016"] = partial(rotation, n_rows)
    for name in RECOVERED:
        cases[f"recovery/{name}"] = partial(recovery, name, n_rows or 2000)
    run("accuracy", cases, options)


if __name__ == "__main__":
    main()
