import os
import subprocess
from pathlib import Path

import pytest

from lotfit import Lab
from tests.local.probes import all_ended, eventually, family, kill, pid, process
from tests.store.admin.test_migrations import next_release
from tests.store.commands import succeeds


@pytest.mark.long
def test_the_worker_is_resized_while_the_servers_run_on(stack):
    postgres = pid(stack, "postgres")
    assert stack.start(1) is False
    first = process(stack, "worker")
    assert first.cmdline()[-3:] == ["lotfit_workers", "--processes", "1"]
    stack.start(1)
    stack.start()
    assert process(stack, "worker") == first

    stack.start(2)
    second = process(stack, "worker")
    assert second.cmdline()[-1] == "2" and all_ended([first])
    stack.start(0)
    assert stack.status()["workers"] == [] and all_ended([second])
    assert pid(stack, "postgres") == postgres


@pytest.mark.long
def test_a_new_release_migrates_the_store_and_replaces_the_old_worker(new_stack, tmp_path):
    stack = new_stack()
    stack.start(1)
    Lab.connect(home=stack.home).close()
    old = process(stack, "worker")
    succeeds("sql", "SELECT * FROM shouts", LOTFIT_HOME=stack.home, **next_release(tmp_path / "next"))
    assert all_ended([old]) and process(stack, "worker").cmdline()[-1] == "1"


def test_a_fresh_start_passes_on_the_environment(stack, monkeypatch):
    stack.stop()
    monkeypatch.setenv("LOTFIT_WORKER_PROCESSES", "3")
    monkeypatch.setenv("LOTFIT_LEASE_SECONDS", "17")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    stack.start()
    worker = process(stack, "worker")
    environment = worker.environ()
    assert worker.cmdline()[-1] == "3"
    assert environment["LOTFIT_DATABASE_URL"] == stack.database_url
    assert environment["LOTFIT_BROKER_URL"] == stack.broker_url
    assert environment["LOTFIT_LEASE_SECONDS"] == "17"
    assert os.access(environment["NUMBA_CACHE_DIR"], os.W_OK)


def test_a_killed_worker_is_replaced(stack):
    stack.start(1)
    killed = kill(stack, "worker")
    assert eventually(lambda: pid(stack, "worker"))
    assert all_ended(killed)
    processes = family(stack, "supervisor")
    stack.stop()
    assert all_ended(processes)


def test_whatever_writes_to_the_workers_log_is_its_orphan_but_a_reader_is_not(stack):
    stack.start(1)
    log = Path(stack.status()["workers"][0]["log"])
    with log.open("a") as output, log.open() as source:
        orphan = subprocess.Popen(["sleep", "600"], stderr=output, start_new_session=True)
        reader = subprocess.Popen(["sleep", "600"], stdin=source)
    try:
        kill(stack, "worker")
        assert eventually(lambda: orphan.poll() is not None)
        assert reader.poll() is None
    finally:
        for sleeper in (orphan, reader):
            sleeper.kill()
            sleeper.wait()
