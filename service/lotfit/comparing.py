"""Queue a cross-validation of fits."""

from collections.abc import Sequence
from typing import Any

from lotfit import planning
from lotfit.errors import InputError
from lotfit.model.folds import assign_folds
from lotfit.options import Folding
from lotfit.session import Session
from lotfit.store import requests, spaces
from lotfit.store.packing import unpack_observations
from lotfit.store.requests import Request, StoredJob
from lotfit.studies import Comparison

MAX_COMPARED = 100


def queue_comparison(session: Session, fits: Sequence[Any], folding: Folding, name: str | None) -> Comparison:
    """`fits` are request details. They need not have finished, since every fold is fitted afresh."""
    fit_names = [fit.name for fit in fits]
    if not 1 <= len(fits) <= MAX_COMPARED or len(set(fit_names)) < len(fits):
        raise InputError(f"A comparison takes 1 to {MAX_COMPARED} fits, each once.")
    for fit in fits:
        if fit.spec["data"] != fits[0].spec["data"]:
            raise InputError(
                f"{fits[0].name!r} and {fit.name!r} were fitted to different data, so their scores cannot be "
                "compared. Use one dataset with the same exclusions."
            )
    with session.database.connection() as connection:
        data = unpack_observations(spaces.load_content(connection, fits[0].spec["data"]))
    assign_folds(data, folding.holdout, folding.folds, folding.seed)
    job = planning.comparison_job(
        [fit.spec for fit in fits], [StoredJob(fit.spec["space"]) for fit in fits], folding
    )
    settings = {**folding.model_dump(), "fits": fit_names}
    default_name, ids = f"{fits[0].dataset}/comparison", [fit.id for fit in fits]
    request = Request("comparison", job, name, default_name, settings, fits[0].dataset_id, compared_fits=ids)
    return Comparison(session, requests.submit(session.database, request))
