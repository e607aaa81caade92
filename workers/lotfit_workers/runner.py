"""Take one task from the queue and run it, in a pool process."""

import logging
import time
from functools import cache

import psycopg

from lotfit.errors import InputError, StoreError
from lotfit.settings import Environment
from lotfit.store import queue
from lotfit.store.database import Connection, Database
from lotfit.store.finishing import ClaimLost, finish
from lotfit.store.queue import Claim
from lotfit_workers.stages import STAGES
from lotfit_workers.task import Interrupted, Task

log = logging.getLogger("lotfit")


@cache
def _sessions() -> tuple[Connection, Connection, Environment]:
    environment = Environment.read()
    database = Database(environment.database_url.get_secret_value() if environment.database_url else "")
    connection, pulse = database.session(), database.session()
    for session in (connection, pulse):
        queue.prepare_session(session, environment.lease_seconds)
    return connection, pulse, environment


def run_next_task(worker: str) -> None:
    sessions: list[Connection] = []
    try:
        connection, pulse, environment = _sessions()
        sessions = [connection, pulse]
        # Found out only later, a dead second connection would cost the task its place.
        pulse.execute("")
        if claim := queue.claim_next(connection, worker, environment.lease_seconds):
            with Task(claim, connection, pulse, environment.checkpoint_seconds) as task:
                _run(task, claim)
            queue.unlock(connection)
    except (psycopg.Error, StoreError) as error:
        # Closing frees the claim's lock, so a dispatcher will requeue the task.
        log.warning("Lost the store (%s). Connecting again for the next task.", type(error).__name__)
        _sessions.cache_clear()
        for session in sessions:
            session.close()


def _run(task: Task, claim: Claim) -> None:
    label, started = f"job {claim.job_id} ({claim.kind}), {claim.stage} {claim.position}", time.monotonic()
    try:
        outcome = STAGES[claim.kind, claim.stage](task)
        task.charge()
        finish(task.connection, claim, outcome)
        log.info("Finished %s in %.2f s.", label, time.monotonic() - started)
    except (Interrupted, ClaimLost):
        queue.release(task.connection, claim)
        log.info("Set aside %s.", label)
    except InputError as error:
        queue.give_up(task.connection, claim, str(error), final=True)
    except Exception as error:
        if task.connection.closed:
            raise StoreError("The connection was lost.") from None
        log.exception("Failed %s.", label)
        queue.give_up(
            task.connection, claim, f"{type(error).__name__}: {error}"[:2000].replace("\0", ""), final=False
        )
