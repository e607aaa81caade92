"""The compose file, as Compose reads it. No test here needs a Docker engine."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from lotfit import Lab, StoreError
from lotfit.local.polling import wait_until
from lotfit.local.programs import find_redis
from tests.store.populating import QUICK, invented_trials, write_grammars
from tests.support.servers import HOST, LabServers
from tests.support.workers import Worker

ROOT = Path(__file__).parents[2]
PASSWORDS = {f"LOTFIT_{who}_PASSWORD": secrets.token_hex(24) for who in ("ADMIN", "WORKER", "REDIS")}


@pytest.fixture(scope="module")
def configure():
    """A function that runs `config` on .env.example, with these variables set."""
    folders = [*os.get_exec_path(), f"{sys.prefix}/docker-compose/bin"]
    if not (program := shutil.which("docker-compose", path=os.pathsep.join(folders))):
        pytest.skip("docker-compose is not installed; .ci/run shows how to get it")

    def run(**variables):
        files = ["--file", ROOT / "docker-compose.yml", "--env-file", ROOT / ".env.example"]
        command = [program, *files, "config", "--format", "json"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def services(configure):
    done = configure(**PASSWORDS, LOTFIT_WORKER_PROCESSES="1")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class ComposeServers(LabServers):
    """Runs the services' own commands, with this test's address in place of each container's.

    What the PostgreSQL image does at its first start, `initdb` and CREATE DATABASE, is done here instead.
    """

    def __init__(self, services):
        super().__init__()
        self.services, given = services, services["postgres"]["environment"]
        self.admin, self.admin_password = given["POSTGRES_USER"], given["POSTGRES_PASSWORD"]
        self.redis_password = PASSWORDS["LOTFIT_REDIS_PASSWORD"]

    def local(self, text):
        text = text.replace("$$", "$")
        for name, inside, port in [("postgres", 5432, self.postgres_port), ("redis", 6379, self.redis_port)]:
            text = text.replace(f"@{name}:{inside}/", f"@{HOST}:{port}/").replace(
                f"-p {inside} ", f"-p {port} "
            )
            text = str(port) if text == str(inside) else text
        return text

    def command(self, name):
        return [self.local(word) for word in self.services[name]["command"]]

    def variables(self, name):
        folders = [
            Path(sys.executable).parent,
            self.postgres_programs,
            find_redis().parent,
            *os.get_exec_path(),
        ]
        own = {key: self.local(value) for key, value in self.services[name]["environment"].items()}
        return {"PATH": os.pathsep.join(map(str, folders)), **own}

    def run(self, name, command, stdin=""):
        return subprocess.run(command, env=self.variables(name), input=stdin, capture_output=True, text=True)

    def is_healthy(self, name):
        how, *words = map(self.local, self.services[name]["healthcheck"]["test"])
        return self.run(name, ["sh", "-c", *words] if how == "CMD-SHELL" else words).returncode == 0

    def start_postgres(self):
        program, *options = self.command("postgres")
        place = ["-D", self._folder / "data", "-h", HOST, "-k", ""]
        self._launch("postgres", [self.postgres_programs / program, *options, *place], self._postgres_answers)
        self.create_database(self.services["postgres"]["environment"]["POSTGRES_DB"])

    def start_redis(self):
        program, *options = self.command("redis")
        place = ["--bind", HOST, "--dir", self._folder]
        self._launch("redis", [find_redis().with_name(program), *options, *place], self._redis_answers)

    def start_worker(self, log):
        variables = self.variables("worker")
        urls = variables.pop("LOTFIT_DATABASE_URL"), variables.pop("LOTFIT_BROKER_URL")
        return Worker(*urls, log, command=self.command("worker"), **variables)


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(configure, missing):
    done = configure(**{name: value for name, value in PASSWORDS.items() if name != missing})
    assert done.returncode and missing in done.stderr


def test_ports_are_on_loopback_unless_the_administrator_says_otherwise(configure, services):
    def addresses(services):
        ports = [port for service in services.values() for port in service.get("ports", [])]
        return sorted(f"{port['host_ip']}:{port['published']}" for port in ports)

    opened = json.loads(configure(**PASSWORDS, LOTFIT_POSTGRES_ADDRESS="0.0.0.0:6000").stdout)["services"]
    assert addresses(services) == ["127.0.0.1:5432", "127.0.0.1:6379"]
    assert addresses(opened) == ["0.0.0.0:6000", "127.0.0.1:6379"]


def test_data_last_and_workers_scale_without_the_administrators_password(services):
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]
    assert not {"container_name", "hostname", "ports"} & set(services["worker"])
    assert services["worker"]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    assert PASSWORDS["LOTFIT_ADMIN_PASSWORD"] not in json.dumps(services["worker"])


def test_the_image_is_given_every_file_that_it_copies():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    copied = {source for line in lines if line.startswith("COPY ") for source in line.split()[1:-1]}
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert copied == let_in and all((ROOT / source).exists() for source in copied)


@pytest.mark.needs_servers
@pytest.mark.long
def test_the_services_run_a_members_fit_as_plain_processes(services, tmp_path):
    with ComposeServers(services) as lab_servers, ExitStack() as running:
        assert lab_servers.is_healthy("postgres") and lab_servers.is_healthy("redis")
        for _ in range(2):  # Every `up` runs it again.
            migration = lab_servers.run("migrate", lab_servers.command("migrate"))
            assert migration.returncode == 0, migration.stderr
        assert not lab_servers.is_healthy("worker")
        log = tmp_path / "worker.log"
        workers = [running.enter_context(lab_servers.start_worker(log)) for _ in range(2)]
        lab_servers.run("migrate", ["lotfit", "db", "user", "someone", "--role", "member"], "their password")
        with pytest.raises(StoreError, match="password"):
            Lab.connect(lab_servers.url("lotfit", "admin"))

        with Lab.connect(lab_servers.url("lotfit", "someone", "their password")) as lab:
            lab.import_data(invented_trials(), "trials", domain=20)
            assert len(lab.fit("trials", write_grammars(tmp_path)[0], **QUICK).wait(180).draws())
            assert wait_until(lambda: lab.sql("SELECT * FROM workers")["processes"].tolist() == [1, 1], 60)
            assert lab_servers.is_healthy("worker")
            for worker in workers:
                worker.process.send_signal(signal.SIGTERM)
            assert [worker.process.wait(60) for worker in workers] == [0, 0]
            assert lab.sql("SELECT * FROM workers").empty
    assert not lab_servers.is_healthy("postgres") and not lab_servers.is_healthy("redis")
    assert not any(password in log.read_text() + migration.stderr for password in PASSWORDS.values())
