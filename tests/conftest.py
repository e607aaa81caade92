import os
import signal
import warnings
from importlib import import_module
from pathlib import Path

import pytest

from lotfit import Lab
from lotfit.store.admin import schema
from lotfit.store.database import Database
from tests.support.servers import LabServers
from tests.support.variants import Variants
from tests.support.workers import Worker

# Every fixture that starts a server rests on one of these.
SERVER_FIXTURES = {"servers", "own_store", "new_stack", "shared_stack"}


def pytest_xdist_setupnodes():
    """ArviZ writes a file on its first import of the day, and fails if two processes do so at once."""
    with warnings.catch_warnings(action="ignore"):
        import_module("arviz")


def pytest_itemcollected(item):
    """`make test-fast` leaves out what is marked. Mark a test by hand if it starts servers itself."""
    if SERVER_FIXTURES.intersection(item.fixturenames):
        item.add_marker("needs_servers")


def pytest_sessionstart():
    """A shell starts a background command with Ctrl-C ignored, and the tests' children would inherit that.

    They do not inherit a handler, so one that does nothing gives them the usual Ctrl-C.
    """
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds Bigelow and Piantadosi's data."""
    folder = os.environ.get("LOTFIT_TEST_DATA")
    if not folder:
        pytest.skip("set LOTFIT_TEST_DATA to a folder that holds bigelow2016_trials.csv.gz")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def no_configured_store():
    """Keep the tests away from whichever store the person running them uses."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("LOTFIT_DATABASE_URL", "LOTFIT_BROKER_URL", "LOTFIT_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def servers():
    """PostgreSQL and Redis, shared by all tests. A test that stops a server starts its own."""
    with LabServers() as started:
        yield started


@pytest.fixture(scope="session")
def new_store(servers):
    """A function that makes an empty, migrated store and returns its administrator's URL."""

    def make():
        url = servers.create_database()
        database = Database(url)
        schema.upgrade(database)
        database.close()
        return url

    return make


@pytest.fixture(scope="session")
def store_url(new_store, servers, tmp_path_factory):
    """A store shared by all tests, so names must be unique. Its worker has Redis's database 15 to itself."""
    url = new_store()
    with Worker(url, servers.broker_url.removesuffix("0") + "15", tmp_path_factory.mktemp("worker") / "log"):
        yield url


@pytest.fixture(scope="session")
def lab(store_url):
    with Lab.connect(store_url) as connected:
        yield connected


@pytest.fixture
def idle_lab(new_store):
    """An empty store with no worker."""
    with Lab.connect(new_store()) as connected:
        yield connected


@pytest.fixture(scope="session")
def small(lab):
    """The name of a small simulated dataset in the shared store."""
    return lab.simulate("small", weights={"math": 2, "even": 8}, participants=40, random_participants=3).name


@pytest.fixture(scope="session")
def small_fits(lab, small):
    """Quick fits of the paper's grammars to `small`, by grammar."""
    grammars = ("mixture", "independent", "compositional")
    fits = {name: lab.fit(small, name, exclude=["typicality:3"], preset="quick") for name in grammars}
    lab.wait(fits.values(), timeout=300)
    return fits


@pytest.fixture(scope="session")
def searched(lab, small):
    """A fit on the paper's search, which has a coverage."""
    settings = {"exclude": ["typicality:3"], "preset": "quick", "refine": False}
    return lab.fit(small, "compositional", name="searched/compositional", **settings).wait(300)


@pytest.fixture(scope="session")
def variants(lab, tmp_path_factory):
    """A small fit of each kind of model to data with a known truth, by name. Each is made on first use."""
    return Variants(lab, tmp_path_factory.mktemp("variants"))
