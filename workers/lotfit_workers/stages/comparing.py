"""Score the folds of several fits against one another."""

import numpy as np

from lotfit.model.folds import assign_folds, units
from lotfit.query.held_out import score_models
from lotfit.store import models, results
from lotfit.store.copying import copy_records
from lotfit.store.finishing import Outcome
from lotfit_workers.stages import inputs
from lotfit_workers.task import Task


def compare(task: Task) -> Outcome:
    data, holdout = inputs.all_observations(task), task.spec["plan"]
    fold = assign_folds(data, holdout["by"], holdout["folds"], holdout["seed"])
    p_yes = np.empty((len(task.spec["models"]), len(fold)))
    for predicted, keys in zip(p_yes, task.spec["models"], strict=True):
        for number, key in enumerate(keys):
            grid = results.load_job_arrays(task.connection, results.find_job(task.connection, key).id)[
                "p_yes"
            ]
            predicted[fold == number] = grid.ravel()[data.cell[fold == number]]
    records = score_models(data, p_yes, fold, units(data, holdout["by"])[1])
    return Outcome(
        write=lambda to: copy_records(to, models.held_out_score, records, job_id=task.claim.job_id)
    )
