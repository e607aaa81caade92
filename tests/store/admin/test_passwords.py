import traceback
import zipfile

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from lotfit import InputError, Lab, LotfitError
from lotfit.local.polling import wait_until
from lotfit.store.database import Database
from lotfit.store.queue.broker import check_broker_url
from tests.store.commands import LOTFIT, fails, lotfit, succeeds
from tests.store.contents import execute
from tests.store.populating import QUICK, invented_trials, write_grammars
from tests.store.stores import back_up_to, database_name
from tests.support.workers import Worker

SECRET = "hunter2"

# Only ever parsed, never connected to.
MISSPELT_DATABASES = [
    "postgresql://me:x@hunter2@127.0.0.1/lab",
    "postgresql://me:hunter2/x@127.0.0.1/lab",
    "postgresql://me:12/hunter2@127.0.0.1/lab",
    "postgresql://me:x@y/hunter2@127.0.0.1/lab",
    "postgresql://me:hunter2%zz@127.0.0.1/lab",
    "postgresql://me:hunter2/lab",
    "postgresql://me%3Ahunter2@127.0.0.1/lab",
    "postgresql://me;hunter2@127.0.0.1/lab",
    "postgresql:/me:hunter2@127.0.0.1/lab",
    "postgresql:///me:hunter2@127.0.0.1/lab",
    "postgresql://127.0.0.1/lab&password=hunter2",
    "postgresql://127.0.0.1/lab?pasword=hunter2",
    "postgresql://me:hunter2@[::1/lab",
    "postgresql://me:hunter2\udcff@127.0.0.1/lab",
    "'postgresql://me:hunter2@127.0.0.1/lab'",
    "mysql://me:hunter2@127.0.0.1/lab",
    "me:hunter2@127.0.0.1/lab",
    "host=127.0.0.1;password=hunter2",
    "host=127.0.0.1 sslmode=require,password=hunter2",
    "host=127.0.0.1 password=x hunter2",
]
MISSPELT_BROKERS = [
    "redis://hunter2@127.0.0.1:1/0",
    "redis://:hunter2/x@127.0.0.1:1/0",
    "redis://:12/hunter2@127.0.0.1:1/0",
    "redis://:12#hunter2@127.0.0.1:1/0",
    "redis://:12?hunter2@127.0.0.1:1/0",
    "redis://:x;hunter2@127.0.0.1:1/0",
    "redis://127.0.0.1:1/0&password=hunter2",
    "redis:/:hunter2@127.0.0.1:1/0",
    "redis://:hunter2",
    ":hunter2@127.0.0.1:1",
]


def wrong_urls(servers):
    return servers.url("postgres", "admin", SECRET), servers.broker_url.replace(
        servers.redis_password, SECRET
    )


def whole_report(caught):
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("read", "url"),
    [
        *((Database, url) for url in MISSPELT_DATABASES),
        *((check_broker_url, url) for url in MISSPELT_BROKERS),
    ],
)
def test_a_misspelt_url_is_refused_without_being_quoted(read, url):
    with pytest.raises(InputError, match="malformed") as caught:
        read(url)
    assert SECRET not in whole_report(caught)


def test_every_usual_spelling_connects(servers, new_store):
    url, password = new_store(), servers.admin_password
    place = f"127.0.0.1:{servers.postgres_port}/{database_name(url)}"
    for spelling in (
        f" postgres://admin:{password}@{place}\n",
        f"postgresql+psycopg://admin:{password}@{place}?sslmode=prefer",
        f"postgresql://{place}?user=admin&password={password}",
        make_conninfo("", **conninfo_to_dict(url)),
    ):
        with Lab.connect(spelling) as lab:
            assert password not in repr([lab, vars(lab._session)])


def test_a_refused_connection_does_not_quote_the_password(servers):
    right = servers.url("absent")
    wrong = servers.url("postgres", "admin", SECRET)
    for url in (right, wrong, wrong + "?sslmode=odd", wrong + "?connect_timeout=soon"):
        with pytest.raises(LotfitError) as caught:
            Lab.connect(url)
        assert SECRET not in whole_report(caught) and servers.admin_password not in whole_report(caught)


def test_status_names_wrong_passwords_without_showing_them(servers):
    url, broker = wrong_urls(servers)
    for options in ([], ["--json"]):
        shown = fails("status", *options, url=url, LOTFIT_BROKER_URL=broker)
        assert "password authentication failed" in shown and "refuses the password" in shown
        assert SECRET not in shown


def test_a_worker_refuses_misspelt_urls(servers):
    url, broker = wrong_urls(servers)
    for database, redis in [(url + "&password=" + SECRET, broker), (url, broker.replace("//:", "//"))]:
        message = fails("worker", url=database, LOTFIT_BROKER_URL=redis)
        assert "malformed" in message and SECRET not in message


@pytest.mark.parametrize("complaint", ["password authentication failed", "Cannot reach Redis"])
def test_a_worker_does_not_log_a_wrong_password(servers, new_store, tmp_path, complaint):
    url, broker = wrong_urls(servers)
    log, command = tmp_path / "worker.log", [LOTFIT, "worker", "--processes", "1"]
    with Worker(new_store() if "Redis" in complaint else url, broker, log, command=command):
        assert wait_until(lambda: complaint in log.read_text(), 90), log.read_text()
    assert SECRET not in log.read_text()


@pytest.mark.long
def test_work_leaves_no_password_in_the_store_or_the_logs(servers, new_store, tmp_path):
    url, log = new_store(), tmp_path / "worker.log"
    execute(url, f"ALTER DATABASE {database_name(url)} SET log_statement = 'all'")
    said = succeeds("db", "user", "logged", "--role", "member", url=url, stdin=SECRET).stderr
    execute(url, f"ALTER DATABASE {database_name(url)} RESET log_statement")
    member = servers.url(database_name(url), "logged", SECRET)
    with Worker(url, servers.broker_url, log, 1), Lab.connect(member) as lab:
        lab.import_data(invented_trials(), "trials", domain=20)
        lab.fit("trials", write_grammars(tmp_path)[0], **QUICK).wait(120)
        said += lotfit("status", "--json", url=member, LOTFIT_BROKER_URL=servers.broker_url).stdout
    with zipfile.ZipFile(back_up_to(url, tmp_path / "lab.zip")) as backup:
        stored = "".join(backup.read(name).decode() for name in backup.namelist())
    server_log = (servers._folder / "postgres.log").read_text()
    assert 'ALTER ROLE "logged" PASSWORD' in server_log and "logged" in stored and '"ok": true' in said
    for password in (SECRET, servers.admin_password, servers.redis_password):
        for text in (said, stored, log.read_text(), server_log):
            assert password not in text and password.encode().hex() not in text
