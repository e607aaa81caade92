import pytest

from lotfit import Lab, StoreError, WaitTimeoutError
from lotfit.local.stack import Stack
from tests.local.probes import eventually, pid, query
from tests.store.commands import fails, lotfit, succeeds
from tests.support.disks import fill, small_disk
from tests.support.fits import TINY, trials

pytestmark = pytest.mark.needs_servers

# Its space takes over 100 MB, and deleting that writes as much to PostgreSQL's log.
LARGE = """
domain 1000
fitted Start:
    even -> {x where x % 2 == 0}
    pair -> union(Part, Part)
fixed Part:
    range(m, m + 1)   for m in 1..10
    range(m, n)       for m in 1..30, n in m + 2..m + 23
"""


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


@pytest.fixture
def stack():
    with small_disk(700) as disk:
        stack = Stack(disk / "home")
        try:
            stack.start(1)
            yield stack
        finally:
            stack.destroy()


@pytest.mark.long
def test_jobs_wait_for_room_and_deleting_makes_it(stack, tmp_path):
    (tmp_path / "large.grammar").write_text(LARGE)
    home = {"LOTFIT_HOME": stack.home}
    with Lab.connect(home=stack.home) as lab:
        lab.import_data(trials(), "data")
        lab.import_data(trials(), "wide", domain=1000)
        large = lab.search("wide", tmp_path / "large.grammar").wait(200)
        query(stack, "CHECKPOINT")
        started = query(stack, "SELECT pg_postmaster_start_time()")

        fill(stack.home.parent)
        assert eventually(lambda: pid(stack, "worker") is None)
        assert "disk is full" in fails("status", **home) and "disk is full" in fails("up", **home)
        with pytest.raises(StoreError, match="disk is full"):
            lab.import_data(trials(seed=1), "more")
        fit = lab.fit("data", **TINY)
        with pytest.raises(WaitTimeoutError, match="disk is full"):
            fit.wait(2)
        assert fit.state == "queued"

        # Another program takes what the store has freed to keep running.
        fill(stack.home.parent)
        succeeds("delete", large.name, **home)

        assert fit.wait(120).state == "done" and lab.jobs()["name"].tolist() == [fit.name]
        assert query(stack, "SELECT pg_postmaster_start_time()") == started
    assert "PANIC" not in (stack.home / "stack/postgres.log").read_text()
    assert eventually(lambda: lotfit("status", **home).returncode == 0)


@pytest.mark.long
def test_a_store_starts_on_a_full_disk_and_compacting_empties_it(stack):
    home = {"LOTFIT_HOME": stack.home}
    with Lab.connect(home=stack.home) as lab:
        assert eventually(lambda: len(list(stack.home.glob("postgres/lotfit-reserve-*"))) == 2)
        succeeds("db", "compact", **home)
        empty = megabytes(stack.home)
        for name in ("first", "second"):
            lab.simulate(name, participants=600)
        lab.import_data(trials(), "kept")
    stack.stop()
    filler = fill(stack.home.parent)

    assert "first" in succeeds("datasets", **home).stdout

    filler.unlink()
    succeeds("delete", "--dataset", "first", "second", **home)
    assert eventually(lambda: pid(stack, "worker"))
    assert megabytes(stack.home) > empty + 40
    succeeds("db", "compact", **home)
    assert megabytes(stack.home) < empty + 20
    assert query(stack, "SELECT count(*) FROM trials") == len(trials())
