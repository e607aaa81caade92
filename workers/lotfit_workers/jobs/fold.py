"""Fit all but one fold of the data as far as the MAP, and predict every cell."""

from functools import partial

from lotfit.model.predictor import Predictor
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
    stimuli, estimates = inputs.observations(task, spec.data).stimuli, optimum.mode.map_values
    p_yes = Predictor.in_space(inputs.model(task, spec), stimuli, optimum.terms).p_yes(estimates)
    return Outcome(arrays={"map_values": estimates, "p_yes": p_yes}, notes=optimum.notes)


SPEC = FoldSpec
STAGES = {"start": start, "search": optimising.search, "refit": refit}
