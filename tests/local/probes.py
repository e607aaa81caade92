"""Looking at a stack from outside."""

import psutil
import psycopg
import redis

from lotfit.local.polling import wait_until
from lotfit.local.processes import is_alive


def eventually(condition):
    return wait_until(condition, 60)


def query(stack, statement):
    with psycopg.connect(stack.database_url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def broker(stack):
    return redis.Redis(unix_socket_path=stack.broker_url.removeprefix("redis+socket://"))


def answers(stack):
    try:
        with broker(stack) as client:
            return client.ping() and query(stack, "SELECT true")
    except (psycopg.OperationalError, redis.ConnectionError):
        return False


def pid(stack, role):
    status = stack.status()
    return (status["workers"][0] if role == "worker" else status[role])["pid"]


def process(stack, role):
    found = pid(stack, role)
    assert found, f"the {role} is down"  # psutil would take None for this very process.
    return psutil.Process(found)


def family(stack, role):
    leader = process(stack, role)
    return [leader, *leader.children(recursive=True)]


def all_ended(processes):
    return not any(map(is_alive, processes))


def kill(stack, role):
    """SIGKILL the role's main process alone, and return it with those it orphans."""
    processes = family(stack, role)
    processes[0].kill()
    assert eventually(lambda: all_ended(processes[:1]))
    return processes
