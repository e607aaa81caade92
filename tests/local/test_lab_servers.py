import psycopg
import pytest
import redis

from tests.support.servers import HOST, LabServers


@pytest.fixture(scope="module")
def servers():
    with LabServers() as running:
        yield running


def test_both_servers_want_their_passwords(servers):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(servers.url("postgres", servers.admin, "wrong"))
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(HOST, servers.redis_port, retry=None).ping()


@pytest.mark.parametrize("immediate", [False, True])
def test_postgres_comes_back_with_its_data(servers, immediate):
    url = servers.create_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    servers.stop_postgres(immediate)
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    servers.start_postgres()
    with psycopg.connect(url) as connection:
        assert connection.execute("TABLE kept").fetchall() == [(7,)]


def test_redis_comes_back_empty(servers):
    redis.Redis.from_url(servers.broker_url).set("key", "value")
    servers.stop_redis()
    servers.start_redis()
    assert redis.Redis.from_url(servers.broker_url).dbsize() == 0
