"""Whether a stack's servers accept connections."""

import socket
from collections.abc import Callable

from lotfit.errors import StoreError
from lotfit.local.layout import DATABASE, Layout, Role
from lotfit.local.logs import failure
from lotfit.local.polling import wait_until
from lotfit.local.processes import recorded
from lotfit.local.records import Plan, State
from lotfit.store.admin import creating

_PATIENCE_SECONDS = 180  # Recovery after a crash may replay gigabytes.
_CRASHES_BEFORE_GIVING_UP = 3
_ESSENTIAL: tuple[Role, ...] = ("supervisor", "postgres", "redis")


def is_ready(layout: Layout, worker_processes: int | None) -> bool:
    state, plan = State.read(layout.state), Plan.read(layout.plan)
    if state is None or plan is None or state.request != plan.request:
        return False
    return (
        worker_processes in (None, plan.worker_processes)
        and all(recorded(layout, role) for role in _ESSENTIAL)
        and _redis_answers(layout)
        and creating.answers(layout.database_url, DATABASE)
    )


def wait_until_ready(layout: Layout, plan: Plan) -> None:
    _wait_for(layout, "supervisor", "supervisor", lambda: _state(layout).request == plan.request)
    _wait_for(layout, "redis", "Redis", lambda: _redis_answers(layout))
    _wait_for(layout, "postgres", "PostgreSQL", lambda: creating.answers(layout.database_url, "postgres"))
    _ensure_database(layout)


def _state(layout: Layout) -> State:
    return State.read(layout.state) or State()


def _wait_for(layout: Layout, role: Role, title: str, answers: Callable[[], bool]) -> None:
    def answers_unless_hopeless() -> bool:
        if recorded(layout, "supervisor") is None:
            raise failure("The private store's supervisor ended", layout.log("supervisor"))
        if answers():
            return True
        if _state(layout).crashes.get(role, 0) >= _CRASHES_BEFORE_GIVING_UP:
            raise failure(f"The private {title} could not start", layout.log(role))
        return False

    if not wait_until(answers_unless_hopeless, _PATIENCE_SECONDS):
        raise failure(f"The private {title} did not answer in {_PATIENCE_SECONDS} s", layout.log(role))


def _redis_answers(layout: Layout) -> bool:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(str(layout.redis_socket))
            connection.sendall(b"PING\r\n")
            return connection.recv(16).startswith(b"+PONG")
    except OSError:
        return False


def _ensure_database(layout: Layout) -> None:
    try:
        creating.ensure_database(layout.database_url, DATABASE)
    except StoreError as error:
        log = layout.log("postgres")
        raise StoreError(f"The private database could not be made: {error}. The log is {log}.") from None
