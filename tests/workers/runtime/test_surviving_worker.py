"""Faults that one worker must get over with nobody's help."""

import signal
from datetime import timedelta

import pytest
import redis

from lotfit import WaitTimeoutError
from tests.support.fits import TINY
from tests.support.stores import PATIENCE, until
from tests.workers.runtime.trial import FIT, STAGES, assert_resumes, assert_unharmed


def reaches_broker(store, worker):
    found = store.rows("SELECT reaches_broker FROM workers WHERE pid = %s", worker.process.pid)
    return found[0].reaches_broker if found else None


def assert_a_task_starts(store, available):
    query = "SELECT at FROM watching.event WHERE what = 'running' AND at > %s ORDER BY at"
    assert until(lambda: store.rows(query, available))[0].at - available < timedelta(seconds=30)


@pytest.mark.long
def test_two_processes_give_the_draws_of_one(store, worker, undisturbed):
    fit = store.lab.fit("data", **FIT)
    for stage in STAGES:
        with store.holding(stage) as held:
            # While one process is held, only the other can finish a task of this stage.
            until(lambda held=held: store.tasks(f"task.state = 'done' AND {same_stage(held)}"))
    assert_unharmed(fit, undisturbed)


def same_stage(task):
    return f"computation_id = {task.computation_id} AND task.stage_number = {task.stage_number}"


def test_pool_process_killed(store, worker, undisturbed):
    fit = store.lab.fit("data", **FIT)
    for stage in STAGES:
        with store.holding(stage) as task:
            store.process_of(task, worker).kill()
        assert_resumes(store, task, store.now())
    assert_unharmed(fit, undisturbed)


@pytest.mark.long
def test_postgres_restarted(store, worker, undisturbed):
    fit = store.lab.fit("data", **FIT)
    waiter = store.client("job = lab.get_job(sys.argv[1]); print(flush=True); job.wait()", fit.name)
    for stage, crash in zip(STAGES, [True, False], strict=True):
        with store.holding(stage) as task:
            if crash:
                waiter.stdout.readline()
                until(lambda: is_waiting(store))
            store.servers.stop_postgres(immediate=crash)
        if crash:
            assert "cannot be reached; still waiting" in waiter.stderr.readline()
        store.servers.start_postgres()
        assert_resumes(store, task, store.now())
    assert_unharmed(fit, undisturbed)
    assert waiter.wait(PATIENCE) == 0


def is_waiting(store):
    polling = "%FROM public.jobs%WHERE name = ANY%"
    return store.rows("SELECT FROM pg_stat_activity WHERE query LIKE %s", polling)


@pytest.mark.long
def test_redis_restarted_empty(store, worker, undisturbed):
    fit = store.lab.fit("data", **FIT)
    for stage in STAGES:
        with store.holding(stage):
            store.servers.stop_redis()
            until(lambda: reaches_broker(store, worker) is False)
            store.servers.start_redis()
        assert_a_task_starts(store, store.now())
    assert_unharmed(fit, undisturbed)
    assert store.most_starts() == 1


def test_queueing_while_redis_is_down(store, worker):
    until(lambda: reaches_broker(store, worker))
    store.servers.stop_redis()
    # The killed worker of an earlier test stays listed for some seconds, as one that reaches Redis.
    until(lambda: [row.reaches_broker for row in store.rows("SELECT reaches_broker FROM workers")] == [False])
    fit = store.lab.fit("data", **TINY)
    with pytest.raises(WaitTimeoutError, match="No worker can reach Redis"):
        fit.wait(0.1)
    store.servers.start_redis()
    assert_a_task_starts(store, store.now())
    assert len(fit.wait(PATIENCE).draws())
    assert store.servers.redis_password not in worker.log.read_text()


def test_redis_failing_just_as_messages_are_acknowledged(store, worker):
    """Redis refuses the command by which Celery would acknowledge, as if it had stopped at that moment."""
    with redis.Redis.from_url(store.servers.broker_url, socket_timeout=PATIENCE) as broker:
        broker.execute_command("ACL SETUSER default -hdel")
        try:
            assert len(store.lab.fit("data", **TINY).wait(60).draws())
        finally:
            broker.execute_command("ACL SETUSER default +hdel")


def overhear_a_message(broker, provoke):
    """Return the queue and the text of the next message that a dispatcher sends."""
    with broker.monitor() as monitor:
        provoke()
        for heard in monitor.listen():
            if heard["command"].startswith("LPUSH"):
                return heard["command"].split(" ", 2)[1:]
    raise AssertionError("Redis hung up")


def test_message_delivered_twice(store, worker, undisturbed):
    with redis.Redis.from_url(store.servers.broker_url, socket_timeout=PATIENCE) as broker:
        queue, message = overhear_a_message(broker, lambda: store.lab.fit("data", **FIT))
        for stage in STAGES:
            with store.holding(stage) as held:
                # The other process is then idle, and free to run whatever the message asks for.
                until(lambda held=held: len(store.tasks(f"task.state <> 'done' AND {same_stage(held)}")) == 1)
                broker.lpush(queue, *[message] * 10)
                until(lambda: not broker.llen(queue))
    assert_unharmed(store.lab.get_fit("data/compositional"), undisturbed)
    assert store.most_starts() == 1
    assert "Received and deleted unknown" not in (log := worker.log.read_text()) and "decode" not in log


@pytest.mark.long
def test_client_killed_while_waiting(store, worker, undisturbed):
    script = f"input(); lab.fit('data', **{FIT}).wait()"
    clients = [store.client(script) for _ in STAGES]
    for stage, client in zip(STAGES, clients, strict=True):
        if stage == "search":
            print(file=client.stdin, flush=True)
            until(store.tasks)
        with store.holding(stage):
            if stage == "sample":
                print(file=client.stdin, flush=True)
            until(lambda: is_waiting(store))
            client.kill()
            assert client.wait() == -signal.SIGKILL
            until(lambda: not is_waiting(store))
    assert_unharmed(store.lab.get_fit("data/compositional"), undisturbed)
    assert store.most_starts() == 1 and len(store.lab.jobs()) == 1
