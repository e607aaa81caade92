import pytest

from tests.support.fits import trials
from tests.support.stores import Store


def store_with_data(servers, folder):
    with Store(servers, folder) as store:
        store.lab.import_data(trials(), "data")
        yield store


@pytest.fixture
def idle(servers, tmp_path):
    """A new store that holds the dataset "data", and has no worker."""
    yield from store_with_data(servers, tmp_path)


@pytest.fixture(scope="session")
def job_store(servers, tmp_path_factory):
    yield from store_with_data(servers, tmp_path_factory.mktemp("jobs"))


@pytest.fixture(scope="module")
def worker(job_store):
    """One process, so that whatever it runs keeps everything else waiting."""
    with job_store.worker(LOTFIT_CHECKPOINT_SECONDS=0.5) as started:
        yield started


@pytest.fixture
def store(job_store, worker):
    """A store with the dataset "data", a worker, and no jobs."""
    yield job_store
    job_store.delete_jobs()
