"""Tune a house price pipeline by spatial cross-validation and CRPS, then predict intervals.

    python examples/tuning.py                 # simulated sales
    python examples/tuning.py house.csv.gz    # Lucas County, Ohio: `house` in the R package spData

The file needs the columns x, y, price, tla (living area), lotsize, age, wall and garage.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer

from skspatial import BayesianKrigingRegressor, predict_interval
from skspatial.datasets import make_continuous
from skspatial.kernels import Matern
from skspatial.metrics import coverage_scorer, crps_scorer
from skspatial.model_selection import SpatialKFold
from skspatial.preprocessing import CovariateTransformer

COLUMNS = ["x", "y", "tla", "lotsize", "age", "wall", "garage"]


def simulate(n_sales: int = 400) -> pd.DataFrame:
    """Sales in a 20 km square, whose log price has a spatial field and a curved effect of age."""
    sites, field = make_continuous(n_sales, noise_sd=0.4, random_state=0)
    random = np.random.default_rng(1)
    sales = pd.DataFrame(20_000 * sites, columns=["x", "y"]).assign(
        tla=random.lognormal(7.2, 0.3, n_sales),
        lotsize=random.lognormal(9, 0.6, n_sales),
        age=random.uniform(0, 1, n_sales),
        wall=random.choice(["brick", "stone", "wood"], n_sales),
        garage=random.choice(["attached", "detached", "none"], n_sales),
    )
    effects = 0.1 * (sales.wall == "stone") - 0.15 * (sales.garage == "none") - sales.age**3
    return sales.assign(
        price=150 * sales.tla**0.7 * sales.lotsize**0.1 * np.exp(effects + field / 3)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", nargs="?", help="a CSV file of sales; simulated if left out")
    path = parser.parse_args().path
    sales = pd.read_csv(path) if path else simulate()
    X, X_test, y, y_test = train_test_split(sales[COLUMNS], sales["price"], random_state=0)

    # The transformer sees neither the coordinates nor the text columns, which the model encodes.
    numeric = make_column_transformer(
        (FunctionTransformer(np.log, feature_names_out="one-to-one"), ["tla", "lotsize"]),
        (SplineTransformer(n_knots=3, include_bias=False), ["age"]),
    )
    model = BayesianKrigingRegressor(Matern(), response_transform="log", random_state=0)
    pipeline = Pipeline(
        [("covariates", CovariateTransformer(numeric, keep=["wall", "garage"])), ("model", model)]
    )
    search = GridSearchCV(
        pipeline,
        {"model__kernel__nu": [0.5, 1.5]},
        scoring={"crps": crps_scorer, "coverage": coverage_scorer},
        refit="crps",
        cv=SpatialKFold(3, blocks_per_fold=10),
    ).fit(X, y)

    results = search.cv_results_
    print(f"Spatial cross-validation on {len(X):,} sales")
    for parameters, crps, coverage in zip(
        results["params"], results["mean_test_crps"], results["mean_test_coverage"], strict=True
    ):
        print(f"  {parameters}: CRPS {-crps:,.0f}, 95% intervals cover {coverage:.1%}")
    print(f"\n{search.best_estimator_['model'].summary()}\n")

    lower, upper = predict_interval(search, X_test, coverage=0.9).T
    covered = y_test.between(lower, upper).mean()
    print(f"90% intervals cover {covered:.1%} of {len(y_test):,} new sales")
    table = {"price": y_test, "predicted": search.predict(X_test), "lower": lower, "upper": upper}
    print(pd.DataFrame(table).head().round().to_string(index=False))


if __name__ == "__main__":
    main()
