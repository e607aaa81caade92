from tests.support.fits import trials
from tests.support.stores import until

TABLES = ("dataset", "example_set", "participant", "response")
WAITING = "SELECT FROM pg_locks WHERE NOT granted"


def sizes(store):
    return [store.rows(f"SELECT count(*) AS rows FROM {table}")[0].rows for table in TABLES]


def test_client_killed_during_an_import_leaves_nothing(store, tmp_path):
    trials().to_csv(tmp_path / "trials.csv", index=False)
    before = sizes(store)
    with store.connect() as gate, gate.transaction():
        # The responses go last, so by then the dataset, its sets and its participants are written.
        gate.execute("LOCK response IN SHARE MODE")
        client = store.client("lab.import_data(sys.argv[1], 'again')", tmp_path / "trials.csv")
        until(lambda: store.rows(WAITING))
        assert store.rows(
            "SELECT FROM pg_locks WHERE relation = 'participant'::regclass AND mode ~ 'Exclusive'"
        )
        client.kill()
        client.wait()
    assert sizes(store) == before and list(store.lab.datasets()["dataset"]) == ["data"]

    store.lab.import_data(tmp_path / "trials.csv", "again")
    assert sizes(store) == [2 * size for size in before]
    query = "SELECT participant, examples, target, response FROM trials WHERE dataset = %s ORDER BY 1, 2, 3"
    assert store.rows(query, "again") == store.rows(query, "data")
    store.lab.delete_dataset("again")
