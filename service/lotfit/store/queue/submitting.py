"""Store a request with its computations, unless it repeats a stored request.

A request is a repeat if it has the same owner, name, dataset, grammar and settings. Changes in how lotfit
would compute it are ignored, so a script that is run again after an upgrade gets its stored results.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from lotfit.errors import InputError, NotFoundError
from lotfit.messages import log
from lotfit.specs.base import Digest, Key, Request, Spec
from lotfit.specs.details import RequestDetail
from lotfit.store import names, tables
from lotfit.store.copying import copy_records
from lotfit.store.data.content import store_content
from lotfit.store.database import Connection, Database
from lotfit.store.queue.claims import CHANNEL
from lotfit.store.queue.requests import request_detail
from lotfit.store.tuning import contended_transaction
from lotfit.version import ALGORITHM_VERSION, VERSION

_ENSURE = """
SELECT computation_id, computation_key, session_user::text
FROM lotfit_private.ensure_computation(%s, %s, %s, %s::float8, %s::text[])
"""

_INSERT = """
INSERT INTO lotfit_private.request
    (name, kind, lotfit_version, computation_id, dataset_id, parent_id, grammar, settings)
VALUES (%(name)s, %(kind)s, %(version)s, %(computation)s, %(dataset)s, %(parent)s, %(grammar)s, %(settings)s)
ON CONFLICT (name) DO NOTHING RETURNING id
"""

# Finds the stored requests that a new one repeats. A setting that a stored request lacks comes from a later
# release, and counts as its default. The preset is ignored: it only says where other settings came from.
_REPEATED = """
SELECT id, name, cancelled, computation_id, lotfit_version, algorithm_version
FROM lotfit_private.request_detail
WHERE (name = %(name)s OR starts_with(name, %(stem)s)
        AND substr(name, length(%(stem)s) + 1) ~ '^(-[0-9a-f]{6}|-[0-9a-f]{16})?$')
  AND owner = session_user AND kind = %(kind)s
  AND dataset_id IS NOT DISTINCT FROM %(dataset)s AND grammar IS NOT DISTINCT FROM %(grammar)s
  AND (%(defaults)s || settings) - 'preset' = (%(defaults)s || %(settings)s) - 'preset'
  AND spec - %(derived)s::text[] = %(spec)s - %(derived)s::text[]
ORDER BY id
"""


class _Planned(NamedTuple):
    id: int
    key: Key
    owner: str
    spec: Spec


class _StorePlanner:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.planned: dict[Key, _Planned] = {}

    def content(self, data: bytes) -> Digest:
        return store_content(self._connection, data)

    def computation(self, spec: Spec, cost: float, also_needs: Sequence[Key] = ()) -> Key:
        arguments = [spec.kind, ALGORITHM_VERSION, Jsonb(spec.stored()), cost, [*also_needs, *spec.needs()]]
        computation_id, key, owner = self._connection.execute(_ENSURE, arguments).fetchall()[0]
        self.planned[key] = _Planned(computation_id, key, owner, spec)
        return key


def submit(database: Database, request: Request) -> RequestDetail:
    """Return the new request's detail, or that of the stored one that it repeats."""
    if request.name is not None:
        names.check_name(request.name)
    with contended_transaction(database, idle_seconds=30) as connection:
        # One submission at a time: they are brief, and two that share computations could otherwise deadlock.
        connection.execute("SELECT pg_advisory_xact_lock(7301, 1)")
        try:
            if request.first:
                request = replace(request, parent_id=_find_or_add(connection, request.first))
            request_id = _find_or_add(connection, request)
        except psycopg.errors.ForeignKeyViolation:
            raise NotFoundError("Something that this request rests on has been deleted.") from None
        connection.execute(f"NOTIFY {CHANNEL}")
    return request_detail(database, request_id)


def _find_or_add(connection: Connection, request: Request) -> int:
    with connection.transaction():
        planner = _StorePlanner(connection)
        key = request.plan(planner)
        today = planner.planned[key]
        stored = _find_repeated(connection, request, today)
        if stored is None:
            return _add(connection, request, today)
        # A repeat keeps its stored computation, so roll back whatever was just planned.
        raise psycopg.Rollback
    if stored.cancelled:
        connection.execute("SELECT lotfit_private.retry_request(%s)", [stored.id])
    if stored.computation_id != today.id:
        log.warning(
            "This is the stored %s %r, from lotfit %s with algorithm version %d. Today's lotfit would "
            "compute it differently. To have that, ask for it under a new name.",
            *(request.kind, stored.name, stored.lotfit_version, stored.algorithm_version),
        )
    return stored.id


def _columns(request: Request) -> dict[str, Any]:
    settings = Jsonb(request.settings.stored())
    return {
        "kind": request.kind,
        "dataset": request.dataset_id,
        "grammar": request.grammar,
        "settings": settings,
    }


def _stem(request: Request) -> str:
    return request.default_name[:180].strip()


def _find_repeated(connection: Connection, request: Request, today: _Planned) -> Any:
    arguments = {
        **_columns(request),
        "name": request.name,
        "stem": None if request.name else _stem(request),
        "defaults": Jsonb(request.settings.defaults()),
        "spec": Jsonb(today.spec.stored()),
        "derived": list(today.spec.derived),
    }
    for stored in connection.execute(_REPEATED, arguments).fetchall():
        # Skip a cancelled request whose computation differs from the one just planned, unless it is asked for
        # by name. Cancelling and asking again is how users drop work that only an older worker could do.
        is_abandoned = stored.cancelled and stored.computation_id != today.id and not request.name
        if not is_abandoned:
            return stored
    return None


def _candidate_names(request: Request, today: _Planned) -> list[str]:
    """Return the names to try: the user's own, or else the default name and then that name with a hash."""
    if request.name:
        return [request.name]
    identity = json.dumps(
        [today.key, today.owner, request.dataset_id, request.settings.identity()], sort_keys=True
    )
    digest, stem = hashlib.sha256(identity.encode()).hexdigest(), _stem(request)
    return [stem, f"{stem}-{digest[:6]}", f"{stem}-{digest[:16]}"]


def _add(connection: Connection, request: Request, today: _Planned) -> int:
    values = {**_columns(request), "version": VERSION, "computation": today.id, "parent": request.parent_id}
    candidates = _candidate_names(request, today)
    for name in candidates:
        names.check_name(name)
        if made := connection.execute(_INSERT, {**values, "name": name}).fetchone():
            removals = [{"position": at, **removal} for at, removal in enumerate(request.exclusions)]
            copy_records(connection, tables.exclusion, removals, request_id=made.id)
            fits = [{"position": at, "fit_id": fit} for at, fit in enumerate(request.compared_fits)]
            copy_records(connection, tables.compared_fit, fits, request_id=made.id)
            return made.id
    raise InputError(f"The name {candidates[0]!r} is taken by another request. Choose another name.")
