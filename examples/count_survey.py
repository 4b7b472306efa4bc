"""Map a rate from counts that were taken over unequal lengths of time.

The real data are `rongelap` of the R package geoR (Diggle, Tawn and Moyeed 1998), as a CSV file:
gamma-ray counts on Rongelap Island.
"""

import argparse

import matplotlib.pyplot as plt
import pandas as pd

from skspatial import PoissonRegressor, plot
from skspatial.datasets import make_counts
from skspatial.grids import make_grid, predict_zones


def simulate():
    """A survey with the columns of the real one."""
    X, count = make_counts(150, exposure=(2, 20), intercept=1, as_frame=True, random_state=0)
    return pd.DataFrame({"x": 3000 * X.x, "y": 1500 * X.y, "time": X.exposure, "count": count})


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("survey", nargs="?", help="rongelap.csv; simulated if omitted")
parser.add_argument("--output", default="count_survey.png")
args = parser.parse_args()

survey = pd.read_csv(args.survey) if args.survey else simulate()
model = PoissonRegressor(exposure="time", random_state=0)
model.fit(survey[["x", "y", "time"]], survey["count"])
print(model.summary())

# The expected count in one second is the rate.
grid = make_grid(survey, spacing=30, padding=150, max_distance=150).assign(time=1.0)
average = predict_zones(model, grid)
lower, upper = average.interval(0.95)[0]
print(f"\nMean rate: {average.mean()[0]:.2f} a second (95% interval {lower:.2f} to {upper:.2f})")

figure, (top, bottom) = plt.subplots(2, figsize=(7.5, 7.5), layout="constrained")
plot.prediction(model, grid, kind="mean", ax=top, units="m", label="counts a second")
plot.uncertainty(model, grid, kind="mean", ax=bottom, units="m", label="sd (counts a second)")
figure.savefig(args.output, dpi=90)
print(f"Saved {args.output}")
