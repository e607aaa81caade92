"""Faults after which another worker must take over."""

import contextlib
import signal

import psutil
import pytest

from tests.support.stores import PATIENCE, until
from tests.workers.runtime.trial import (
    FIT,
    OFTEN,
    STAGES,
    assert_never_went_back,
    assert_resumes,
    assert_unharmed,
    next_start,
)

LEASE = 5


@pytest.fixture
def start_worker(store, undisturbed):
    with contextlib.ExitStack() as started:
        yield lambda **variables: started.enter_context(store.worker(**OFTEN, **variables))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.long
def test_whole_worker_killed(store, start_worker, undisturbed):
    fit, worker = store.lab.fit("data", **FIT), start_worker()
    for stage in STAGES:
        with store.holding(stage) as task:
            process = store.process_of(task, worker)
            # The second time only the main process, which must leave no orphan to go on computing.
            worker.kill() if stage == "search" else worker.process.kill()
            until(lambda process=process: is_gone(process))
        worker = start_worker()
        assert_resumes(store, task, store.now())
    assert_unharmed(fit, undisturbed)


@pytest.mark.long
def test_every_process_gets_sigterm_as_under_slurm(store, start_worker, undisturbed):
    fit, worker = store.lab.fit("data", **FIT), start_worker()
    for stage in STAGES:
        with store.holding(stage) as task:
            worker.signal_all(signal.SIGTERM)
        assert worker.process.wait(PATIENCE) == 0
        [left] = store.tasks(
            f"task.progress > 0 AND task.state <> 'done' AND computation_id = {task.computation_id}"
        )
        assert (left.position, left.state, left.attempts) == (task.position, "queued", 0)
        worker = start_worker()
        assert_resumes(store, task, store.now())
    assert_unharmed(fit, undisturbed)


@pytest.mark.long
def test_frozen_worker_wakes_after_its_chain_was_given_to_another(store, start_worker, undisturbed):
    workers = [start_worker(LOTFIT_LEASE_SECONDS=LEASE) for _ in range(2)]
    pids = [worker.process.pid for worker in workers]
    until(lambda: len(store.rows("SELECT FROM workers WHERE pid = ANY (%s)", pids)) == 2)
    fit = store.lab.fit("data", **FIT)
    for stage in STAGES:
        with store.holding(stage) as task:
            [holder] = store.rows("SELECT pid FROM worker WHERE name = %s", task.worker)
            frozen = workers[pids.index(holder.pid)]
            frozen.signal_all(signal.SIGSTOP)
        since, said = store.now(), frozen.log.read_text()
        successor = next_start(store, task)
        assert successor.worker != task.worker and (successor.at - since).total_seconds() < LEASE + 30
        frozen.signal_all(signal.SIGCONT)
        until(lambda frozen=frozen, said=said: "Lost the store" in frozen.log.read_text().removeprefix(said))
        assert not [e for e in store.history(task) if e.claim == task.claim and e.number > successor.number]
    assert_unharmed(fit, undisturbed)
    assert_never_went_back(store, task)
