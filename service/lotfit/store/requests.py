"""Queue requests, and cancel, retry or delete them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from psycopg.errors import ForeignKeyViolation
from psycopg.types.json import Jsonb

from lotfit.errors import InputError, NotFoundError
from lotfit.store import models, names
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection, Database
from lotfit.store.tuning import contended_transaction
from lotfit.version import ALGORITHM_VERSION, VERSION

_DETAIL = """
SELECT id, name, kind, owner, created_at, finished_at, state, job_id, key, spec, notes, dataset_id, dataset,
    parent_id, grammar, settings, space_id, lotfit_version, algorithm_version
FROM lotfit_private.request_detail
"""

_INSERT = """
INSERT INTO lotfit_private.request
    (name, kind, lotfit_version, job_id, dataset_id, parent_id, grammar, settings)
VALUES (%(name)s, %(kind)s, %(version)s, %(job)s, %(dataset)s, %(parent)s, %(grammar)s, %(settings)s)
ON CONFLICT (name) DO NOTHING RETURNING id
"""

# The preset only says where the other settings came from.
_SAME = """
SELECT id, cancelled FROM lotfit_private.request_detail
WHERE name = %(name)s AND owner = session_user AND kind = %(kind)s AND job_id = %(job)s
  AND dataset_id IS NOT DISTINCT FROM %(dataset)s AND grammar IS NOT DISTINCT FROM %(grammar)s
  AND settings - 'preset' = %(settings)s - 'preset'
"""


@dataclass(frozen=True)
class StoredJob:
    key: str


@dataclass(frozen=True, eq=False)
class Computation:
    """What a job computes. In `spec`, bytes stand for their digest, and a job for its key."""

    kind: str
    spec: Mapping[str, Any]
    cost: float
    also_needs: Sequence[StoredJob] = ()


@dataclass(frozen=True)
class Request:
    kind: str
    computation: Computation
    name: str | None
    default_name: str
    settings: Mapping[str, Any]
    dataset_id: int | None = None
    grammar: str | None = None
    parent_id: int | None = None
    exclusions: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    compared_fits: Sequence[int] = ()
    parent: "Request | None" = None

    def following(self, parent: "Request", suffix: str) -> "Request":
        """Return this request with a parent that is to be queued with it: both, or neither."""
        return replace(self, parent=parent, default_name=f"{self.default_name}-{suffix}")


def submit(database: Database, request: Request) -> Any:
    """Return the request's detail, which is an earlier one's if this repeats it."""
    if request.name is not None:
        names.check_name(request.name)
    with contended_transaction(database, idle_seconds=30) as connection:
        # One submission at a time: they are brief, and two that share jobs could otherwise deadlock.
        connection.execute("SELECT pg_advisory_xact_lock(7301, 1)")
        jobs = _Jobs(connection)
        try:
            if parent := request.parent:
                parent_id = _name_request(connection, parent, jobs.ensure(parent.computation))
                request = replace(request, parent_id=parent_id)
            request_id = _name_request(connection, request, jobs.ensure(request.computation))
        except ForeignKeyViolation:
            raise NotFoundError("Something that this request rests on has been deleted.") from None
        connection.execute("NOTIFY lotfit_work")
    return request_detail(database, request_id)


class _Jobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._digests: dict[bytes, str] = {}
        self._jobs: dict[Computation, Any] = {}

    def ensure(self, computation: Computation) -> Any:
        if computation not in self._jobs:
            needs: list[str] = []
            self._resolve(computation.also_needs, needs)
            spec = self._resolve(computation.spec, needs)
            query = """
                SELECT job_id, job_key, session_user::text AS caller
                FROM lotfit_private.ensure_job(%s, %s, %s, %s::float8, %s::text[])
            """
            arguments = [computation.kind, ALGORITHM_VERSION, Jsonb(spec), computation.cost, needs]
            self._jobs[computation] = self._connection.execute(query, arguments).fetchone()
        return self._jobs[computation]

    def _resolve(self, value: Any, needs: list[str]) -> Any:
        if isinstance(value, Computation | StoredJob):
            needs.append(value.key if isinstance(value, StoredJob) else self.ensure(value).job_key)
            return needs[-1]
        if isinstance(value, bytes):
            return self._digests.get(value) or self._store(value)
        if isinstance(value, Mapping):
            return {key: self._resolve(each, needs) for key, each in value.items()}
        return [self._resolve(each, needs) for each in value] if isinstance(value, list | tuple) else value

    def _store(self, content: bytes) -> str:
        digest = self._digests[content] = hashlib.sha256(content).hexdigest()
        known = self._connection.execute(
            "SELECT FROM lotfit_private.content_detail WHERE digest = %s", [digest]
        )
        if not known.rowcount:
            self._connection.execute("INSERT INTO lotfit_private.content VALUES (%s, %b)", [digest, content])
        return digest


def _name_request(connection: Connection, request: Request, job: Any) -> int:
    settings = {key: value for key, value in request.settings.items() if key != "preset"}
    identity = json.dumps([job.job_key, job.caller, request.dataset_id, settings], sort_keys=True)
    digest, stem = hashlib.sha256(identity.encode()).hexdigest(), request.default_name[:180].strip()
    values = {
        **{"kind": request.kind, "version": VERSION, "job": job.job_id, "settings": Jsonb(request.settings)},
        **{"dataset": request.dataset_id, "parent": request.parent_id, "grammar": request.grammar},
    }
    candidates = [request.name] if request.name else [stem, f"{stem}-{digest[:6]}", f"{stem}-{digest[:16]}"]
    for name in candidates:
        names.check_name(name)
        if same := connection.execute(_SAME, {**values, "name": name}).fetchone():
            if same.cancelled:
                connection.execute("SELECT lotfit_private.retry_request(%s)", [same.id])
            return same.id
    for name in candidates:
        if made := connection.execute(_INSERT, {**values, "name": name}).fetchone():
            removals = [{"position": at, **removal} for at, removal in enumerate(request.exclusions)]
            copy_records(connection, models.exclusion, removals, request_id=made.id)
            fits = [{"position": at, "fit_id": fit} for at, fit in enumerate(request.compared_fits)]
            copy_records(connection, models.compared_fit, fits, request_id=made.id)
            return made.id
    raise InputError(f"The name {candidates[0]!r} is taken by another request. Choose another name.")


def find_request(database: Database, name: str, kind: str | None = None) -> Any:
    found = names.is_valid(name) and database.row(_DETAIL + "WHERE name = %s", [name])
    if found and kind not in (None, found.kind):
        raise NotFoundError(f"{name!r} is a {found.kind}, not a {kind}.")
    if found:
        return found
    known = database.rows("SELECT name, kind FROM lotfit_private.request_detail")
    raise names.not_found(
        kind or "job", name, [row.name for row in known if kind in (None, row.kind)], "lotfit jobs"
    )


def request_detail(database: Database, request_id: int) -> Any:
    if found := database.row(_DETAIL + "WHERE id = %s", [request_id]):
        return found
    raise NotFoundError("That job has been deleted.")


def cancel(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.cancel_request(%s)", [request_id])


def retry(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.retry_request(%s)", [request_id])


def delete(database: Database, request_id: int) -> None:
    database.rows("SELECT lotfit_private.delete_request(%s)", [request_id])
