"""A worker that has lost its task can change nothing, even if its connection is still open."""

import pytest

from lotfit.store.copying import copy_records
from lotfit.store.database import Database
from lotfit.store.queue import attempts, claims
from lotfit.store.queue.finishing import ClaimLost, Outcome, finish
from tests.support.fits import TINY
from tests.support.stores import until


def session(url):
    connection = Database(url).session()
    claims.prepare_session(connection, 60)
    return connection


def test_late_writes_are_refused(store):
    store.lab.fit("data", **TINY)
    # Under another login, so that the successor may not end the first one's connection.
    with session(store.login("worker")) as late, session(store.worker_url) as successor:
        lost = claims.claim_next(late, "late", lease_seconds=0.1)
        until(lambda: attempts.reap(successor))
        claims.claim_next(successor, "successor", lease_seconds=60)
        before = store.tasks()

        def write(connection):
            record = {"position": 0, "examples": [16], "coverage": 1.0}
            copy_records(connection, "coverage", [record], computation_id=lost.computation_id)

        assert not claims.beat(late, lost, 0.5)
        claims.save_checkpoint(late, lost, b"stale", 0.5)
        attempts.release(late, lost)
        assert not attempts.give_up(late, lost, "stale", final=True)
        with pytest.raises(ClaimLost):
            finish(late, lost, Outcome(write=write))
        assert store.tasks() == before and not store.rows("SELECT FROM coverage")
        assert attempts.reap(late) == 0


def test_worker_frozen_while_it_writes_does_not_block_its_successor(store):
    store.lab.fit("data", **TINY)
    with session(store.worker_url) as successor:
        frozen = session(store.worker_url)
        lost = claims.claim_next(frozen, "frozen", lease_seconds=0.1)
        frozen.execute("BEGIN")
        claims.save_checkpoint(frozen, lost, b"half", 0.5)
        until(lambda: attempts.reap(successor), seconds=30)
        claim = claims.claim_next(successor, "successor", lease_seconds=60)
        assert (
            claim.computation_id == lost.computation_id and claims.load_checkpoint(successor, claim) is None
        )
        frozen.close()
