"""Fit all but one fold of the data as far as the MAP, and predict every cell."""

from functools import partial

from lotfit.model.predictor import Predictor
from lotfit.query.held_out import held_out_log_scores
from lotfit.specs.comparison import FoldSpec
from lotfit.store.queue.finishing import Outcome
from lotfit_workers.jobs.shared import inputs, optimising
from lotfit_workers.jobs.shared.optimising import Optimum
from lotfit_workers.jobs.shared.task import Task


def start(task: Task, spec: FoldSpec) -> Outcome:
    return optimising.start(task, spec, partial(_predict, task, spec))


def refit(task: Task, spec: FoldSpec) -> Outcome:
    return optimising.refit(task, spec, partial(_predict, task, spec))


def _predict(task: Task, spec: FoldSpec, optimum: Optimum) -> Outcome:
    model, data, estimates = (
        inputs.model(task, spec),
        inputs.observations(task, spec.data),
        optimum.mode.map_values,
    )
    people = Predictor.in_space(model, data.stimuli, optimum.terms).people(estimates)
    arrays = {"map_values": estimates, "p_yes": people.q_and_p()[1].reshape(len(data.stimuli), -1)}
    if not model.is_binomial:
        arrays["log_scores"] = held_out_log_scores(
            people, data, spec.holdout.assign(data) == spec.holdout.fold
        )
    return Outcome(arrays=arrays, notes=optimum.notes)


SPEC = FoldSpec
STAGES = {"start": start, "refit": refit}
