import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from lotfit import Lab, StoreError
from lotfit.store.admin import schema
from lotfit.store.database import Database
from tests.store.commands import fails, succeeds
from tests.store.contents import execute, table_rows
from tests.store.populating import QUICK, fit_functions, invented_trials, write_grammars
from tests.store.stores import NEWEST, add_login, restore_into, upgrade
from tests.support.workers import Worker

ROOT = Path(__file__).parents[3]
NEXT = f"{int(schema.HEAD) + 1:04}"

NEW_COLUMN = """
ALTER TABLE lotfit_private.dataset ADD COLUMN shout text;
UPDATE lotfit_private.dataset SET shout = upper(name);
CREATE VIEW public.shouts AS SELECT shout FROM lotfit_private.dataset;
"""


def next_release(folder, statements=NEW_COLUMN):
    """The variables under which lotfit runs with one more migration, as its next release will."""
    copy = shutil.copytree(ROOT / "migrations", folder / "lotfit_migrations")
    (copy / "versions" / f"{NEXT}_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = {NEXT!r}, {schema.HEAD!r}\n"
        f"def upgrade():\n    op.execute({statements!r})\n"
    )
    return {"PYTHONPATH": folder}


def test_the_revisions_are_one_line_in_the_order_of_their_names():
    scripts = ScriptDirectory.from_config(schema.alembic_config()).walk_revisions()
    assert tuple(script.revision for script in scripts) == schema.REVISIONS[::-1]


def test_simultaneous_migrations_do_not_collide(servers):
    one, other = servers.create_database(), servers.create_database()
    with ThreadPoolExecutor(8) as pool:
        before = list(pool.map(upgrade, [one, other] * 4))
    assert before[::2].count(None) == before[1::2].count(None) == 1
    for url in (one, other):
        with Lab.connect(url) as lab:
            assert lab.jobs().empty


def test_alembics_own_command_migrates_the_configured_store(servers):
    url = servers.create_database()
    command = [sys.executable, "-m", "alembic", "upgrade", "head"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"LOTFIT_DATABASE_URL": url}, check=True)
    assert upgrade(url) == schema.HEAD


def test_a_lab_database_is_never_migrated_unasked(servers):
    url = servers.create_database()
    with pytest.raises(StoreError, match="no lotfit store yet.*lotfit db upgrade"):
        Lab.connect(url)
    assert "Created the store" in succeeds("db", "upgrade", url=url).stderr
    assert "up to date" in succeeds("db", "upgrade", url=url).stderr


def test_a_database_that_could_not_hold_every_name_is_refused(servers):
    execute(servers.url("postgres"), "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(StoreError, match="UTF8, not LATIN1"):
        upgrade(servers.url("latin"))


def test_best_hypotheses_keep_their_grants(servers):
    url = servers.create_database()
    with closing(Database(url)) as database, schema.administration(database, "upgrade it") as connection:
        schema.migrate(connection, "0003")
    execute(url, "GRANT EXECUTE ON FUNCTION best_hypotheses TO pg_monitor WITH GRANT OPTION")
    grants = "SELECT unnest(proacl)::text FROM pg_proc WHERE proname LIKE '%best_hypotheses' ORDER BY 1"
    before = execute(url, grants)
    upgrade(url)
    assert execute(url, grants) == before and len(before) == 3


@pytest.mark.long
def test_a_store_moves_to_the_next_release(servers, tmp_path):
    url, later = restore_into(servers.create_database()), next_release(tmp_path)
    reader = add_login(servers, url, "reader")
    assert f"({schema.HEAD}) is older" in fails("status", url=url, **later)
    succeeds("db", "backup", tmp_path / "before.zip", url=url, **later)
    assert f"from schema {schema.HEAD} to {NEXT}" in succeeds("db", "upgrade", url=url, **later).stderr
    assert ("TRIALS",) in execute(reader, "SELECT * FROM shouts")

    for attempt in (Lab.connect, upgrade):
        with pytest.raises(StoreError, match=rf"\({NEXT}\) is newer .* Upgrade lotfit"):
            attempt(url)
    assert "is newer" in fails("db", "backup", tmp_path / "never.zip", url=url)
    succeeds("db", "backup", tmp_path / "after.zip", url=url, **later)
    empty = servers.create_database()
    assert f"({NEXT}) newer than" in fails("db", "restore", tmp_path / "after.zip", url=empty)
    restore_into(empty, tmp_path / "before.zip")


@pytest.mark.long
def test_an_older_backup_is_migrated_into_a_newer_store(servers, new_store, tmp_path):
    url, later = new_store(), next_release(tmp_path)
    reader = add_login(servers, url, "reader")
    succeeds("db", "upgrade", url=url, **later)
    with ThreadPoolExecutor() as pool:
        restoring = pool.submit(succeeds, "db", "restore", NEWEST, url=url, **later)
        while not restoring.done():  # As workers and health checks do.
            execute(reader, "SELECT * FROM jobs, workers")
    restoring.result()
    assert ("TRIALS",) in execute(reader, "SELECT * FROM shouts")
    assert table_rows(url)["draw"] == table_rows(restore_into(new_store()))["draw"]


def test_a_migration_that_fails_changes_nothing(servers, tmp_path):
    url = restore_into(servers.create_database())
    before, later = table_rows(url), next_release(tmp_path, "DELETE FROM lotfit_private.draw; SELECT 1 / 0")
    assert "division by zero" in fails("db", "upgrade", url=url, **later)
    assert table_rows(url) == before


def test_an_open_lab_notices_an_upgrade(servers, tmp_path):
    url = restore_into(servers.create_database())
    with Lab.connect(url) as lab:
        fit = lab.get_fit("finite")
        succeeds("db", "upgrade", url=url, **next_release(tmp_path))
        before = table_rows(url)
        for action in (
            *(lab.jobs, fit.summary, fit.extend, partial(lab.sql, "SELECT 1")),
            partial(lab.import_data, invented_trials(2), "late", domain=20),
        ):
            with pytest.raises(StoreError, match="changed since this program connected.*Upgrade lotfit"):
                action()
    assert table_rows(url) == before


def test_an_upgrade_rescores_stored_results_and_changes_nothing_else(servers, new_store, tmp_path):
    url = new_store()
    with Worker(url, servers.broker_url, tmp_path / "log"), Lab.connect(url) as lab:
        lab.import_data(invented_trials(), "trials", domain=20)
        fit = lab.fit("trials", write_grammars(tmp_path)[0], exclude=["typicality:2"], **QUICK)
        of_functions = fit_functions(lab, tmp_path)
        lab.wait([fit, of_functions], timeout=200)
        comparisons = [lab.compare([fit], folds=3, holdout=holdout) for holdout in ("sets", "participants")]
        lab.wait([*comparisons, lab.compare([of_functions], folds=2, holdout="participants")], timeout=200)
    right = table_rows(url)
    for table in ("score", "held_out_score"):
        execute(url, f"UPDATE lotfit_private.{table} SET noise_ceiling = 0.45")
    execute(url, "DELETE FROM lotfit_private.warning WHERE position > 0")
    assert len(right["warning"]) > 1

    succeeds("db", "upgrade", url=url, **next_release(tmp_path, "SELECT 1"))

    assert table_rows(url) | {"alembic_version": None} == right | {"alembic_version": None}
