"""Map the probability that topsoil zinc exceeds 500 mg/kg, and write it to a GeoTIFF.

The real data are `meuse` and `meuse.grid` of the R package sp (Rikken and Van Rijn 1993), as CSV
files. The GeoTIFF is written beside the figure.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import rasterio

from skspatial import BayesianKrigingRegressor, plot
from skspatial.datasets import make_continuous
from skspatial.grids import predict_raster, to_raster

LIMIT = 500  # mg/kg
CRS = "EPSG:28992"  # The Dutch national grid, in metres.


def simulate():
    """Samples and 40 m cells beside a straight river, with the columns of the real files."""
    corner = np.array([179_000, 330_000])
    sites, noise = make_continuous(150, as_frame=True, random_state=0)
    samples = (corner + 2000 * sites).assign(dist=sites["x"])
    samples["zinc"] = np.exp(7 - 2 * np.sqrt(samples["dist"]) + 0.4 * noise)
    cells = pd.DataFrame(corner + 40 * np.indices((50, 50)).reshape(2, -1).T, columns=["x", "y"])
    return samples, cells.assign(dist=(cells["x"] - corner[0]) / 2000)


def features(table):
    """Zinc falls quickly over the first metres from the river, and slowly after that."""
    return table[["x", "y"]].assign(root_distance=np.sqrt(table["dist"]))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("samples", nargs="?", help="meuse.csv; simulated if omitted")
parser.add_argument("cells", nargs="?", help="meuse_grid.csv")
parser.add_argument("--output", type=Path, default="zinc.png")
parser.add_argument("--checks", help="also save a figure of model checks here")
args = parser.parse_args()
if args.samples and not args.cells:
    parser.error("give both files, or neither")

samples, cells = map(pd.read_csv, (args.samples, args.cells)) if args.samples else simulate()
model = BayesianKrigingRegressor(response_transform="log", random_state=0)
model.fit(features(samples), samples["zinc"])
print(model.summary())

raster = to_raster(features(cells), crs=CRS)
geotiff = args.output.with_suffix(".tif")
predict_raster(model, raster, threshold=LIMIT).rio.to_raster(geotiff)

# Read the file as a GIS would, and look each cell up by its coordinates.
with rasterio.open(geotiff) as file:
    band = file.read(file.descriptions.index("exceedance") + 1)
    stored = band[rasterio.transform.rowcol(file.transform, cells["x"], cells["y"])]
    assert file.crs == CRS
np.testing.assert_allclose(stored, model.predict_distribution(features(cells)).sf(LIMIT), atol=1e-9)
print(f"\n{geotiff} holds the right probability at all {len(cells):,} cells.")
print(f"Expected share of the area above {LIMIT} mg/kg: {stored.mean():.1%}")
print(f"Share that is above it with probability over 0.9: {np.mean(stored > 0.9):.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 5), sharey=True, layout="constrained")
plot.prediction(model, raster, ax=left, label="mean zinc (mg/kg)")
plot.exceedance(model, raster, LIMIT, ax=right, label=f"P(zinc > {LIMIT} mg/kg)")
right.label_outer()
figure.savefig(args.output, dpi=90)
print(f"Saved {args.output}")

if args.checks:
    figure, axes = plt.subplot_mosaic("aaabbb;ccddee", figsize=(10, 6), layout="constrained")
    plot.variogram(model, ax=axes["a"])
    plot.calibration(model, ax=axes["b"])
    plot.prior_posterior(model, ["range", "sd", "noise_sd"], ax=[axes[key] for key in "cde"])
    figure.savefig(args.checks, dpi=90)
