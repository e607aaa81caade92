"""Queue a cross-validation of fits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.trials import negatives, positives
from lotfit.queueing.session import Session
from lotfit.specs.base import Request
from lotfit.specs.comparison import ComparisonSettings, ComparisonSpec, Partition, plan_comparison
from lotfit.specs.details import RequestDetail
from lotfit.specs.fit import FitSpec
from lotfit.store.data.content import load_observations
from lotfit.store.queue.submitting import submit

MAX_COMPARED = 100


def queue_comparison(
    session: Session, fits: Sequence[RequestDetail], settings: ComparisonSettings, name: str | None
) -> RequestDetail:
    """The fits need not have finished, since every fold is fitted afresh."""
    if not 1 <= len(fits) <= MAX_COMPARED or len({fit.id for fit in fits}) < len(fits):
        raise InputError(f"A comparison takes 1 to {MAX_COMPARED} fits, each once.")
    specs = [FitSpec.model_validate(fit.spec) for fit in fits]
    for fit, spec in zip(fits, specs, strict=True):
        if spec.data != specs[0].data:
            raise InputError(
                f"{fits[0].name!r} and {fit.name!r} were fitted to different data, so their scores cannot be "
                "compared. Use one dataset with the same exclusions."
            )
    partition = Partition(by=settings.holdout, folds=settings.folds, seed=settings.seed)
    with session.database.connection() as connection:
        # This refuses more folds than the data can fill.
        partition.assign(load_observations(connection, specs[0].data))
    request = Request(
        kind="comparison",
        plan=lambda planner: plan_comparison(planner, specs, partition),
        settings=settings,
        name=name,
        default_name=f"{fits[0].dataset}/comparison",
        dataset_id=fits[0].dataset_id,
        compared_fits=[fit.id for fit in fits],
    )
    return submit(session.database, request)


def read_folds(session: Session, comparison: RequestDetail) -> pd.DataFrame:
    spec = ComparisonSpec.model_validate(comparison.spec)
    with session.database.connection() as connection:
        data = load_observations(connection, spec.data)
    fold, by_people = spec.partition.assign(data), spec.partition.by == "participants"
    first_rows = np.unique(data.participant if by_people else data.stimulus, return_index=True)[1]
    shown = {"examples": list(map(positives, data.stimuli)), "negatives": list(map(negatives, data.stimuli))}
    return pd.DataFrame({"participant": data.participants} if by_people else shown).assign(
        fold=fold[first_rows]
    )
