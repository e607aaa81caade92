"""A power analysis: each task finds the errors at one size, and the last draws curves through them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lotfit.model.predictor import Predictor
from lotfit.model.questions import in_universe, trials_of
from lotfit.specs.power import PowerSpec
from lotfit.specs.settings import MAX_PARTICIPANTS, MIN_PARTICIPANTS
from lotfit.store.copying import copy_records
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results.computations import load_task_results
from lotfit_workers.inference.crowds import crowd_size
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.power import Curves, computed_sizes
from lotfit_workers.inference.sizing import Errors, Study, errors_as_piloted, errors_redesigned
from lotfit_workers.jobs.shared import inputs, pilots
from lotfit_workers.jobs.shared.finished import FinishedFit
from lotfit_workers.jobs.shared.task import Task

_CURVE = np.geomspace(MIN_PARTICIPANTS, MAX_PARTICIPANTS, 40).round()


def start(task: Task, spec: PowerSpec) -> Outcome:
    sizes = computed_sizes(len(FinishedFit(task, spec.pilot.fit).data.participants))
    return Outcome(next_stage=Stage("size", len(sizes), "summarise", (0.0, 0.95)))


def size(task: Task, spec: PowerSpec) -> Outcome:
    fit = FinishedFit(task, spec.pilot.fit)
    pilot = pilots.as_study(fit)
    participants = computed_sizes(pilot.people)[task.claim.position]
    if not spec.design:
        return Outcome(result=errors_as_piloted(pilot, participants)._asdict())
    sittings, planned = inputs.remembered(
        "redesign", task.claim.key, lambda: (pilots.by_sitting(fit), _simulated_study(fit, spec))
    )
    return Outcome(result=errors_redesigned(pilot, sittings, planned, participants)._asdict())


def _simulated_study(fit: FinishedFit, spec: PowerSpec) -> Study:
    each_gives = spec.sets_each * np.mean([len(question.targets) for question in spec.design])
    people = crowd_size(float(each_gives))
    model, terms = fit.shown(spec.pilot)
    rng = np.random.default_rng(spec.seed)
    stimuli, trials = trials_of(
        model.universe, in_universe(model.universe, spec.design), spec.sets_each, people, rng
    )
    # The MAP of a small pilot may put a rule at all but zero, from where no study could move it.
    truth = fit.draws.mean(axis=(0, 1))
    data = Predictor.in_space(model, stimuli, terms).simulated_data(
        truth, trials, model.stand_ins(people, rng), rng
    )
    model.check_data(data)
    data = data.take(np.argsort(data.cell, kind="stable"))
    return Study(make_likelihood(model, terms, data), people, fit.components, fit.geometry)


def summarise(task: Task, spec: PowerSpec) -> Outcome:
    fit, own_id = FinishedFit(task, spec.pilot.fit), task.claim.computation_id
    errors = [
        Errors(**arrays) for arrays in load_task_results(task.connection, own_id, task.claim.stage_number - 1)
    ]
    layout, derived = fit.components, len(fit.model.population.derived)
    bounds = layout.is_normalised[layout.of_estimate], ~layout.is_effect
    curves = Curves(len(fit.data.participants), errors, *(np.r_[marks[:derived], marks] for marks in bounds))
    records = list(_records(fit, spec, curves))
    return Outcome(write=lambda to: copy_records(to, "planned_error", records, computation_id=own_id))


def _records(fit: FinishedFit, spec: PowerSpec, curves: Curves) -> Iterator[dict[str, Any]]:
    def with_interval(name: str, values: Any) -> dict[str, Any]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))

    sizes, numbers = np.union1d(_CURVE, spec.participants), fit.model.population.class_numbers(fit.map_values)
    errors, is_rough = curves.standard_errors(sizes), curves.is_rough(sizes)
    labels = fit.model.reported_labels
    for at, label in enumerate(labels):
        ranked, effect = label._replace(class_=numbers.get(label.class_)), spec.effects.get(at)
        power, needed = [[None] * 3] * len(sizes), list[int | None]([None] * 3)
        if effect:
            power, needed = curves.power(sizes, at, effect).T.tolist(), curves.needed(at, effect)
            is_rough[:, at] |= curves.widening(sizes, at, effect) > 1
        for row, participants in enumerate(map(int, sizes)):
            yield {
                "participants": participants,
                "position": labels.index(ranked),
                "nonterminal": label.nonterminal,
                "name": ranked.title,
                "asked": participants in spec.participants,
                "rough": bool(is_rough[row, at]),
                "effect": effect,
                **with_interval("se", errors[:, row, at].tolist()),
                **with_interval("power", power[row]),
                **with_interval("needed", needed),
            }


SPEC = PowerSpec
STAGES = {"start": start, "size": size, "summarise": summarise}
