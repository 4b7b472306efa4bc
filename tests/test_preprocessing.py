import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from skspatial.preprocessing import CovariateTransformer
from skspatial.tables import Layout

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DATA = {
    "depth": [1.0, 3.0, 1.0, 3.0],
    "lat": [50.0, 51.0, 52.5, 50.5],
    "soil": ["sand", "clay", "peat", "clay"],
    "lon": [4.0, 5.0, 7.0, 6.5],
    "hours": [1, 2, 3, 4],
}
SCALED = [-1, 1, -1, 1]


@pytest.mark.parametrize("X", [pd.DataFrame(DATA, index=[3, 3, 1, 0]), pl.DataFrame(DATA)])
def test_frames_keep_their_library_names_and_coordinates(X):
    step = CovariateTransformer(StandardScaler(), keep=["hours", "soil"]).fit(X)
    output = step.transform(X[list(DATA)[::-1]])
    assert type(output) is type(X)
    assert list(output.columns) == list(DATA)
    assert list(output.columns) == list(step.get_feature_names_out())
    assert {name: list(output[name]) for name in DATA} == DATA | {"depth": SCALED}
    assert_array_equal(getattr(output, "index", 0), getattr(X, "index", 0))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("transformer", "n_covariates"),
    [
        (OneHotEncoder(), 5),
        (FunctionTransformer(), 3),
        (FunctionTransformer(np.asarray), 3),
        (make_column_transformer((StandardScaler(), ["depth"]), remainder="passthrough"), 3),
        (make_column_transformer((SimpleImputer(), ["depth"])).set_output(transform="pandas"), 1),
    ],
)
def test_any_output_can_be_read_by_the_estimators(library, transformer, n_covariates):
    output = CovariateTransformer(transformer, keep="hours").fit_transform(library.DataFrame(DATA))
    layout = Layout.learn(output, per_row={"exposure": "hours"})
    assert (layout.coords, layout.metric) == (["lon", "lat"], "geographic")
    assert layout.read(output).covariates.shape == (4, n_covariates)


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_geometry_keeps_its_crs(container):
    geometry = gpd.points_from_xy(DATA["lon"], DATA["lat"], crs=4326)
    X = gpd.GeoDataFrame({"depth": DATA["depth"]}, geometry=geometry)
    step = CovariateTransformer(StandardScaler()).set_output(transform=container)
    layout = Layout.learn(step.fit_transform(X))
    table = layout.read(step.transform(X.to_crs(3857)))
    assert_allclose(table.coordinates, np.c_[DATA["lon"], DATA["lat"]])
    assert_allclose(table.covariates[:, 0], SCALED)


def test_untouched_columns_keep_their_positions():
    X = pd.DataFrame(DATA).drop(columns="soil").to_numpy()
    step = CovariateTransformer(StandardScaler(), coords=[2, 1], keep=[-1])
    assert_allclose(step.fit_transform(X), np.c_[SCALED, X[:, 1:]])
    wider = step.set_params(transformer=OneHotEncoder()).fit_transform(X)
    assert_allclose(wider, np.c_[X[:, 0] == 1, X[:, 0] == 3, X[:, 1:]])
    assert_array_equal(CovariateTransformer(StandardScaler()).fit_transform(X[:, :2]), X[:, :2])


def test_an_exposure_that_was_not_kept_is_noticed():
    X = CovariateTransformer(MinMaxScaler()).fit_transform(pd.DataFrame(DATA).drop(columns="soil"))
    with pytest.warns(UserWarning, match="keep"):
        Layout.learn(X, per_row={"exposure": "hours"})


def test_estimator_checks():
    results = check_estimator(CovariateTransformer(StandardScaler()), on_skip=None, on_fail=None)
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []
