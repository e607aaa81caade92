"""Get each participant's log likelihood at a fit's draws, which takes a job of its own."""

from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.specs.base import Request
from lotfit.specs.pointwise import MAX_VALUES, PointwiseSpec
from lotfit.specs.settings import Settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.computations import request_arrays
from lotfit.store.results.fits import StoredFit


class Pointwise(NamedTuple):
    """`values` has shape (chains, draws, participants), and is for every `step`th draw."""

    values: np.ndarray
    participants: tuple[str, ...]
    step: int


def log_likelihood_by_participant(session: Session, fit: StoredFit) -> Pointwise:
    """Queue the job and wait for it, unless it is done already."""
    participants = fit.observations().participants
    draws = fit.sampling.chains * fit.sampling.draws
    if not participants:
        raise InputError(
            "These data are counts or name no participants, so there is no log likelihood by participant."
        )
    spec = PointwiseSpec(fit=fit.detail.key, step=-(-draws * len(participants) // MAX_VALUES))
    request = Request(
        kind="likelihood",
        plan=lambda planner: planner.computation(spec, cost=10),
        settings=Settings(),
        name=None,
        default_name=f"{fit.name}/likelihood",
    )
    job = submit(session.database, request)
    if job.state != "done":
        log.info("The log likelihood by participant is queued as %r.", job.name)
    if spec.step > 1:
        log.info("To stay within %s values, only one draw in %d is kept.", f"{MAX_VALUES:,}", spec.step)
    wait_for(session, [job.name], timeout=None, progress=True)
    return Pointwise(request_arrays(session.database, job.id)["values"], participants, spec.step)
