"""Store a request with its computations, unless it repeats a stored request.

A request is a repeat if it has the same owner, name, dataset, settings and computation. If today's lotfit
computes a stored request differently, that one is renamed, and the new one takes its name.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from lotfit.errors import InputError, NotFoundError
from lotfit.query.wording import job_noun
from lotfit.specs.base import Digest, Key, Request, Spec
from lotfit.specs.details import RequestDetail
from lotfit.store import names
from lotfit.store.copying import copy_records
from lotfit.store.data.content import store_content
from lotfit.store.database import Connection, Database
from lotfit.store.queue import outdated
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

# The owner's requests with this name or default name, that have this computation or may be outdated.
_NAMESAKES = """
SELECT * FROM (
    SELECT stored.id, stored.name, state, stored.computation_id, algorithm_version, stored.settings, spec,
        dataset, stored.dataset_id, stored.parent_id,
        (SELECT name FROM lotfit_private.request WHERE id = stored.parent_id) AS parent,
        algorithm_version < %(algorithm)s OR EXISTS (
            SELECT FROM lotfit_private.carried_over WHERE computation_id = stored.computation_id OFFSET 0
        ) AS is_earlier
    FROM lotfit_private.request_detail AS stored
    WHERE (name = %(name)s OR starts_with(name, %(stem)s)
            AND substr(name, length(%(stem)s) + 1) ~ '^(-[0-9a-f]{6}|-[0-9a-f]{16})?$')
      AND owner = session_user AND kind = %(kind)s AND grammar IS NOT DISTINCT FROM %(grammar)s
) AS namesake
WHERE computation_id = %(computation)s OR is_earlier OR concat(settings, dataset, parent) ~ '@v[0-9]'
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
            request_id = _find_or_add(connection, request)
        except psycopg.errors.ForeignKeyViolation:
            raise NotFoundError("Something that this request rests on has been deleted.") from None
        connection.execute(f"NOTIFY {CHANNEL}")
    return request_detail(database, request_id)


def _find_or_add(connection: Connection, request: Request) -> int:
    planner = _StorePlanner(connection)
    today = planner.planned[request.plan(planner)]
    namesakes = _namesakes(connection, request, today)
    settings = outdated.settings_of(request.settings.stored(), request)
    for stored in namesakes:
        is_same = (stored.computation_id, stored.dataset_id) == (today.id, request.dataset_id)
        if is_same and outdated.settings_of(stored.settings, request) == settings:
            if stored.state == "cancelled":
                connection.execute("SELECT lotfit_private.retry_request(%s)", [stored.id])
            return stored.id
    query = "SELECT name FROM lotfit_private.dataset WHERE id = %s"
    dataset = next((row.name for row in connection.execute(query, [request.dataset_id])), None)
    for stored in namesakes:
        if outdated.is_replaced_by(connection, stored, request, today.spec, dataset):
            outdated.make_way(connection, stored, job_noun(request.kind))
            return _add(connection, replace(request, name=stored.name), today)
    return _add(connection, request, today)


def _stem(request: Request) -> str:
    return request.default_name[:180].strip()


def _namesakes(connection: Connection, request: Request, today: _Planned) -> list[Any]:
    arguments = {
        "kind": request.kind,
        "grammar": request.grammar,
        "name": request.name,
        "stem": None if request.name else _stem(request),
        "computation": today.id,
        "algorithm": ALGORITHM_VERSION,
    }
    return connection.execute(_NAMESAKES, arguments).fetchall()


def _candidate_names(request: Request, today: _Planned) -> list[str]:
    """Return the names to try: the user's own, or else the default name and then that name with a hash."""
    if request.name:
        return [request.name]
    identity = json.dumps(
        [today.key, today.owner, request.dataset_id, request.settings.stored()], sort_keys=True
    )
    digest, stem = hashlib.sha256(identity.encode()).hexdigest(), _stem(request)
    return [stem, f"{stem}-{digest[:6]}", f"{stem}-{digest[:16]}"]


def _add(connection: Connection, request: Request, today: _Planned) -> int:
    values = {
        "kind": request.kind,
        "version": VERSION,
        "computation": today.id,
        "dataset": request.dataset_id,
        "parent": request.parent_id,
        "grammar": request.grammar,
        "settings": Jsonb(request.settings.stored()),
    }
    candidates = _candidate_names(request, today)
    for name in candidates:
        names.check_name(name)
        if made := connection.execute(_INSERT, {**values, "name": name}).fetchone():
            removals = [{"position": at, **removal} for at, removal in enumerate(request.exclusions)]
            copy_records(connection, "exclusion", removals, request_id=made.id)
            fits = [{"position": at, "fit_id": fit} for at, fit in enumerate(request.compared_fits)]
            copy_records(connection, "compared_fit", fits, request_id=made.id)
            return made.id
    raise InputError(f"The name {candidates[0]!r} is taken by another request. Choose another name.")
