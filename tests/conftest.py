import os
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets; tests that need it skip without it."""
    if "SKSPATIAL_DATA" not in os.environ:
        pytest.skip("SKSPATIAL_DATA is not set")
    return Path(os.environ["SKSPATIAL_DATA"])


@pytest.fixture(scope="session")
def read_data(data_folder):
    """Read a real data set by name, such as "meuse"."""
    return lambda name: pd.read_csv(next(data_folder.glob(f"{name}.csv*")))
