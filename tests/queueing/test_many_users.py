from concurrent.futures import ThreadPoolExecutor

import pytest

from lotfit import InputError, Lab, NotFoundError
from tests.support.fits import TINY, trials
from tests.support.stores import PATIENCE, until

BLOCKED = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"


def at_once(store, table, count, start):
    """Let `count` clients all reach their writes before any may make one."""
    with store.connect() as gate, gate.transaction():
        gate.execute(f"LOCK {table} IN SHARE MODE")
        started = [start(number) for number in range(count)]
        until(lambda: len(store.rows(BLOCKED)) == count)
    return started


@pytest.mark.long
def test_eight_processes_that_queue_one_request_cause_one_computation(store):
    script = f"fit = lab.fit('data', **{TINY}).wait(); print(fit.name, fit.draws()['probability'].tolist())"
    clients = at_once(store, "computation", 8, lambda _: store.client(script))
    answers = {client.communicate(timeout=PATIENCE)[0] for client in clients}
    assert [client.returncode for client in clients] == [0] * 8
    assert len(answers) == 1 and answers.pop().startswith("data/mixture [0.")
    assert sorted(row.kind for row in store.rows("SELECT kind FROM computation")) == ["fit", "space"]
    assert len(store.lab.jobs()) == 1 and store.most_starts() == 1


def test_simultaneous_imports_do_not_collide(idle):
    # Pairs with the same name and data, with the same name and other data, and with other names.
    imports = [("same", 1), ("same", 1), ("rival", 2), ("rival", 3), ("one", 4), ("two", 4)]

    def run(name, seed):
        with Lab.connect(idle.url) as lab:
            return lab.import_data(trials(seed=seed), name)

    with ThreadPoolExecutor(len(imports)) as pool:
        futures = at_once(idle, "response", len(imports), lambda at: pool.submit(run, *imports[at]))
    errors = {
        job: future.exception() for job, future in zip(imports, futures, strict=True) if future.exception()
    }
    [(loser, error)] = errors.items()
    assert loser[0] == "rival" and isinstance(error, InputError)
    query = """
        SELECT response FROM trials WHERE dataset = %s
        ORDER BY participant::integer, array_to_string(examples, ' ') COLLATE "C", target
    """
    for name, seed in set(imports) - {loser}:
        expected = trials(seed=seed).sort_values(["participant", "examples", "target"])["response"]
        assert [row.response for row in idle.rows(query, name)] == expected.astype(bool).tolist()


def test_dataset_deleted_while_a_fit_is_being_queued(idle):
    with ThreadPoolExecutor(1) as pool, idle.connect() as gate:
        with gate.transaction():
            gate.execute("SELECT delete_dataset(id) FROM dataset")
            queueing = pool.submit(idle.lab.fit, "data", **TINY)
            until(lambda: idle.rows(BLOCKED))
        assert isinstance(queueing.exception(), NotFoundError)
    assert not idle.rows("SELECT FROM computation")


@pytest.mark.long
def test_200_fits_on_several_workers_each_run_once(store):
    with store.worker(processes=2):
        fits = [store.lab.fit("data", seed=seed, **TINY) for seed in range(200)]
        store.lab.wait(fits, PATIENCE)
    assert store.most_starts() == 1
    assert (
        len(store.rows("SELECT DISTINCT worker FROM watching.event JOIN computation ON id = computation_id"))
        == 2
    )
    query = (
        "SELECT count(*) AS draws, sum(probability) AS total FROM lambda_samples WHERE rule = %s GROUP BY fit"
    )
    sums = store.rows(query, "math")
    assert [row.draws for row in sums] == [TINY["draws"]] * 200 and len({row.total for row in sums}) == 200
