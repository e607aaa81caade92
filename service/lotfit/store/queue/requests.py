"""Find requests, and cancel, retry or delete them."""

from collections.abc import Sequence
from typing import Any

from lotfit.errors import NotFoundError
from lotfit.messages import not_found
from lotfit.specs.details import RequestDetail, RequestStatus
from lotfit.store import names
from lotfit.store.database import Database

_DETAIL = f"SELECT {', '.join(RequestDetail._fields)} FROM lotfit_private.request_detail "

_STATUS = f"""
SELECT {", ".join(RequestStatus._fields)} FROM public.jobs
WHERE name = ANY (%(names)s) ORDER BY array_position(%(names)s, name)
"""


def find_request(database: Database, name: str, kind: str | None = None) -> RequestDetail:
    found = names.is_valid(name) and database.row(_DETAIL + "WHERE name = %s", [name])
    if found and kind not in (None, found.kind):
        raise NotFoundError(f"{name!r} is a {found.kind}, not a {kind}.")
    if found:
        return RequestDetail(*found)
    known = database.rows("SELECT name, kind FROM lotfit_private.request_detail")
    raise not_found(
        kind or "job", name, [row.name for row in known if kind in (None, row.kind)], "lotfit jobs"
    )


def request_detail(database: Database, request_id: int) -> RequestDetail:
    if found := database.row(_DETAIL + "WHERE id = %s", [request_id]):
        return RequestDetail(*found)
    raise NotFoundError("That job has been deleted.")


def request_record(database: Database, request_id: int) -> dict[str, Any]:
    """Say who asked for a request, when, with which versions and with which settings."""
    query = """
        SELECT owner, created_at, finished_at, lotfit_version, algorithm_version, settings
        FROM lotfit_private.request_detail WHERE id = %s
    """
    return database.row(query, [request_id])._asdict()


def statuses(database: Database, request_names: Sequence[str]) -> list[RequestStatus]:
    """Return the requests' statuses, in the order of the names. A deleted request is left out."""
    return [RequestStatus(*row) for row in database.rows(_STATUS, {"names": list(request_names)})]


def queued_versions(database: Database) -> set[int]:
    """Return the algorithm versions that queued requests need."""
    query = "SELECT DISTINCT algorithm_version FROM public.jobs WHERE state = 'queued'"
    return {version for (version,) in database.rows(query)}


def cancel(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.cancel_request(%s)", [request_id])


def retry(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.retry_request(%s)", [request_id])


def delete(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.delete_request(%s)", [request_id])
