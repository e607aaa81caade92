"""Work out each participant's log likelihood at each of a finished fit's draws.

Leave-one-out estimates reweight draws of the posterior itself, so the draws are taken before their widening.
"""

import numpy as np

from lotfit.specs.pointwise import PointwiseSpec
from lotfit.store.queue.finishing import Outcome
from lotfit_workers.inference.density import focus_on_posterior
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.finished import FinishedFit
from lotfit_workers.jobs.shared.task import Task


def start(task: Task, spec: PointwiseSpec) -> Outcome:
    fit = FinishedFit(task, spec.fit)
    likelihood, draws = fit.likelihood, fit.posterior(spec.step)
    focus_on_posterior(likelihood, fit.components, fit.geometry)
    done = list(saved["values"]) if (saved := task.resume()) else []
    for chain in draws[len(done) :]:
        done.append(np.array([likelihood.by_participant(np.ascontiguousarray(draw)) for draw in chain]))
        task.report(len(done) / len(draws), lambda: {"values": np.array(done)})
    place = {name: at for at, name in enumerate(fit.data.participants)}
    as_stored = [place[name] for name in inputs.observations(task, fit.spec.data).participants]
    return Outcome(arrays={"values": np.array(done)[..., as_stored]})


SPEC = PointwiseSpec
STAGES = {"start": start}
