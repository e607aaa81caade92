import pytest

from tests.support.fits import results_of, trials
from tests.support.servers import LabServers
from tests.support.stores import PATIENCE, Store
from tests.workers.runtime.trial import FIT, OFTEN


@pytest.fixture(scope="session")
def own_store(tmp_path_factory):
    """A store on servers that these tests may stop."""
    with LabServers() as servers, Store(servers, tmp_path_factory.mktemp("faults")) as store:
        store.lab.import_data(trials(), "data")
        yield store


@pytest.fixture(scope="session")
def undisturbed(own_store):
    """The results of the fit, from one process that is never interrupted."""
    with own_store.worker(LOTFIT_CHECKPOINT_SECONDS=60):
        results = results_of(own_store.lab.fit("data", **FIT).wait(PATIENCE))
    assert own_store.most_starts() == 1
    assert len(results["draws"].drop_duplicates(["chain", "draw"])) == FIT["chains"] * FIT["draws"]
    own_store.delete_jobs()
    return results


@pytest.fixture
def store(own_store):
    """The store with no jobs, so that nothing is reused."""
    yield own_store
    own_store.servers.start_postgres()
    own_store.servers.start_redis()
    own_store.delete_jobs()


@pytest.fixture(scope="module")
def worker(own_store, undisturbed):
    """A worker that outlives each fault of a module. It starts after the undisturbed run."""
    with own_store.worker(processes=2, **OFTEN) as started:
        yield started
