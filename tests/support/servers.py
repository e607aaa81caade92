"""A throw-away PostgreSQL and Redis, reached over loopback TCP with passwords as a lab's would be."""

import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg
import redis
from psycopg import sql

from lotfit.local.accounts import Account
from lotfit.local.logs import failure
from lotfit.local.polling import wait_until
from lotfit.local.programs import find_postgres, find_redis

HOST = "127.0.0.1"


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def _scratch():
    """Making and deleting a hundred databases takes minutes on some disks, so memory serves if it can."""
    return "/dev/shm" if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4e9 else "/tmp"


class LabServers:
    """Use `start` and `stop`, or `with`. A restarted server keeps its port and password."""

    admin = "admin"

    def __init__(self):
        self.admin_password = secrets.token_hex(12)
        self.redis_password = secrets.token_hex(12)
        self.postgres_port, self.redis_port = free_ports(2)
        self.postgres_programs = find_postgres()
        self._account = Account.for_servers()
        self._folder = None
        self._running = {}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def broker_url(self):
        return f"redis://:{self.redis_password}@{HOST}:{self.redis_port}/0"

    def url(self, database, user=None, password=None):
        """The administrator's URL, unless a user is given."""
        if user is None:
            user, password = self.admin, self.admin_password
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"postgresql://{login}@{HOST}:{self.postgres_port}/{quote(database, safe='')}"

    def create_database(self, name=None):
        name = name or f"lab_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def start(self):
        # Not pytest's tmp_path or TMPDIR, which the servers' account may be unable to enter.
        self._folder = Path(tempfile.mkdtemp(prefix="lotfit-lab-", dir=_scratch()))
        try:
            self._account.own(self._folder)
            self._initdb()
            self.start_postgres()
            self.start_redis()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.stop_redis()
        self.stop_postgres(immediate=True)
        if self._folder:
            shutil.rmtree(self._folder)
            self._folder = None

    def start_postgres(self):
        settings = {
            "listen_addresses": HOST,
            "port": self.postgres_port,
            "unix_socket_directories": "",
            "max_connections": 200,
            "jit": "off",
            "fsync": "off",  # Only a crash of the machine could tell.
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        command = [self.postgres_programs / "postgres", "-D", self._folder / "data", *options]
        self._launch("postgres", command, self._postgres_answers)

    def stop_postgres(self, immediate=False):
        """An immediate stop is a crash: the next start has to recover."""
        self._end("postgres", signal.SIGQUIT if immediate else signal.SIGINT)

    def start_redis(self):
        network = ["--bind", HOST, "--port", str(self.redis_port), "--requirepass", self.redis_password]
        no_persistence = ["--save", "", "--appendonly", "no", "--dir", self._folder]
        self._launch("redis", [find_redis(), *network, *no_persistence], self._redis_answers)

    def stop_redis(self):
        self._end("redis", signal.SIGKILL)

    def _initdb(self):
        password = self._folder / "password"
        password.write_text(self.admin_password)
        self._account.own(password)
        login = ["--auth=scram-sha-256", f"--username={self.admin}", f"--pwfile={password}"]
        options = ["--encoding=UTF8", "--no-locale", "--no-sync"]
        done = self._account.run(self.postgres_programs / "initdb", *login, *options, self._folder / "data")
        assert done.returncode == 0, done.stderr

    def _launch(self, name, command, answers):
        if name in self._running:
            return
        log = self._folder / f"{name}.log"
        with log.open("ab") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output, **self._account.popen_options())
        self._running[name] = server
        wait_until(lambda: server.poll() is not None or answers(), 60)
        if not answers():
            raise failure(f"{name} did not start", log)

    def _end(self, name, how):
        if server := self._running.pop(name, None):
            server.send_signal(how)
            server.wait(60)

    def _postgres_answers(self):
        return psycopg.pq.PGconn.ping(self.url("postgres").encode()) == psycopg.pq.Ping.OK

    def _redis_answers(self):
        try:
            with redis.Redis.from_url(self.broker_url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False
