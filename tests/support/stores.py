"""A store of a test's own, with a view of its queue from behind the public interface."""

import contextlib
import secrets
import subprocess
import sys
import time

import psutil
import psycopg
from psycopg.rows import namedtuple_row

from lotfit import Lab
from lotfit.store.admin import logins, schema
from lotfit.store.database import Database
from tests.support.workers import Worker, environment

# Long enough for a loaded machine to compile the kernels.
PATIENCE = 240

# A finished job keeps no tasks, so a trigger notes what happens to them.
_HISTORY = """
CREATE SCHEMA watching;
CREATE TABLE watching.event (
    number serial, computation_id integer, stage_number integer, position integer, what text, claim bigint,
    worker text, progress float8, at timestamptz DEFAULT clock_timestamp());
CREATE FUNCTION watching.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO watching.event (computation_id, stage_number, position, what, claim, worker, progress)
    VALUES (NEW.computation_id, NEW.stage_number, NEW.position,
        CASE WHEN OLD.state = NEW.state THEN 'saved' ELSE NEW.state END,
        coalesce(NEW.claim, OLD.claim), NEW.worker, NEW.progress);
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON task FOR EACH ROW
WHEN (OLD.state <> NEW.state OR OLD.checkpoint IS DISTINCT FROM NEW.checkpoint)
EXECUTE FUNCTION watching.note();
"""

_TASKS = "SELECT task.*, kind, stage FROM task JOIN computation ON computation.id = computation_id WHERE "

_HOLDERS_PORT = """
SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND objsubid = 1 AND objid::bigint = %s AND datname = current_database()
"""


def until(condition, seconds=PATIENCE):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


class Store:
    """Use with `with`, which ends its workers and clients. `lab` is the administrator's."""

    def __init__(self, servers, folder):
        self.servers, self._folder = servers, folder
        self.url = servers.create_database()
        self._database = Database(self.url)
        schema.upgrade(self._database)
        self._exit = contextlib.ExitStack()
        self._exit.callback(self._database.close)
        self._session = None
        with self.connect() as connection:
            connection.execute(_HISTORY)
        self.lab = self._exit.enter_context(Lab.connect(self.url))
        self.worker_url = self.login("worker")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._exit.close()

    def login(self, kind):
        """Return the URL of a new login with this role."""
        name, password = f"{kind}_{secrets.token_hex(4)}", secrets.token_hex(8)
        logins.set_login(self._database, name, kind, lambda: password)
        return self.servers.url(self.url.rpartition("/")[2], name, password)

    def member(self):
        return self._exit.enter_context(Lab.connect(self.login("member")))

    def worker(self, processes=1, **variables):
        log = self._folder / f"worker-{secrets.token_hex(4)}.log"
        worker = Worker(self.worker_url, self.servers.broker_url, log, processes, **variables)
        return self._exit.enter_context(worker)

    def client(self, script, *arguments, **variables):
        """Start a script that has a `lab`, with pipes for its three streams."""
        start = "import sys; from lotfit import Lab; lab = Lab.connect()\n"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", start + script, *map(str, arguments)],
            env=environment(self.url, "", **variables),
            text=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )
        self._exit.enter_context(process)
        self._exit.callback(process.kill)
        return process

    def connect(self):
        options = {"options": "-c search_path=lotfit_private,public", "row_factory": namedtuple_row}
        return psycopg.connect(self.url, autocommit=True, **options)

    def rows(self, query, *arguments):
        if self._session is not None:
            with contextlib.suppress(psycopg.OperationalError):
                return self._session.execute(query, arguments).fetchall()
        self._session = self._exit.enter_context(contextlib.closing(self.connect()))
        return self._session.execute(query, arguments).fetchall()

    def now(self):
        return self.rows("SELECT now()")[0].now

    def tasks(self, condition="true"):
        return self.rows(_TASKS + condition)

    def running(self, stage=None):
        return [task for task in self.tasks("task.state = 'running'") if stage in (None, task.stage)]

    def history(self, task):
        """What has happened to a task: it is running, saved, queued or done."""
        query = "SELECT * FROM watching.event WHERE (computation_id, stage_number, position) = (%s, %s, %s)"
        return self.rows(query + " ORDER BY number", task.computation_id, task.stage_number, task.position)

    def most_starts(self):
        """How often the task that was started most often was started, among the jobs in the store."""
        query = """
            SELECT count(*) AS starts FROM watching.event JOIN computation ON computation.id = computation_id
            WHERE what = 'running'
            GROUP BY computation_id, event.stage_number, position ORDER BY 1 DESC LIMIT 1
        """
        return self.rows(query)[0].starts

    @contextlib.contextmanager
    def holding(self, stage):
        """Catch a task between a checkpoint and its end. It computes on, but cannot save or finish."""
        condition = """
            stage = %s AND task.state = 'running' AND checkpoint IS NOT NULL AND progress BETWEEN 0.2 AND 0.9
        """
        with contextlib.closing(self.connect()) as connection:

            def catch():
                # The claim names one row. With LIMIT, PostgreSQL would also keep the lock of any row that it
                # waited for and then passed over, and so hold a second task for good.
                for seen in connection.execute(_TASKS + condition, [stage]).fetchall():
                    connection.execute("BEGIN")
                    locking = f"{_TASKS}{condition} AND claim = %s FOR UPDATE OF task"
                    if task := connection.execute(locking, [stage, seen.claim]).fetchone():
                        return task
                    connection.execute("ROLLBACK")
                assert self.tasks(), f"the job ended before a task of {stage!r} was caught"
                return None

            yield until(catch)

    def process_of(self, task, worker):
        port = self.rows(_HOLDERS_PORT, task.claim)[0].client_port
        for child in worker.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(socket.laddr.port == port for socket in child.net_connections("tcp")):
                    return child
        raise AssertionError("no process of the worker has the task")

    def delete_jobs(self):
        for name in self.lab.jobs()["name"][::-1]:
            self.lab.get_job(name).delete()
        assert not self.rows("SELECT FROM computation")
