"""Read what computations have produced. All but `load_draws` and `request_arrays` need a worker's role."""

from collections.abc import Iterator

import numpy as np

from lotfit.errors import NotFoundError
from lotfit.specs.base import Key
from lotfit.specs.details import ComputationDetail
from lotfit.store.database import Connection, Database
from lotfit.store.packing import Arrays, float_array, unpack

# A fit that failed to converge is not among what its extension needs, since that would fail the extension.
_SHORTER = """
SELECT shorter.id, shorter.space_id, shorter.spec, shorter.notes, shorter.state, shorter.stage_number
FROM computation AS longer JOIN computation AS shorter USING (kind, algorithm_version, data_digest)
WHERE longer.id = %s AND shorter.spec - 'sampling' = longer.spec - 'sampling'
  AND (shorter.notes -> 'sampling') - 'draws' - 'max_draws'
    = (longer.spec -> 'sampling') - 'draws' - 'max_draws'
  AND shorter.notes #> '{sampling,draws}' < longer.spec #> '{sampling,draws}'
  AND (shorter.state = 'failed' AND shorter.stage = 'summarise' OR shorter.state = 'done' AND EXISTS (
    SELECT FROM computation_need WHERE computation_id = longer.id AND needed_id = shorter.id))
ORDER BY shorter.notes #> '{sampling,draws}' DESC LIMIT 1
"""


def load_draws(
    connection: Connection, computation_id: int, shape: tuple[int, int, int], column: str = "value"
) -> np.ndarray:
    """Return the draws of a fit's first `shape[2]` estimates, with `shape` (chains, draws, estimates).

    `column` is "value" for the estimates themselves, or "weight" for the rules' weights λ.
    """
    query = f"""
        SELECT chain, position, array_send({column}) AS sent FROM lotfit_private.draw_detail
        WHERE computation_id = %s AND position < %s
    """
    draws = np.full((shape[2], *shape[:2]), np.nan)
    for row in connection.cursor().stream(query, [computation_id, shape[2]], binary=True):
        draws[row.position, row.chain] = float_array(row.sent)
    return np.moveaxis(draws, 0, -1)


def request_arrays(database: Database, request_id: int) -> Arrays:
    """Return the arrays that a finished request's computation left."""
    if found := database.row("SELECT arrays FROM lotfit_private.request_detail WHERE id = %s", [request_id]):
        return unpack(found.arrays)
    raise NotFoundError("That job has been deleted.")


def find_computation(connection: Connection, key: Key) -> ComputationDetail:
    query = "SELECT id, space_id, spec, notes FROM computation WHERE key = %s"
    return ComputationDetail(*connection.execute(query, [key]).fetchall()[0])


def load_arrays(connection: Connection, computation_id: int) -> Arrays:
    query = "SELECT arrays FROM computation WHERE id = %s"
    return unpack(connection.execute(query, [computation_id], binary=True).fetchall()[0].arrays)


def load_task_results(connection: Connection, computation_id: int, stage_number: int) -> Iterator[Arrays]:
    """Yield the result of each task of a stage that has one, reading one at a time."""
    where = "FROM task WHERE computation_id = %s AND stage_number = %s"
    stage = [computation_id, stage_number]
    finished = connection.execute(f"SELECT position {where} AND result IS NOT NULL ORDER BY 1", stage)
    query = f"SELECT result {where} AND position = %s"
    for (position,) in finished.fetchall():
        yield unpack(connection.execute(query, [*stage, position], binary=True).fetchall()[0].result)


def find_shorter_fit(connection: Connection, computation_id: int) -> ComputationDetail | None:
    """Return the finished fit that this one extends with more draws, if there is one."""
    found = connection.execute(_SHORTER, [computation_id]).fetchone()
    return ComputationDetail(*found[:4]) if found and found.state == "done" else None


def load_shorter_chains(connection: Connection, computation_id: int) -> list[Arrays]:
    """Return the states of the chains that this fit continues, if there are any."""
    found = connection.execute(_SHORTER, [computation_id]).fetchone()
    if found and found.state == "failed":
        return list(load_task_results(connection, found.id, found.stage_number - 1))
    return load_chain_states(connection, found.id) if found else []


def load_chain_states(connection: Connection, computation_id: int) -> list[Arrays]:
    query = "SELECT state FROM chain WHERE computation_id = %s ORDER BY chain"
    return [unpack(row.state) for row in connection.execute(query, [computation_id], binary=True)]
