"""Take one task from the queue and run it, in a pool process."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lotfit.errors import InputError, StoreError
from lotfit.specs.environment import Environment
from lotfit.store.database import DriverError
from lotfit.store.queue import attempts, claims
from lotfit.store.queue.claims import Claim
from lotfit.store.queue.finishing import ClaimLost, finish
from lotfit_workers.runtime.connections import Connections
from lotfit_workers.runtime.kinds import run_stage
from lotfit_workers.runtime.running import Interrupted, RunningTask

log = logging.getLogger("lotfit")


@cache
def _connections() -> Connections:
    return Connections(Environment.read())


@contextmanager
def _sigterm_deferred() -> Iterator[threading.Event]:
    """SLURM and systemd signal every process. The task is saved and handed back before this one ends."""
    terminated = threading.Event()
    usual = signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    try:
        yield terminated
    finally:
        signal.signal(signal.SIGTERM, usual)
        if terminated.is_set():
            signal.raise_signal(signal.SIGTERM)


def run_next_task(worker: str) -> None:
    connections, claim = _connections(), None
    environment = connections.environment
    with _sigterm_deferred() as terminated:
        try:
            connection, pulse = connections.pair()
            if claim := claims.claim_next(connection, worker, environment.lease_seconds):
                with RunningTask(
                    claim, connection, pulse, environment.checkpoint_seconds, terminated
                ) as task:
                    _run(task, claim)
                claims.unlock(connection)
        except (DriverError, StoreError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            log.warning("Lost the store (%s). Connecting again for the next task.", reason)
            connections.close()
            if claim:
                connections.excuse(claim)


def _run(task: RunningTask, claim: Claim) -> None:
    label, started = (
        f"computation {claim.computation_id} ({claim.kind}), {claim.stage} {claim.position}",
        time.monotonic(),
    )
    try:
        outcome = run_stage(task)
        task.charge()
        finish(task.connection, claim, outcome)
        log.info("Finished %s in %.2f s.", label, time.monotonic() - started)
    except (Interrupted, ClaimLost):
        attempts.release(task.connection, claim)
        task.charge()
        log.info("Set aside %s.", label)
    except InputError as error:
        attempts.give_up(task.connection, claim, str(error), final=True)
        log.warning("Failed %s: %s", label, error)
    except Exception as error:
        if task.connection.closed:
            raise StoreError(f"during {label}") from None
        if attempts.give_up(task.connection, claim, f"{type(error).__name__}: {error}", final=False):
            log.exception("Failed %s.", label)
        else:
            log.info("Dropped %s, which was deleted or given to another worker.", label)
