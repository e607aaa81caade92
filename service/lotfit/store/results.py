"""Read what jobs have computed, in the forms that are too bulky for rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lotfit.store.database import Connection
from lotfit.store.packing import float_array, unpack

PREDICTION_COLUMNS = ("yes", "total", "p_initial", "p_map", "p_mean", "p_q05", "p_q95")


def load_draws(
    connection: Connection, job_id: int, shape: tuple[int, int, int], column: str = "value"
) -> np.ndarray:
    """Return the values, or the weights, of the first estimates, with shape (chains, draws, estimates)."""
    query = f"""
        SELECT chain, position, array_send({column}) AS sent FROM lotfit_private.draw_detail
        WHERE job_id = %s AND position < %s
    """
    draws = np.full((shape[2], *shape[:2]), np.nan)
    for row in connection.cursor().stream(query, [job_id, shape[2]], binary=True):
        draws[row.position, row.chain] = float_array(row.sent)
    return np.moveaxis(draws, 0, -1)


def load_predictions(
    connection: Connection, job_id: int
) -> tuple[list[tuple[int, ...]], dict[str, np.ndarray]]:
    """Return the example sets, and each column with shape (sets, domain)."""
    columns = ", ".join(f"array_send({name}) AS {name}" for name in PREDICTION_COLUMNS)
    query = f"""
        SELECT examples, {columns} FROM lotfit_private.prediction_detail WHERE job_id = %s ORDER BY position
    """
    rows = connection.execute(query, [job_id], binary=True).fetchall()
    grids = {name: np.array([float_array(getattr(row, name)) for row in rows]) for name in PREDICTION_COLUMNS}
    return [tuple(row.examples) for row in rows], grids


def load_request_arrays(connection: Connection, request_id: int) -> dict[str, np.ndarray]:
    query = "SELECT arrays FROM lotfit_private.request_detail WHERE id = %s"
    return unpack(connection.execute(query, [request_id], binary=True).fetchall()[0].arrays)


# The rest is for workers, who see the tables.


def find_job(connection: Connection, key: str) -> Any:
    query = "SELECT id, space_id, spec, notes FROM job WHERE key = %s"
    return connection.execute(query, [key]).fetchone()


def load_job_arrays(connection: Connection, job_id: int) -> dict[str, np.ndarray]:
    return unpack(
        connection.execute("SELECT arrays FROM job WHERE id = %s", [job_id], binary=True).fetchall()[0].arrays
    )


def load_task_results(
    connection: Connection, job_id: int, stage_number: int
) -> Iterator[dict[str, np.ndarray]]:
    where = "FROM task WHERE job_id = %s AND stage_number = %s"
    for (position,) in connection.execute(
        f"SELECT position {where} ORDER BY 1", [job_id, stage_number]
    ).fetchall():
        found = connection.execute(
            f"SELECT result {where} AND position = %s", [job_id, stage_number, position], binary=True
        )
        yield unpack(found.fetchall()[0].result)


def find_shorter_fit(connection: Connection, job_id: int) -> Any:
    """Return the finished job that this one repeats with more draws, if it rests on one."""
    query = """
        SELECT shorter.id, shorter.space_id, shorter.notes
        FROM job JOIN job_need ON job_id = job.id JOIN job AS shorter ON shorter.id = needed_id
        WHERE job.id = %s AND shorter.kind = 'fit' AND shorter.algorithm_version = job.algorithm_version
          AND shorter.spec #- '{sampling,draws}' = job.spec #- '{sampling,draws}'
          AND shorter.spec #> '{sampling,draws}' < job.spec #> '{sampling,draws}'
        ORDER BY shorter.spec #> '{sampling,draws}' DESC LIMIT 1
    """
    return connection.execute(query, [job_id]).fetchone()


def load_chain_state(connection: Connection, job_id: int, chain: int) -> dict[str, np.ndarray]:
    query = "SELECT state FROM chain WHERE job_id = %s AND chain = %s"
    return unpack(connection.execute(query, [job_id, chain], binary=True).fetchall()[0].state)


def load_diagnostics(connection: Connection, job_id: int) -> Any:
    """Return a fit's divergences, and its median coverage, which is None for an enumerated space."""
    query = """
        SELECT (SELECT coalesce(sum(divergences), 0) FROM chain WHERE job_id = %(job)s) AS divergences,
            percentile_cont(0.5) WITHIN GROUP (ORDER BY coverage) AS coverage
        FROM coverage WHERE job_id = %(job)s
    """
    return connection.execute(query, {"job": job_id}).fetchone()
