"""Crashes use up a chain's attempts. Outages and orderly stops do not."""

import signal

import pytest

from lotfit import JobError
from lotfit.store.queue.attempts import MAX_ATTEMPTS
from tests.support.fits import ENDLESS, TINY
from tests.support.stores import PATIENCE, until
from tests.workers.runtime.trial import FIT, OFTEN, assert_unharmed

# No checkpoint comes to forgive an attempt.
SELDOM = {"LOTFIT_CHECKPOINT_SECONDS": 60}


def running_chain(store, after=0):
    return until(lambda: [task for task in store.running("sample") if task.claim > after and task.progress])[
        0
    ]


@pytest.mark.long
def test_chain_that_always_kills_its_process_fails_and_spares_the_others(store):
    with store.worker(**SELDOM) as worker:
        fit = store.lab.fit("data", **ENDLESS)
        task = running_chain(store)
        for attempt in range(MAX_ATTEMPTS):
            task = running_chain(store, after=task.claim) if attempt else task
            assert fit.state == "running"
            store.process_of(task, worker).kill()
        with pytest.raises(
            JobError, match=f"failed {MAX_ATTEMPTS} times in a row.*process died.*lotfit retry"
        ):
            fit.wait(PATIENCE)
        assert store.lab.fit("data", **TINY).wait(PATIENCE).state == "done"
        assert store.most_starts() == MAX_ATTEMPTS and fit.state == "failed"


@pytest.mark.long
def test_chain_that_always_raises_shows_its_error_and_can_be_retried(store, undisturbed):
    where = "WHERE (computation_id, stage_number, position) = (%s, %s, %s) RETURNING 1"
    with store.worker(**OFTEN) as worker:
        fit = store.lab.fit("data", **FIT)
        with store.holding("sample") as task:
            fit.cancel()
            until(lambda: store.rows("SELECT FROM pg_locks WHERE NOT granted"))
            store.process_of(task, worker).kill()
        until(lambda: not store.running())
        key = task.computation_id, task.stage_number, task.position
        store.rows(f"UPDATE task SET checkpoint = 'damaged' {where}", *key)
        with pytest.raises(JobError, match="times in a row. The last time: ValueError"):
            fit.retry().wait(PATIENCE)
        [listed] = store.lab.jobs().itertuples()
        assert (
            listed.state == "failed"
            and "ValueError" in listed.error
            and "Traceback" in worker.log.read_text()
        )
        fit.cancel()
        assert (fit.state, fit.error) == ("failed", listed.error)
        with pytest.raises(JobError, match="failed"):
            fit.draws()
        store.rows(f"UPDATE task SET checkpoint = %s {where}", task.checkpoint, *key)
        assert_unharmed(fit.retry(), undisturbed)


@pytest.mark.long
def test_outages_and_sigterm_do_not_use_up_attempts(store):
    with store.worker(**SELDOM) as worker:
        fit = store.lab.fit("data", **ENDLESS)
        task = running_chain(store)
        for _ in range(MAX_ATTEMPTS + 1):
            store.servers.stop_postgres()
            store.servers.start_postgres()
            until(lambda task=task: fit.state == "failed" or store.tasks(f"claim > {task.claim}"))
            assert fit.state == "running"
            task = running_chain(store, after=task.claim)
        until(lambda: store.running()[0].attempts == 1)
        # To the main process alone, as `docker stop` sends it.
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(PATIENCE) == 0
    [left] = store.tasks("task.state <> 'done'")
    assert (left.state, left.attempts) == ("queued", 0) and left.checkpoint
    assert not store.rows("SELECT FROM workers WHERE pid = %s", worker.process.pid)
