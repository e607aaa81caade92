import json
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from lotfit.errors import StoreError
from lotfit.local.accounts import Account
from lotfit.local.layout import Layout
from lotfit.local.polling import locked
from tests.local.probes import all_ended, answers, eventually, family, kill, pid, process, query


@pytest.fixture
def bystander():
    """A process that PostgreSQL could take for one of its own, since it has the same owner."""
    with subprocess.Popen(["sleep", "600"], **Account.for_servers().popen_options()) as sleeper:
        yield sleeper
        sleeper.kill()


@pytest.mark.parametrize("role", ["postgres", "redis"])
@pytest.mark.long
def test_a_killed_server_comes_back_every_time(stack, role):
    query(stack, f"CREATE TABLE before_{role} AS SELECT 7 AS number")
    for _ in range(3):
        killed = kill(stack, role)
        assert eventually(lambda: pid(stack, role) and answers(stack))
        assert all_ended(killed)
    assert query(stack, f"SELECT number FROM before_{role}") == 7


def test_a_busy_orphan_does_not_keep_postgres_down(stack):
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        connection.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
        activity = f"SELECT state FROM pg_stat_activity WHERE pid = {connection.info.backend_pid}"
        assert eventually(lambda: query(stack, activity) == "active")
        killed = kill(stack, "postgres")
        assert eventually(lambda: all_ended(killed) and answers(stack))
        connection.close()


def test_a_new_supervisor_adopts_survivors_and_replaces_the_dead(stack):
    postgres = pid(stack, "postgres")
    kill(stack, "supervisor")
    kill(stack, "redis")
    assert not stack.status()["running"]
    assert stack.start()
    assert answers(stack) and pid(stack, "postgres") == postgres
    assert stack.status()["workers"] == []
    kill(stack, "postgres")
    assert eventually(lambda: pid(stack, "postgres") and answers(stack))


def test_stop_finds_orphans_that_no_record_lists(stack):
    processes = kill(stack, "supervisor")
    Layout(stack.home).state.write_text("")
    assert stack.stop()
    assert all_ended(processes)


def test_stop_ends_frozen_processes(stack):
    processes = family(stack, "supervisor")
    for role in ("supervisor", "redis", "postgres"):
        process(stack, role).suspend()
    assert stack.stop()
    assert all_ended(processes)


@pytest.mark.parametrize("action", ["start", "stop"])
def test_pids_reused_after_a_reboot_are_left_alone(stack, bystander, action):
    layout = Layout(stack.home)
    kill(stack, "supervisor")
    processes = kill(stack, "postgres") + kill(stack, "redis")
    assert eventually(lambda: all_ended(processes))
    state = json.loads(layout.state.read_text())
    for record in state["processes"].values():
        record[:] = bystander.pid, record[1] - 3600
    layout.state.write_text(json.dumps(state))
    for lock in (layout.cluster / "postmaster.pid", Path(f"{layout.postgres_socket}.lock")):
        lock.write_text(f"{bystander.pid}\n" + lock.read_text().partition("\n")[2])

    if action == "start":
        assert stack.start(0) and answers(stack)
    else:
        assert not stack.stop()
    assert bystander.poll() is None


def test_a_home_whose_supervisor_is_out_of_sight_is_refused(stack):
    """So a home on a network disk looks from a second machine."""
    stack.stop()
    with locked(Layout(stack.home).supervisor_lock), pytest.raises(StoreError, match="is running on"):
        stack.start(0)


@pytest.mark.long
def test_removed_sockets_come_back(stack):
    shutil.rmtree(Layout(stack.home).sockets)
    assert eventually(lambda: answers(stack))


def test_deleting_the_home_ends_its_processes(new_stack):
    stack = new_stack()
    stack.start(0)
    processes, files = family(stack, "supervisor"), (stack.home / "postgres").resolve()
    shutil.rmtree(stack.home, ignore_errors=True)
    assert eventually(lambda: all_ended(processes))
    for leftover in (files, Layout(stack.home).sockets):
        shutil.rmtree(leftover, ignore_errors=True)
