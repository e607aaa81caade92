import hashlib
import json
import resource
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from pandas.testing import assert_frame_equal

from lotfit import InputError, Lab, StoreError
from lotfit.local.polling import wait_until
from lotfit.local.programs import find_postgres
from lotfit.local.stack import Stack
from lotfit.store.admin.archive import open_archive
from tests.store.commands import LOTFIT, fails, succeeds
from tests.store.contents import execute, table_rows
from tests.store.populating import invented_trials, write_grammars
from tests.store.stores import NEWEST, add_login, back_up_to, database_name, restore_into
from tests.support.servers import LabServers
from tests.support.workers import Worker, environment


@pytest.fixture
def populated(servers):
    return restore_into(servers.create_database())


@pytest.fixture(scope="module")
def empty(new_store):
    return new_store()


def rewritten(path, change):
    """A well-formed zip of the fixture, after `change(manifest, members)`."""
    with zipfile.ZipFile(NEWEST) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as zipped:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            zipped.writestr(name, content)
    return path


def test_a_round_trip_keeps_every_bit_whatever_the_servers_defaults(populated, new_store, tmp_path):
    target = new_store()
    awkward = "ARRAY['NaN', '-Infinity', '-0', 5e-324, 0.30000000000000004, 1.7976931348623157e308]::float8[]"
    execute(populated, f"UPDATE lotfit_private.draw SET value = {awkward} WHERE position = 0")
    for url, style, zone in [(populated, "SQL, DMY", "Asia/Kolkata"), (target, "SQL, MDY", "America/Lima")]:
        for setting in ("extra_float_digits = -3", f"DateStyle = '{style}'", f"TimeZone = '{zone}'"):
            execute(url, f"ALTER DATABASE {database_name(url)} SET {setting}")
    backup = back_up_to(populated, tmp_path / "lab.zip")
    assert table_rows(restore_into(target, backup)) == table_rows(populated)
    assert backup.stat().st_mode & 0o077 == 0 and list(tmp_path.iterdir()) == [backup]
    with Lab.connect(target) as lab:
        lab.import_data(invented_trials(2), "later", domain=20)
        assert lab.fit("later", write_grammars(tmp_path)[0]).state == "queued"


@pytest.mark.long
def test_a_backup_crosses_major_versions_of_postgresql_both_ways(servers, populated, tmp_path):
    ours = int(execute(populated, "SHOW server_version_num")[0][0]) // 10_000
    other = LabServers()
    try:
        other.postgres_programs = find_postgres(18 if ours < 18 else 15)
    except StoreError as error:
        pytest.skip(f"no second version of PostgreSQL: {error}")
    with other:
        abroad = restore_into(other.create_database(), back_up_to(populated, tmp_path / "out.zip"))
        assert table_rows(abroad) == table_rows(populated)
        # A repeated request must still find its computation, whose key PostgreSQL works out.
        found = """
            SELECT DISTINCT id = (
                lotfit_private.ensure_computation(kind, algorithm_version, spec, cost, '{}')).computation_id
            FROM lotfit_private.computation
            WHERE id NOT IN (SELECT computation_id FROM lotfit_private.carried_over)
        """
        assert execute(abroad, found) == [(True,)]
        carried_over = "SELECT * FROM lotfit_private.carried_over ORDER BY 1"
        assert execute(abroad, carried_over) == execute(populated, carried_over)
        with Lab.connect(add_login(other, abroad, "member")) as lab:
            assert len(lab.get_fit("finite").draws())
        back_up_to(abroad, tmp_path / "back.zip")
    home_again = restore_into(servers.create_database(), tmp_path / "back.zip")
    assert table_rows(home_again) == table_rows(populated)


@pytest.mark.long
def test_a_private_store_moves_to_a_lab_server_in_the_middle_of_a_fit(
    servers, new_store, tmp_path, monkeypatch
):
    stack, url, backup = Stack(tmp_path / "home"), new_store(), tmp_path / "mine.zip"
    monkeypatch.setenv("LOTFIT_CHECKPOINT_SECONDS", "0.000001")
    midway = """
        SELECT 1 FROM lotfit_private.task JOIN lotfit_private.computation ON id = computation_id
        WHERE task.state = 'running' AND checkpoint IS NOT NULL AND stage = 'sample'
    """
    try:
        stack.start(1)
        with Lab.connect(home=stack.home) as mine, psycopg.connect(stack.database_url) as holder:
            # Until this is released, no chain can finish.
            holder.execute("LOCK lotfit_private.chain IN SHARE MODE")
            mine.import_data(invented_trials(), "trials", domain=20)
            fit = mine.fit("trials", write_grammars(tmp_path)[0], chains=2, draws=300, warmup=30)
            assert wait_until(lambda: execute(stack.database_url, midway) or fit.error, 120) and not fit.error
            back_up_to(stack.database_url, backup)
            holder.commit()
            undisturbed = fit.wait(120).draws()
    finally:
        stack.destroy()

    worker = add_login(servers, url, "worker")
    with Worker(worker, servers.broker_url, tmp_path / "worker.log", 1), Lab.connect(url) as lab:
        assert wait_until(lambda: len(lab.sql("SELECT * FROM workers")), 60)
        assert "1 dataset(s) and 1 job(s)" in succeeds("db", "restore", backup, url=url).stderr
        assert_frame_equal(lab.get_fit(fit.name).wait(120).draws(), undisturbed, check_exact=True)
    assert b"\trunning\t" in zipfile.ZipFile(backup).read("tables/task.tsv")


