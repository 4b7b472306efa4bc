"""Map the prevalence of malaria in children, with intervals, from a survey of villages.

The real data are `gambia` of the R package geoR (Thomson et al. 1999), as a CSV file.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

from skspatial import SpatialGLMMClassifier, plot
from skspatial.datasets import make_continuous
from skspatial.grids import make_grid, to_table


def simulate():
    """Twenty children in each of 60 villages, with the columns of the real survey."""
    rng = np.random.default_rng(0)
    villages, field = make_continuous(60, noise_sd=0, as_frame=True, random_state=rng)
    children = (villages * [200_000, 80_000]).loc[villages.index.repeat(20)]
    children["age"] = rng.integers(180, 1800, len(children))
    children["netuse"] = rng.integers(0, 2, len(children))
    risk = field.to_numpy().repeat(20) + (children["age"] - 1500) / 1500 - children["netuse"] / 2
    return children.assign(pos=rng.binomial(1, expit(risk)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("survey", nargs="?", help="gambia.csv; simulated if omitted")
parser.add_argument("--output", default="malaria.png")
args = parser.parse_args()

children = pd.read_csv(args.survey) if args.survey else simulate()
X = (children[["x", "y", "age"]] / [1000, 1000, 365]).assign(netuse=children["netuse"])

# The children of one village share its value of the field, and keep their own covariates.
model = SpatialGLMMClassifier(random_state=0).fit(X, children["pos"])
print(model.summary())

grid = make_grid(X, spacing=2, padding=15, max_distance=15).assign(age=3, netuse=1)
cells = to_table(model, grid)
lower, upper = model.predict_interval(cells, coverage=0.9).T
maps = {
    "Prevalence at age three, under a bed net": model.predict_proba(cells)[:, 1],
    "Lower end of the 90% interval": lower,
    "Upper end of the 90% interval": upper,
}

figure, axes = plt.subplots(3, figsize=(7.5, 6.3), sharex=True, layout="constrained")
for ax, (title, values) in zip(axes, maps.items(), strict=True):
    plot.surface(cells, values, ax=ax, label="probability", units="km", vmin=0, vmax=1)
    ax.plot(X["x"], X["y"], "w.", markersize=3)
    ax.set_title(title)
    ax.label_outer()
figure.savefig(args.output, dpi=90)
print(f"Saved {args.output}")
