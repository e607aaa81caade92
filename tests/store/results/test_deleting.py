"""A read gives the whole result or NotFoundError, wherever in it a deletion falls."""

from itertools import count

import pytest
from pandas import DataFrame

from lotfit import Lab, NotFoundError
from lotfit.store.admin import archive
from tests.store.contents import execute
from tests.store.populating import invented_trials
from tests.store.stores import restore_into

TABLES = ("summary", "draws", "predictions", "scores", "chains", "coverage", "hypotheses", "exclusions")
READS = {
    "refined": [
        *(lambda fit, table=table: getattr(fit, table)() for table in (*TABLES, "warnings")),
        lambda fit: fit.to_arviz().posterior["theta"].to_dataframe(),
        lambda fit: fit.predict([4, 8]).generalisation,
        lambda fit: fit.evaluate().by("participant"),
        lambda fit: fit.progress,
    ],
    "search": [lambda search: search.hypotheses(), lambda search: search.coverage()],
    "comparison": [lambda comparison: comparison.summary(), lambda comparison: comparison.by_fold()],
    "recovery": [lambda recovery: recovery.summary(), lambda recovery: recovery.replicates()],
    "power": [lambda power: power.summary()],
    "design": [lambda design: design.stimuli()],
}


class Saboteur:
    """Runs a deletion just before a Lab's nth use of a connection, and undoes it afterwards.

    The deleted rows are copied aside beforehand, since restoring the store each time would take minutes.
    """

    def __init__(self, url, lab, deletion):
        self._url, self._database, self._deletion = url, lab._session.database, deletion
        with self._database.connection() as connection:
            self._tables = list(archive.kept_tables(connection))
        for table in self._tables:
            execute(url, f"CREATE TABLE IF NOT EXISTS public.kept_{table} AS TABLE lotfit_private.{table}")

    def outcomes(self, read):
        """Yield what the read gives with the deletion at each point, until it falls after the read."""
        for point in count():
            uses, usual = count(), self._database.admit
            self._database.admit = lambda _, uses=uses, at=point: next(uses) == at and self._delete()
            try:
                yield read()
            except NotFoundError:
                yield None
            self._database.admit = usual
            if next(uses) <= point:
                return
            self._undo()

    def _delete(self):
        execute(self._url, self._deletion)

    def _undo(self):
        copies = [
            f"INSERT INTO lotfit_private.{table} TABLE public.kept_{table} ON CONFLICT DO NOTHING"
            for table in self._tables
            if table != "response"
        ]
        responses = (
            "DELETE FROM lotfit_private.response; INSERT INTO lotfit_private.response TABLE kept_response"
        )
        execute(self._url, "; ".join([*copies, responses]))


def check(saboteur, read):
    whole = read()
    *interrupted, last = saboteur.outcomes(read)
    assert any(each is None for each in interrupted) and last is not None
    for each in (*interrupted, last):
        assert each is None or (each.equals(whole) if isinstance(whole, DataFrame) else each == whole)


@pytest.fixture(scope="module")
def url(servers):
    return restore_into(servers.create_database())


@pytest.mark.parametrize("name", READS)
def test_reading_a_job(url, name):
    deletion = f"SELECT lotfit_private.delete_request(id) FROM lotfit_private.request WHERE name = '{name}'"
    with Lab.connect(url) as lab:
        saboteur, job = Saboteur(url, lab, deletion), lab.get_job(name)
        for read in READS[name]:
            check(saboteur, lambda read=read: read(job))


def test_reading_a_dataset(servers):
    url = restore_into(servers.create_database())
    deletion = "SELECT lotfit_private.delete_dataset(id) FROM lotfit_private.dataset WHERE name = 'spare'"
    with Lab.connect(url) as lab:
        lab.import_data(invented_trials(), "spare", domain=20)
        saboteur = Saboteur(url, lab, deletion)

        def read():
            lab._session._filtered.cache_clear()
            return lab.preview_exclusions("spare", ["keep:block=0", "typicality:2"]).removals

        check(saboteur, read)
        evaluation = lab.get_fit("finite").evaluate("spare")
        lab.delete_dataset("spare")
        lab.import_data(invented_trials().assign(block=7), "spare", domain=20)
        with pytest.raises(NotFoundError, match="dataset has been deleted"):
            evaluation.by("block")
