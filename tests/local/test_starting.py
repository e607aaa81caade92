import logging
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import kombu
import pytest
import sqlalchemy

from lotfit.errors import InputError, StoreError
from lotfit.local.accounts import is_root, user_name
from lotfit.local.stack import Stack
from tests.local.probes import all_ended, answers, broker, family, pid, process, query


def test_importing_loads_no_heavy_library():
    script = "import sys, lotfit.local.stack; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sqlalchemy", "celery", "numpy", "rattler"} & set(modules)


def test_status_and_stop_make_nothing(new_stack):
    stack = new_stack()
    assert not stack.status()["running"]
    assert [pid(stack, role) for role in ("supervisor", "postgres", "redis", "worker")] == [None] * 4
    assert stack.stop() is False
    assert not stack.home.exists()


def test_a_store_lasts_from_start_to_destroy(new_stack, caplog):
    caplog.set_level(logging.INFO, "lotfit")
    stack = new_stack()
    assert [stack.start(0), stack.start(0), stack.start()] == [True, False, False]
    assert len([line for line in caplog.messages if str(stack.home) in line]) == 1
    query(stack, "CREATE TABLE kept AS SELECT 'é' AS letter")
    processes, files = family(stack, "supervisor"), (stack.home / "postgres").resolve()

    assert [stack.stop(), stack.stop()] == [True, False]
    assert all_ended(processes)
    assert stack.start(0)
    assert query(stack, "SELECT letter FROM kept") == "é"

    stack.destroy()
    assert not stack.home.exists() and not files.exists()


def test_eight_first_starts_make_one_stack(new_stack):
    stack = new_stack()
    script = (
        "import sys, psycopg; from lotfit.local.stack import Stack; stack = Stack(sys.argv[1]);"
        "print(flush=True); input(); started = stack.start(0); psycopg.connect(stack.database_url);"
        "print(started, stack.status()['postgres']['pid'])"
    )
    command = [sys.executable, "-c", script, stack.home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    clients = [subprocess.Popen(command, **pipes) for _ in range(8)]
    for client in clients:
        client.stdout.readline()
    for client in clients:
        print(file=client.stdin, flush=True)
    outputs = sorted(client.communicate()[0].strip() for client in clients)
    assert outputs == [f"False {pid(stack, 'postgres')}"] * 7 + [f"True {pid(stack, 'postgres')}"]


def test_the_urls_suit_sqlalchemy_and_celery(stack, monkeypatch):
    monkeypatch.setenv("PGPORT", "6543")
    url = sqlalchemy.make_url(stack.database_url).set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        identity = connection.exec_driver_sql("SELECT current_user, current_database()").one()
    assert identity == (user_name(), "lotfit")
    with kombu.Connection(stack.broker_url) as connection, connection.SimpleQueue("letters") as queue:
        queue.put("a")
        assert queue.get(timeout=30).payload == "a"


def test_the_servers_are_private_and_only_postgres_persists(stack):
    settings = {"server_encoding": "UTF8", "fsync": "on", "jit": "off", "is_superuser": "on"}
    assert {name: query(stack, f"SHOW {name}") for name in settings} == settings
    assert query(stack, "SHOW listen_addresses") == ""
    redis = broker(stack).config_get("*")
    assert (redis["port"], redis["save"], redis["appendonly"]) == ("0", "", "no")
    sockets = Path(query(stack, "SHOW unix_socket_directories"))
    assert Path(redis["unixsocket"]).parent == sockets
    assert stat.S_IMODE(sockets.stat().st_mode) == 0o700


def test_an_awkward_relative_home_and_a_strict_umask(new_stack, tmp_path, monkeypatch):
    name = Path("Zoë's data, 100% & more?") / ("long" * 30)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOTFIT_HOME", str(name))
    stack = new_stack(None)
    umask = os.umask(0o077)
    try:
        stack.start(0)
    finally:
        os.umask(umask)
    assert stack.home == tmp_path.resolve() / name
    assert answers(stack)


@pytest.mark.skipif(not is_root(), reason="only root runs the servers under another account")
def test_roots_closed_folder_stays_closed(new_stack, tmp_path, caplog):
    caplog.set_level(logging.INFO, "lotfit")
    tmp_path.chmod(0o700)
    stack = new_stack()
    stack.start(0)
    files = (stack.home / "postgres").resolve()
    assert not files.is_relative_to(tmp_path) and str(files) in caplog.text
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert all(process(stack, role).uids().real != 0 for role in ("postgres", "redis"))


def test_destroying_a_copy_spares_the_original_and_other_files(stack, tmp_path):
    copy = Stack(shutil.copytree(stack.home, tmp_path / "copy", True, shutil.ignore_patterns("sockets")))
    (copy.home / "notes.txt").write_text("mine")
    copy.destroy()
    assert [path.name for path in copy.home.iterdir()] == ["notes.txt"]
    assert answers(stack)


def test_a_server_that_cannot_start_is_explained_and_nothing_stays(stack):
    stack.stop()
    settings = stack.home / "postgres" / "postgresql.auto.conf"
    settings.write_text("work_memory = 1\n")
    with pytest.raises(StoreError, match=r"PostgreSQL could not start.*conf.*postgres\.log"):
        stack.start(0)
    assert stack.stop() is False
    settings.write_text("")
    assert stack.start(0)


def test_missing_files_are_not_replaced_by_an_empty_store(new_stack, tmp_path):
    stack = new_stack()
    stack.home.mkdir()
    (stack.home / "postgres").symlink_to(tmp_path / "unplugged")
    with pytest.raises(StoreError, match="unplugged should hold PostgreSQL's files"):
        stack.start(0)


def test_impossible_requests_are_refused(new_stack, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="file cannot be used"):
        new_stack(tmp_path / "file").start(0)
    with pytest.raises(InputError, match="cannot be -1"):
        new_stack().start(-1)
