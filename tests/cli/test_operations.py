import json

import psutil
import pytest

from lotfit import Lab
from lotfit.local.polling import wait_until
from lotfit.local.stack import Stack
from tests.store.commands import LOTFIT, fails, lotfit, succeeds
from tests.store.contents import execute
from tests.store.populating import invented_trials, write_grammars
from tests.store.stores import add_login
from tests.support.servers import free_ports
from tests.support.workers import Worker


def status(**where):
    """The report, and the messages of the checks that failed."""
    done = lotfit("status", "--json", **where)
    report = json.loads(done.stdout)
    assert done.returncode == (not report["ok"])
    return report, {check["name"]: check["message"] for check in report["checks"] if check["ok"] is False}


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "home"
    Stack(tmp_path / "home").destroy()


@pytest.mark.needs_servers
@pytest.mark.long
def test_a_private_store_goes_up_and_down(home):
    assert "Run `lotfit up`" in fails("status", LOTFIT_HOME=home)
    assert "Nothing runs" in succeeds("down", LOTFIT_HOME=home).stderr
    assert "has one user" in fails("db", "roles", LOTFIT_HOME=home)
    assert not home.exists()

    succeeds("up", "--processes", 0, LOTFIT_HOME=home)
    _, failed = status(LOTFIT_HOME=home)
    assert list(failed) == ["workers"] and "lotfit up --processes" in failed["workers"]
    succeeds("up", "--processes", 1, LOTFIT_HOME=home)
    report, _ = status(LOTFIT_HOME=home)
    processes = [
        psutil.Process(part["pid"]) for part in (report["postgres"], report["redis"], *report["workers"])
    ]
    assert report["ok"] and [each.name() for each in processes[:2]] == ["postgres", "redis-server"]
    assert "lotfit_workers" in processes[2].cmdline()
    assert succeeds("status", LOTFIT_HOME=home).stdout.split()[-1] == report["database_url"]
    assert execute(report["database_url"], "SELECT count(*) FROM fits") == [(0,)]

    succeeds("down", LOTFIT_HOME=home)
    report, failed = status(LOTFIT_HOME=home)
    assert report["postgres"]["pid"] is report["redis"]["pid"] is None and "database" in failed


def test_a_labs_servers_are_not_started_or_stopped(servers):
    for command in ("up", "down"):
        assert "does not start or stop" in fails(command, url=servers.url("postgres"))
    assert "needs LOTFIT_DATABASE_URL and LOTFIT_BROKER_URL" in fails("worker", url=servers.url("postgres"))


@pytest.mark.long
def test_status_says_how_to_mend_each_part(servers, new_store):
    (closed,) = free_ports(1)
    _, failed = status(
        url=servers.url("lab").replace(f":{servers.postgres_port}/", f":{closed}/"),
        LOTFIT_BROKER_URL=servers.broker_url.replace(f":{servers.redis_port}/", f":{closed}/"),
    )
    assert "Check LOTFIT_DATABASE_URL" in failed["database"] and "Check LOTFIT_BROKER_URL" in failed["broker"]
    _, failed = status(url=servers.create_database(), LOTFIT_BROKER_URL=servers.broker_url)
    assert list(failed) == ["schema"] and "lotfit db upgrade" in failed["schema"]
    _, failed = status(url=new_store())
    assert list(failed) == ["workers"] and "lotfit worker" in failed["workers"]


@pytest.mark.long
def test_a_reader_learns_of_the_workers_without_the_brokers_url(servers, new_store, tmp_path):
    url, command = new_store(), [LOTFIT, "worker"]
    reader, log = add_login(servers, url, "reader"), tmp_path / "worker.log"
    with Lab.connect(url) as lab:
        lab.import_data(invented_trials(2), "trials", domain=20)
        lab.fit("trials", write_grammars(tmp_path)[0])
    execute(url, "UPDATE lotfit_private.computation SET algorithm_version = 0")

    with Worker(url, servers.broker_url, log, command=command, LOTFIT_WORKER_PROCESSES=1) as worker:
        assert wait_until(lambda: execute(url, "SELECT * FROM workers"), 60)
        report, failed = status(url=reader)
        assert [(each["pid"], each["processes"]) for each in report["workers"]] == [(worker.process.pid, 1)]
        assert list(failed) == ["workers"] and "algorithm version 0" in failed["workers"]
        execute(url, "UPDATE lotfit_private.request SET cancelled = true")
        assert [line.split()[:2] for line in succeeds("status", url=reader).stdout.splitlines()] == [
            [name, "ok"] for name in ("database", "schema", "broker", "workers")
        ]
    wrong = servers.broker_url.replace(servers.redis_password, "wrong")
    with Worker(url, wrong, log, 1):
        assert wait_until(lambda: execute(url, "SELECT * FROM workers WHERE NOT reaches_broker"), 60)
        assert "cannot reach Redis" in status(url=reader)[1]["broker"]
