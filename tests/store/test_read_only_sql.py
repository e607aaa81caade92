import pytest

from lotfit import InputError, Lab
from tests.store.commands import fails
from tests.store.contents import execute, table_rows
from tests.store.stores import add_login, restore_into

DELETE = "lotfit_private.delete_request(id) FROM lotfit_private.request_detail WHERE name = 'queued'"
WRITES = [
    "DELETE FROM lotfit_private.draw",
    "UPDATE lotfit_private.estimate SET mean = 0",
    "TRUNCATE lotfit_private.draw",
    "DROP VIEW fits",
    "CREATE TABLE mine AS SELECT 1",
    "SELECT 1 INTO mine",
    "WITH gone AS (DELETE FROM lotfit_private.draw RETURNING 1) SELECT * FROM gone",
    "EXPLAIN ANALYZE DELETE FROM lotfit_private.draw",
    f"SELECT {DELETE}",
    f"COMMIT; SELECT {DELETE}",
    f"SET TRANSACTION READ WRITE; SELECT {DELETE}; COMMIT",
    f"DO $$ BEGIN COMMIT; PERFORM {DELETE}; END $$",
    "SELECT nextval('lotfit_private.claim_number')",
    "ALTER SYSTEM SET work_mem = '5MB'",
    "COPY (SELECT 1) TO 'lotfit-test.csv'",
    "VACUUM FULL",
]


@pytest.fixture(scope="module")
def url(servers):
    return restore_into(servers.create_database())


@pytest.mark.parametrize("kind", ["administrator", "member", "worker"])
def test_no_statement_writes(servers, url, kind):
    before = table_rows(url)
    with Lab.connect(url if kind == "administrator" else add_login(servers, url, kind)) as lab:
        for statement in WRITES:
            with pytest.raises(InputError, match="read-only|refused"):
                lab.sql(statement)
        assert len(lab.sql("SELECT * FROM fits WHERE fit = %s", ["finite"])) == 1
    assert table_rows(url) == before and execute(url, "SELECT to_regclass('mine')") == [(None,)]


def test_nothing_that_a_statement_sets_outlives_it(url):
    with Lab.connect(url) as lab:
        for statement in ("COMMIT", "SET default_transaction_read_only = off", "SET search_path = ''"):
            lab.sql(statement)
            with pytest.raises(InputError):
                lab.sql("DELETE FROM lotfit_private.draw")
            assert len(lab.sql("SELECT * FROM fits"))


def test_the_command_cannot_write(url):
    assert "read-only" in fails("sql", "DELETE FROM lotfit_private.draw", url=url)
