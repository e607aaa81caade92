import json
import secrets
from types import SimpleNamespace

import psycopg
import pytest

from lotfit import InputError, Lab, StoreError
from tests.store.commands import fails, succeeds
from tests.store.contents import execute, table_columns, table_rows, view_columns
from tests.store.populating import QUICK, finish_every_kind_of_job, invented_trials, write_grammars
from tests.store.stores import add_login, back_up_to, database_name, restore_into, upgrade
from tests.support.workers import Worker

RESULTS = [
    "space",
    "space_rule",
    "hypothesis",
    "coverage",
    "chain",
    "draw",
    "estimate",
    "prediction",
    "score",
]
RESULTS += ["held_out_score", "recovered", "warning"]
RESULTS += ["participant_estimate", "participant_class", "held_hypothesis", "summed_prior_at_map"]
RESULTS += ["space_thing", "leading_hypothesis", "planned_error", "chosen_set", "design_gain", "attribution"]
RESULTS += ["chosen_input"]


@pytest.fixture(scope="module")
def store(servers):
    """The administrator's work, and a login of each kind. Its administrator is no superuser."""
    name = f"owned_{secrets.token_hex(4)}"
    execute(servers.url("postgres"), f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD '{name}'")
    execute(servers.url("postgres"), f"CREATE DATABASE {name} OWNER {name}")
    url = restore_into(servers.url(name, name, name))
    logins = {kind: add_login(servers, url, kind) for kind in ("reader", "member", "worker")}
    return SimpleNamespace(
        admin=url, tables=table_columns(url), other_member=add_login(servers, url, "member"), **logins
    )


@pytest.fixture
def unchanged(store):
    before = table_rows(store.admin)
    yield
    assert table_rows(store.admin) == before


def allowed(url, statements):
    """Those of the statements that PostgreSQL does not refuse for lack of a right."""
    passed = []
    with psycopg.connect(url, autocommit=True, options="-c search_path=lotfit_private") as connection:
        for statement in statements:
            try:
                connection.execute(statement)
                passed.append(statement)
            except psycopg.errors.InsufficientPrivilege:
                pass
    return passed


def changes(store, tables):
    for name in tables:
        yield from (f"DELETE FROM {name}", f"TRUNCATE {name} CASCADE", f"DROP TABLE {name} CASCADE")
        yield from (f"UPDATE {name} SET {column} = DEFAULT" for column in store.tables[name])


def inserts(tables):
    return [f"INSERT INTO {name} DEFAULT VALUES" for name in tables]


def use_every_result(lab, folder):
    fit = lab.get_fit("recursive")
    frames = [fit.summary(), fit.draws(), fit.predictions(), fit.scores(), fit.chains(), fit.coverage()]
    frames += [fit.exclusions(), fit.hypotheses(), fit.difference(lab.get_fit("refined")), lab.jobs()]
    frames += [lab.get_job(name).summary() for name in ("comparison", "recovery")]
    frames += [lab.get_job("search").coverage(), lab.sql("SELECT * FROM best_hypotheses('finite', '{4, 8}')")]
    frames += [lab.datasets(), lab.preview_exclusions("trials", ["typicality:1"]).removals]
    assert all(len(frame) for frame in frames)
    assert fit.predict([4, 8]) and fit.evaluate() and fit.export(folder / "export")


@pytest.mark.long
def test_members_and_a_worker_can_do_all_that_is_theirs(servers, new_store, tmp_path):
    url = new_store()
    member, worker = add_login(servers, url, "member"), add_login(servers, url, "worker")
    with Lab.connect(member) as lab:
        with Worker(worker, servers.broker_url, tmp_path / "worker.log", 1):
            finish_every_kind_of_job(lab, tmp_path)
            use_every_result(lab, tmp_path)
            fit = lab.get_fit("recursive")
            assert fit.predict([7, 14]) and fit.evaluate("counts")  # Each needs a search of its own.
            lab.simulate("again", fit=fit)
        assert "permission denied" not in (tmp_path / "worker.log").read_text()
        assert lab.report([fit], tmp_path / "report").exists()
        assert lab.get_fit("failed").retry().state in ("queued", "running")
        queued = lab.fit("trials", write_grammars(tmp_path)[0], **QUICK)
        queued.cancel()
        assert (queued.state, queued.retry().state) == ("cancelled", "queued")
        for name in lab.jobs()["name"][::-1]:
            lab.get_job(name).delete()
        for name in lab.datasets()["dataset"]:
            lab.delete_dataset(name)
    assert [table for table, rows in table_rows(url).items() if rows] == ["alembic_version"]


def test_readers_see_every_view_and_nothing_else(store, unchanged, tmp_path):
    views = [f"SELECT * FROM public.{view}" for view in (*view_columns(store.admin), "workers")]
    assert allowed(store.reader, views) == views
    assert allowed(store.reader, [f"SELECT FROM {table}" for table in store.tables]) == []
    assert (
        allowed(
            store.reader,
            [*inserts(store.tables), *changes(store, store.tables), "CREATE TABLE public.mine ()"],
        )
        == []
    )
    assert allowed(store.reader, ["DELETE FROM draw_detail", "UPDATE dataset_detail SET name = 'x'"]) == []
    with Lab.connect(store.reader) as lab:
        use_every_result(lab, tmp_path)


@pytest.mark.parametrize("kind", ["reader", "worker"])
def test_only_members_import_queue_or_delete(store, unchanged, tmp_path, kind):
    with Lab.connect(getattr(store, kind)) as lab:
        for attempt in (
            lambda: lab.import_data(invented_trials(2), "theirs", domain=20),
            lambda: lab.fit("trials", write_grammars(tmp_path)[1], **QUICK),
            lambda: lab.delete_dataset("counts"),
            lab.get_fit("queued").cancel,
            lab.get_fit("failed").retry,
            lab.get_fit("extended").delete,
        ):
            with pytest.raises(StoreError, match="Your database role may not do this"):
                attempt()


def test_members_alter_nothing_and_write_no_results(store, unchanged):
    queue = ["computation", "computation_need", "task", "worker", "usage"]
    assert allowed(store.member, [*changes(store, store.tables), *inserts(RESULTS + queue)]) == []
    assert allowed(store.member, ["DELETE FROM draw_detail", "UPDATE dataset_detail SET name = 'x'"]) == []


def test_members_cannot_add_to_what_is_stored_or_sign_anothers_name(store, tmp_path):
    with Lab.connect(store.member) as lab:
        lab.import_data(invented_trials(2), "own", domain=20)
        lab.fit("own", write_grammars(tmp_path)[0], name="own", **QUICK)
    attempts = [
        "INSERT INTO dataset (name, owner) VALUES ('forged', 'admin')",
        "INSERT INTO request (name, owner) VALUES ('forged', 'admin')",
    ]
    for dataset, fit in [("own", "own"), ("trials", "finite")]:
        of_dataset, of_fit = f"FROM dataset WHERE name = '{dataset}'", f"FROM request WHERE name = '{fit}'"
        attempts += [
            f"INSERT INTO response SELECT id, 9999, 0, 1, 1, 1 {of_dataset}",
            f"INSERT INTO example_set SELECT id, 99, '{{1}}' {of_dataset}",
            f"INSERT INTO participant SELECT id, 99, 'extra', 1, 0, '{{}}' {of_dataset}",
            f"INSERT INTO exclusion SELECT id, 99, 'rule', '001', 1, true {of_fit}",
            f"INSERT INTO compared_fit SELECT id, 99, id {of_fit}",
        ]
    assert allowed(store.member, attempts) == []


def test_a_member_cannot_break_everybodys_list_of_jobs(store):
    for cost in (0, "NaN"):
        with pytest.raises(psycopg.Error, match="positive number"):
            execute(
                store.member, f"SELECT lotfit_private.ensure_computation('fit', 1, '{{}}', '{cost}', '{{}}')"
            )


def test_members_leave_each_others_work_alone_but_the_administrator_need_not(store, tmp_path):
    grammar = write_grammars(tmp_path)[0]
    with Lab.connect(store.member) as owner, Lab.connect(store.other_member) as other:
        owner.import_data(invented_trials(3), "contested", domain=20)
        fit = owner.fit("contested", grammar, **QUICK)
        seen = other.get_fit(fit.name)
        for attempt in (seen.cancel, seen.retry, seen.delete, lambda: other.delete_dataset("contested")):
            with pytest.raises(StoreError, match=f"belongs to {fit.owner}"):
                attempt()
        same = other.fit("contested", grammar, **QUICK)
        same.cancel()
        same.delete()
        other.get_fit("finite").extend(10, name="borrowed").delete()
        assert fit.state == "queued" and len(owner.get_fit("extended").draws())
    with Lab.connect(store.admin) as lab:
        lab.get_fit(fit.name).delete()
        lab.delete_dataset("contested")


def test_workers_change_neither_results_nor_requests(store, unchanged):
    inputs = [
        name for name in store.tables if name not in (*RESULTS, "computation", "task", "worker", "usage")
    ]
    attempts = [
        *changes(store, RESULTS + inputs),
        *inserts([*inputs, "computation"]),
        "DELETE FROM computation",
    ]
    attempts += [
        "UPDATE computation SET spec = '{}' WHERE state = 'open'",
        "UPDATE computation SET notes = '{}'",
    ]
    assert allowed(store.worker, attempts) == []


@pytest.mark.parametrize("kind", ["reader", "member", "worker"])
def test_only_the_administrator_administers(servers, store, unchanged, tmp_path, kind):
    url = getattr(store, kind)
    for attempt in (
        lambda: upgrade(url),
        lambda: restore_into(url),
        lambda: back_up_to(url, tmp_path / "lab.zip"),
        lambda: add_login(servers, url, "member"),
    ):
        with pytest.raises(StoreError, match="Only the store's administrator"):
            attempt()


def test_a_role_counts_in_one_store_only(servers, store, new_store):
    elsewhere = new_store()
    add_login(servers, elsewhere, "member")
    with pytest.raises(StoreError, match="has no role in this store"):
        Lab.connect(store.member.replace(f"/{database_name(store.admin)}", f"/{database_name(elsewhere)}"))


def test_a_login_is_added_changed_and_withdrawn(servers):
    database, name, password = 'the "lab"; -- 1', "o'login\" %s é", "p@ss/w:rd?% 'é\\"
    url, own = servers.create_database(database), servers.url(database, name, password)
    restore_into(url)
    assert "password is empty" in fails("db", "user", name, "--role", "reader", url=url)
    succeeds("db", "user", name, "--role", "member", url=url, stdin=password + "\n")
    succeeds("db", "user", name, "--role", "reader", url=url, stdin="not asked for\n")
    assert json.loads(succeeds("db", "roles", "--json", url=url).stdout) == [
        {"role": f"{database}_{kind}", "logins": [name] * (kind == "reader")}
        for kind in ("reader", "member", "worker")
    ]
    assert execute(own, "SELECT * FROM fits")
    succeeds("db", "user", name, "--role", "none", "--new-password", url=url, stdin="second\n")
    with pytest.raises(StoreError, match="password authentication failed"):
        Lab.connect(own)
    with pytest.raises(StoreError, match="has no role"):
        Lab.connect(servers.url(database, name, "second"))


def test_logins_that_would_mislead_are_refused(servers, new_store):
    url = new_store()
    assert "is an administrator" in fails(
        "db", "user", "admin", "--role", "reader", "--new-password", url=url
    )
    assert "cannot log in" in fails("db", "user", f"{database_name(url)}_worker", "--role", "worker", url=url)
    with pytest.raises(InputError, match="1 to 63 bytes"):
        add_login(servers, url, "x" * 63)
    long = servers.create_database("x" * 62)
    upgrade(long)
    with pytest.raises(StoreError, match="Shorten the database's name"):
        add_login(servers, long, "reader")
