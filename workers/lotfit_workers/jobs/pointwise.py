"""Work out each participant's log likelihood at each of a finished fit's draws."""

import numpy as np

from lotfit.specs.fit import FitSpec
from lotfit.specs.pointwise import PointwiseSpec
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.computations import find_computation, load_arrays, load_draws
from lotfit_workers.inference.density import focus_on_posterior
from lotfit_workers.inference.posterior import Geometry
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task


def start(task: Task, spec: PointwiseSpec) -> Outcome:
    stored = find_computation(task.connection, spec.fit)
    fit, arrays = FitSpec.model_validate(stored.spec), load_arrays(task.connection, stored.id)
    assert stored.space_id is not None, "the fit has finished"
    model, likelihood = inputs.model(task, fit), inputs.likelihood(task, fit, stored.space_id)
    focus_on_posterior(
        likelihood, inputs.components(task, fit), Geometry(*(arrays[name] for name in Geometry._fields))
    )
    shape = fit.sampling.chains, fit.sampling.draws, len(model.reported_labels)
    draws = load_draws(task.connection, stored.id, shape)[:, :: spec.step, len(model.population.derived) :]
    done = list(saved["values"]) if (saved := task.resume()) else []
    for chain in draws[len(done) :]:
        done.append(np.array([likelihood.by_participant(np.ascontiguousarray(each)) for each in chain]))
        task.report(len(done) / len(draws), lambda: {"values": np.array(done)})
    return Outcome(arrays={"values": np.array(done)})


SPEC = PointwiseSpec
STAGES = {"start": start}
