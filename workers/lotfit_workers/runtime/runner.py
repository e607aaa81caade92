"""Take one task from the queue and run it, in a pool process."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from billiard.pool import EX_RECYCLE

from lotfit.errors import InputError, StoreError
from lotfit.messages import out_of_memory
from lotfit.specs.environment import Environment
from lotfit.store.database import Connection, DriverError, is_disk_full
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
                abandon = partial(_abandon, connections, pulse, claim)
                with RunningTask(
                    claim, connection, pulse, environment.checkpoint_seconds, terminated, abandon
                ) as task:
                    _run(task, claim)
                claims.unlock(connection)
        except (DriverError, StoreError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            log.warning("Lost the store (%s). Connecting again for the next task.", reason)
            connections.close()
            if claim:
                connections.excuse(claim)


def _abandon(connections: Connections, pulse: Connection, claim: Claim) -> None:
    """Hand the task back and end this process, which Celery replaces. That stops any step, however long."""
    try:
        attempts.release(pulse, claim)
    except DriverError:
        connections.deliver_excuse(claim)
    log.info("Set aside %s, by ending its process.", _label(claim))
    os._exit(EX_RECYCLE)


def _label(claim: Claim) -> str:
    return f"computation {claim.computation_id} ({claim.kind}), {claim.stage} {claim.position}"


def _run(task: RunningTask, claim: Claim) -> None:
    label, started = _label(claim), time.monotonic()
    try:
        outcome = run_stage(task)
        task.charge()
        finish(task.connection, claim, outcome)
        log.info("Finished %s in %.2f s.", label, time.monotonic() - started)
    except (Interrupted, ClaimLost):
        attempts.release(task.connection, claim)
        task.charge()
        log.info("Set aside %s.", label)
    except (InputError, MemoryError) as error:
        reason = out_of_memory(error) if isinstance(error, MemoryError) else str(error)
        attempts.give_up(task.connection, claim, reason, final=True)
        log.warning("Failed %s: %s", label, reason)
    except Exception as error:
        if task.connection.closed:
            raise StoreError(f"during {label}") from None
        if is_disk_full(error):
            attempts.wait_for_room(task.connection, claim)
            log.warning("Set aside %s, because a disk is full: %s", label, str(error).partition("\n")[0])
        elif attempts.give_up(task.connection, claim, f"{type(error).__name__}: {error}", final=False):
            log.exception("Failed %s.", label)
        else:
            log.info("Dropped %s, which was deleted or given to another worker.", label)
