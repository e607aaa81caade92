"""A task that meets a full disk, lacks memory, or is cancelled in the middle of a long step."""

import time

import numpy as np
import pandas as pd
import psutil
import pytest
import redis

from lotfit import JobError, StoreError, WaitTimeoutError
from lotfit.local.accounts import Account
from lotfit.store.queue.attempts import MAX_ATTEMPTS
from tests.store.commands import fails, succeeds
from tests.support.disks import fill, small_disk
from tests.support.fits import TINY
from tests.support.stores import PATIENCE, until

# With 20,000 example sets, its likelihood takes minutes to build.
INTERVALS = """
domain 1000
fitted Start:
    even     -> {x where x % 2 == 0}
    interval -> Interval
fixed Interval:
    range(m, n)   for m in 1..1000, n in m..m + 30
"""


@pytest.mark.long
def test_a_task_waits_while_a_labs_disk_is_full(store):
    with small_disk(4) as disk, store.connect() as connection, store.worker():
        (disk / "tables").mkdir()
        Account.for_servers().own(disk / "tables")
        connection.execute(f"CREATE TABLESPACE small LOCATION '{disk}/tables'")
        try:
            connection.execute("ALTER TABLE prediction SET TABLESPACE small")
            filler = fill(disk)
            temporary_files_there = store.url + "?options=-ctemp_tablespaces%3Dsmall"
            assert "disk is full" in fails("status", url=temporary_files_there)
            fit = store.lab.fit("data", **TINY)
            until(lambda: store.tasks("disk_full_at IS NOT NULL"))
            for _ in range(MAX_ATTEMPTS):
                # This only cuts the pause short.
                connection.execute("UPDATE task SET disk_full_at = disk_full_at - interval '20 seconds'")
                until(lambda: store.tasks("disk_full_at > now() - interval '10 seconds'"))
            assert "disk is full" in fails("status", url=store.url)
            with pytest.raises(WaitTimeoutError, match="disk is full"):
                fit.wait(1)

            filler.unlink()
            assert len(fit.wait(PATIENCE).predictions()) == 6 * 34
            succeeds("status", url=store.url)
        finally:
            connection.execute("ALTER TABLE prediction SET TABLESPACE pg_default")
            connection.execute("DROP TABLESPACE small")


@pytest.fixture
def wide(store, tmp_path):
    sets = np.random.default_rng(0).integers(1, 1001, (20_000, 8)).tolist()
    counts = pd.DataFrame({"examples": sets, "target": 7, "yes": 1, "total": 2})
    (tmp_path / "intervals.grammar").write_text(INTERVALS)
    yield store.lab.import_data(counts, "wide", domain=1000).name, tmp_path / "intervals.grammar"
    store.delete_jobs()
    store.lab.delete_dataset("wide")


@pytest.mark.long
def test_cancelling_stops_a_step_that_never_reports(store, wide):
    with store.worker() as worker:
        fit = store.lab.fit(*wide, preset="quick")
        until(lambda: store.tasks("kind = 'fit' AND task.state = 'running'"))
        fit.cancel()
        until(lambda: not store.running())

        (left,) = store.tasks()
        assert (left.stage, left.state, left.attempts) == ("start", "queued", 0)
        assert store.lab.fit("data", **TINY).wait(PATIENCE).state == "done"
    assert "by ending its process" in worker.log.read_text() and "Traceback" not in worker.log.read_text()


def test_a_fit_that_needs_too_much_memory_is_refused_at_its_first_try(store, wide):
    with store.worker(LOTFIT_WORKER_MEMORY_GIB=1):
        message = r"20,000 example sets.* about 2\.\d+ GiB.* may use 1 GiB.*fewer example sets.*MEMORY_GIB"
        with pytest.raises(JobError, match=message):
            store.lab.fit(*wide).wait(PATIENCE)
    assert store.most_starts() == 1


@pytest.mark.long
def test_running_out_of_memory_fails_a_job_at_once(store, wide):
    with store.worker() as worker:
        store.lab.search(*wide).wait(PATIENCE)
        store.lab.fit("data", **TINY).wait(PATIENCE)
        for process in worker.children():
            process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 200_000_000,) * 2)
        with pytest.raises(JobError, match="not enough memory .Unable to allocate.*ulimit -v"):
            store.lab.fit(*wide).wait(PATIENCE)
    assert store.most_starts() == 1


def test_another_projects_celery_variables_are_ignored(store):
    """They name another database of the tests' own Redis."""
    other = store.servers.broker_url.removesuffix("0") + "7"
    variables = {f"CELERY_{name}": other for name in ("BROKER_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")}
    with store.worker(**variables, CELERY_CONFIG_MODULE="absent", CELERY_LOADER="absent"):
        assert store.lab.fit("data", **TINY).wait(PATIENCE).state == "done"
        with redis.Redis.from_url(other) as client:
            assert client.keys() == []


@pytest.mark.parametrize(
    "damage", ["raise ImportError('a library is missing')", "import os; os.kill(os.getpid(), 9)"]
)
@pytest.mark.long
def test_processes_that_die_on_import_end_the_wait_and_lose_no_job(store, tmp_path, damage):
    (tmp_path / "numba.py").write_text(damage)
    with store.worker(PYTHONPATH=tmp_path) as worker:
        fit = store.lab.fit("data", **TINY)
        with pytest.raises(StoreError, match="die as they start"):
            fit.wait(PATIENCE)
        assert "die as they start" in fails("status", url=store.url) and fit.state == "queued"
        assert ("a library is missing" if "library" in damage else "SIGKILL") in worker.log.read_text()

        (tmp_path / "numba.py").unlink()
        until(lambda: store.rows("SELECT FROM workers WHERE processes > 0 AND pid = %s", worker.process.pid))
        assert fit.wait(PATIENCE).state == "done"


@pytest.mark.long
def test_a_servers_timeouts_do_not_end_a_claim(store):
    """Only PostgreSQL 17 and later have a transaction_timeout."""
    limits = store.rows("SELECT name FROM pg_settings WHERE name ~ '^(statement|lock|transaction)_timeout'")
    login = store.worker_url.removeprefix("postgresql://").partition(":")[0]
    waiting = "SELECT pid, waitstart FROM pg_locks WHERE NOT granted AND relation = 'prediction'::regclass"
    with store.connect() as gate:
        for (limit,) in limits:
            gate.execute(f"ALTER ROLE {login} SET {limit} = '1s'")
        try:
            with store.worker():
                fit = store.lab.fit("data", **TINY)
                with gate.transaction():
                    gate.execute("LOCK prediction IN SHARE MODE")
                    until(lambda: [row for row in store.rows(waiting) if row.waitstart])
                    blocked = store.rows(waiting)
                    time.sleep(1.5)
                    assert store.rows(waiting) == blocked
                assert fit.wait(PATIENCE).state == "done" and store.most_starts() == 1
        finally:
            gate.execute(f"ALTER ROLE {login} RESET ALL")
