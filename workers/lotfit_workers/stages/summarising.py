"""The last stage of a fit: estimates, predictions, scores and warnings."""

import numpy as np

from lotfit.model.metrics import score_cells
from lotfit.query.draws import thinned
from lotfit.store import models, results
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection
from lotfit.store.finishing import Outcome
from lotfit_workers.fitting.clustering import cluster
from lotfit_workers.fitting.estimates import estimate_records, warnings_for
from lotfit_workers.fitting.likelihood import Likelihood
from lotfit_workers.fitting.parameters import Parameters
from lotfit_workers.stages import inputs
from lotfit_workers.task import Task

PREDICTION_DRAWS = 400
_PREDICTION_ELEMENTS = 50_000_000


def summarise(task: Task) -> Outcome:
    job_id, sampling = task.claim.job_id, task.spec["sampling"]
    parameters, data = inputs.parameters(task), inputs.observations(task)
    likelihood = inputs.likelihood(task, inputs.own_space_id(task))
    map_values, geometry = inputs.map_and_geometry(task)
    draws = results.load_draws(
        task.connection, job_id, (sampling["chains"], sampling["draws"], len(map_values))
    )
    clustering = cluster(likelihood, parameters, geometry, data)
    estimates = estimate_records(parameters, draws, map_values, clustering)
    yes, total = data.counts
    grids = {
        "yes": yes,
        "total": total,
        "p_initial": likelihood.predict(*parameters.split(parameters.initial_values)),
        "p_map": likelihood.predict(*parameters.split(map_values)),
        **_posterior_predictions(likelihood, parameters, draws, yes.shape),
    }
    predictions = [
        {"position": at, "examples": list(examples), **{name: grid[at] for name, grid in grids.items()}}
        for at, examples in enumerate(data.example_sets)
    ]
    asked = total > 0
    scores = [
        {"stage": stage, **score_cells(grids[f"p_{stage}"][asked], yes[asked], total[asked])}
        for stage in ("initial", "map")
    ]

    def write(connection: Connection) -> None:
        for table, records in [
            (models.estimate, estimates),
            (models.prediction, predictions),
            (models.score, scores),
        ]:
            copy_records(connection, table, records, job_id=job_id)

    divergences, coverage = results.load_diagnostics(task.connection, job_id)
    warnings = warnings_for(estimates, divergences, coverage, task.claim.notes)
    arrays = {"map_values": map_values, **geometry._asdict()}
    if clustering:
        arrays |= {**clustering._asdict(), "participants": np.array(data.participants)}
    return Outcome(write=write, arrays=arrays, notes={"warnings": warnings})


def _posterior_predictions(
    likelihood: Likelihood, parameters: Parameters, draws: np.ndarray, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    chosen = thinned(draws, int(np.clip(_PREDICTION_ELEMENTS // np.prod(shape), 40, PREDICTION_DRAWS)))
    # The mean is summed in full precision; the quantiles need far less.
    mean, each = np.zeros(shape), np.empty((len(chosen), *shape), np.float32)
    for values, row in zip(chosen, each, strict=True):
        row[:] = p_yes = likelihood.predict(*parameters.split(values))
        mean += p_yes / len(chosen)
    low, high = np.quantile(each, [0.05, 0.95], axis=0, overwrite_input=True)
    return {"p_mean": mean, "p_q05": low, "p_q95": high}
