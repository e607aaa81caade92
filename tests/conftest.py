import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds Bigelow and Piantadosi's data."""
    folder = os.environ.get("LOTFIT_TEST_DATA")
    if not folder:
        pytest.skip("set LOTFIT_TEST_DATA to a folder that holds bigelow2016_trials.csv.gz")
    return Path(folder)
