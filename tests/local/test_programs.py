"""These tests download from conda-forge."""

import os
import subprocess
import sys

import pytest

from lotfit.errors import StoreError
from lotfit.local.programs import COMPLETE, download
from tests.local.probes import eventually, query

VERSION = "SELECT current_setting('server_version_num')::int / 10000"


def test_a_killed_install_is_redone_once_by_simultaneous_ones(tmp_path):
    prefix = tmp_path / "redis"
    command = [sys.executable, "-m", "lotfit.local.installer", "redis-server", prefix]
    with subprocess.Popen(command) as killed:
        assert eventually(prefix.exists)
        killed.kill()
    assert not (prefix / COMPLETE).exists()
    (prefix / "half-written").touch()

    installers = [subprocess.Popen(command) for _ in range(2)]
    assert [installer.wait() for installer in installers] == [0, 0]
    assert (prefix / COMPLETE).exists() and not (prefix / "half-written").exists()
    assert b"Redis server" in subprocess.check_output([prefix / "bin" / "redis-server", "--version"])


@pytest.mark.long
def test_a_store_keeps_the_major_version_that_made_it(new_stack, monkeypatch):
    programs = download("postgresql 17.*", "postgresql-17", "PostgreSQL 17", "postgresql-17") / "bin"
    stack = new_stack()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(programs), prepend=os.pathsep)
        stack.start(0)
    assert query(stack, VERSION) == 17
    stack.stop()
    stack.start(0)
    assert query(stack, VERSION) == 17


def test_a_version_that_cannot_be_had_names_the_system_package(new_stack):
    stack = new_stack()
    (stack.home / "postgres").mkdir(parents=True)
    (stack.home / "postgres" / "PG_VERSION").write_text("99\n")
    with pytest.raises(StoreError, match=r"Install the system package postgresql-99.*postgresql-99\.log"):
        stack.start(0)
