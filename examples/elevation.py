"""Rebuild a real landscape from a sample of its heights, and score the map against the truth.

The elevation model of the Jacksboro fault, Tennessee, ships with matplotlib.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

from skspatial import BayesianKrigingRegressor, plot
from skspatial.kernels import Matern

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--samples", type=int, default=3000, help="cells to measure")
parser.add_argument("--output", default="elevation.png")
args = parser.parse_args()

# Every second cell is detail enough for a figure.
terrain = get_sample_data("jacksboro_fault_dem.npz")
height = terrain["elevation"][::2, ::2]
row, column = np.indices(height.shape).reshape(2, -1)
north = max(terrain["ymin"], terrain["ymax"])
cells = np.column_stack(
    [terrain["xmin"] + 2 * terrain["dx"] * column, north - 2 * terrain["dy"] * row]
)
truth = height.ravel().astype(float)
measured = np.random.default_rng(0).permutation(len(cells)) < args.samples

model = BayesianKrigingRegressor(Matern(nu=1.5), metric="geographic", n_jobs=-1, random_state=0)
model.fit(cells[measured], truth[measured])
print(model.summary())

distribution = model.predict_distribution(cells)
mean, sd = distribution.mean_and_std()
lower, upper = distribution.interval(0.95).T
rmse = np.sqrt(np.mean((mean - truth)[~measured] ** 2))
covered = np.mean(((lower <= truth) & (truth <= upper))[~measured])
print(
    f"\nOn the {(~measured).sum():,} unmeasured cells, whose heights have sd {truth.std():.0f} m:"
)
print(f"RMSE {rmse:.1f} m; the 95% intervals cover {covered:.1%}")

figure, axes = plt.subplots(1, 3, figsize=(11.5, 3.5), sharey=True, layout="constrained")
heights = {"label": "height (m)", "vmin": truth.min(), "vmax": truth.max(), "metric": "geographic"}
plot.surface(cells, truth, ax=axes[0], **heights).set_title("Truth")
plot.surface(cells, mean, ax=axes[1], **heights).set_title(f"Kriged from {measured.sum():,} cells")
plot.surface(cells, sd, ax=axes[2], label="predictive sd (m)", cmap="magma", metric="geographic")
axes[2].set_title("Uncertainty")
for ax in axes:
    ax.label_outer()
figure.savefig(args.output, dpi=90)
print(f"Saved {args.output}")