def test_a_backup_is_of_one_moment(populated, new_store, tmp_path):
    before = table_rows(populated)
    blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'lotfit_private.draw'::regclass"
    with psycopg.connect(populated) as other, ThreadPoolExecutor() as pool:
        other.execute("LOCK lotfit_private.draw")
        backup = pool.submit(back_up_to, populated, tmp_path / "lab.zip")
        assert wait_until(lambda: execute(populated, blocked), 60)
        assert not (tmp_path / "lab.zip").exists()
        other.execute(
            "SELECT lotfit_private.delete_request(id) FROM lotfit_private.request WHERE name = 'refined'"
        )
        other.commit()
    assert table_rows(populated) != before
    assert table_rows(restore_into(new_store(), backup.result())) == before


def test_a_backup_that_runs_out_of_room_leaves_no_file(populated, tmp_path):
    done = subprocess.run(
        [LOTFIT, "db", "backup", tmp_path / "lab.zip"],
        env=environment(populated, "", PYTHONDONTWRITEBYTECODE=1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert (
        done.returncode == 1 and done.stderr == f"Error: Cannot write {tmp_path}/lab.zip: File too large.\n"
    )
    assert list(tmp_path.iterdir()) == []


def test_a_backup_needs_a_store_and_a_free_name(servers, populated, tmp_path):
    (tmp_path / "data.csv").write_text("precious")
    for url, path, cause in [
        (populated, tmp_path / "data.csv", "never replaces"),
        (populated, tmp_path / "absent" / "lab.zip", "No such file"),
        (servers.create_database(), tmp_path / "lab.zip", "nothing to back up"),
    ]:
        with pytest.raises((InputError, StoreError), match=cause):
            back_up_to(url, path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_only_an_empty_store_is_restored_into(new_store):
    url = new_store()
    with Lab.connect(url) as lab:
        lab.import_data(invented_trials(2), "mine", domain=20)
    before = table_rows(url)
    assert "only into an empty store" in fails("db", "restore", NEWEST, url=url)
    assert table_rows(url) == before


def test_of_two_simultaneous_restores_one_is_refused(servers, populated):
    url = servers.create_database()
    with ThreadPoolExecutor() as pool:
        errors = [each.exception() for each in [pool.submit(restore_into, url) for _ in range(2)]]
    assert errors.count(None) == 1 and "empty store" in str(errors)
    assert table_rows(url) == table_rows(populated)


def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    whole, path = NEWEST.read_bytes(), tmp_path / "damaged.zip"
    with open_archive(NEWEST) as archive:
        manifest = archive.manifest
    places = [*range(0, len(whole), len(whole) // 100), *range(len(whole) - 300, len(whole))]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places]
    noticed = 0
    for content in [b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole[:-1], *flipped]:
        path.write_bytes(content)
        try:
            with open_archive(path) as archive:
                assert archive.manifest == manifest and len(content) == len(whole)
        except InputError as error:
            noticed += "is damaged, or is not a lotfit backup" in str(error)
    assert noticed > 150


def forged(table, text):
    def change(manifest, members):
        members[f"tables/{table}.tsv"] = text
        manifest["tables"][table]["sha256"] = hashlib.sha256(text).hexdigest()

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, members: members.pop("tables/draw.tsv"), "draw.tsv is missing"),
        (lambda _, members: members.update({"tables/draw.tsv": b""}), "draw.tsv has changed"),
        (lambda manifest, _: manifest["tables"].pop("draw"), "not those of schema"),
        (lambda manifest, _: manifest.pop("tables"), "manifest.json is malformed"),
        (lambda manifest, _: manifest.update(revision="0000"), "no release"),
        (forged("hypothesis", b""), "has 0 rows instead of"),
        (forged("hypothesis", b"nonsense\n"), "in the table hypothesis"),
    ],
)
def test_a_restore_that_fails_leaves_the_store_empty(empty, tmp_path, change, cause):
    before = table_rows(empty)
    with pytest.raises(InputError, match=cause):
        restore_into(empty, rewritten(tmp_path / "bad.zip", change))
    assert table_rows(empty) == before


def test_a_bad_file_starts_no_private_store(tmp_path):
    assert "No such file" in fails("db", "restore", tmp_path / "absent.zip", LOTFIT_HOME=tmp_path / "home")
    assert list(tmp_path.iterdir()) == []
