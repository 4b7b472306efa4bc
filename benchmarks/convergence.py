"""Whether the defaults converge on the real data sets, over several seeds.

ESS and R-hat are those of the worst parameter under the worst seed; the time is the mean.
`far spread` is the largest over the smallest predicted mean far from the data, less one.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import DATASETS
from benchmarks.harness import command_line, print_row, run
from benchmarks.measure import median_range, timed_fit
from benchmarks.tables import Row

NAMES = [name for name in DATASETS if name not in ("house", "argo2016", "ozone2")]


def far_mean(model: Any, X: pd.DataFrame) -> float:
    """The predicted mean for typical covariates, three widths east of the data."""
    target = X.median().to_frame().T
    target.iloc[0, 0] += 3 * np.ptp(X.iloc[:, 0])
    return float(model.predict_distribution(target, kind="mean").mean()[0])


def over_seeds(name: str, n_seeds: int, n_rows: int | None) -> Row:
    dataset = DATASETS[name]
    X, y = dataset.load(n_rows)
    rows = []
    for seed in range(n_seeds):
        model = dataset.model(random_state=seed)
        rows.append(timed_fit(model, X, y) | {"range": median_range(model)})
        if dataset.family != "gaussian":
            rows[-1]["far mean"] = far_mean(model, X)
        print_row(f"  seed {seed}", rows[-1])
    seeds = pd.DataFrame(rows)
    row = {
        "rows": len(y),
        "seeds": n_seeds,
        "ESS": seeds["ESS"].min(),
        "R-hat": seeds["R-hat"].max(),
        "most draws": seeds["draws"].max(),
        "CPU s": seeds["CPU s"].mean(),
        "lowest range": seeds["range"].min(),
        "highest range": seeds["range"].max(),
    }
    if "far mean" in seeds and n_seeds > 1:
        row["far spread"] = seeds["far mean"].max() / seeds["far mean"].min() - 1
    return row


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="the number of seeds")
    options = parser.parse_args()
    n_rows = 100 if options.smoke else None
    cases = {name: partial(over_seeds, name, options.seeds, n_rows) for name in NAMES}
    run("convergence", dict(cases), options)


if __name__ == "__main__":
    main()
