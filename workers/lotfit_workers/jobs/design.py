"""A design: choose the stimuli and measure their gain. For rival fits, then simulate studies of each."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np

from lotfit.model.predictor import Predictor
from lotfit.model.questions import Question, allowed_targets, trials_of
from lotfit.model.stimuli import Stimulus, distinct_in_order
from lotfit.specs.design import DesignSpec
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit.store.results.computations import load_arrays, load_task_results
from lotfit_workers.inference.attribution import Rival, attribution, study_sizes
from lotfit_workers.inference.choosing import SWEEPS, Choice, Exchange, Rules
from lotfit_workers.inference.information import CentralLearner, Contest, Scenario, gain
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.jobs.shared.finished import FinishedFit
from lotfit_workers.jobs.shared.task import Task

# The design is chosen for so many scenarios, and its gain is measured in others.
_CHOOSING_SCENARIOS, _MEASURING_SCENARIOS = 8, 40
_RANDOM_DESIGNS = 5
_STIMULI = ("chosen", "random")
# The first number of a random stream.
_CHOOSING, _MEASURING, _SIMULATING = range(3)


def start(task: Task, spec: DesignSpec) -> Outcome:
    fits, own_id = _fits(task, spec), task.claim.computation_id
    choice, rules = _choose(task, spec, fits)
    gains = list(_gains(spec, fits, choice, rules))
    design = sorted(
        _questions(spec, choice), key=lambda question: (len(question.examples.code), question.examples.code)
    )
    rows = [
        {"position": at, "examples": list(examples.code), "targets": sorted(targets)}
        for at, (examples, targets) in enumerate(design)
    ]

    def write(connection: Connection) -> None:
        copy_records(connection, "chosen_set", rows, computation_id=own_id)
        copy_records(connection, "design_gain", gains, computation_id=own_id)

    simulating = Stage("simulate", len(fits) * len(_STIMULI), "summarise", (0.4, 1.0)) if fits[1:] else None
    return Outcome(write=write, arrays={**choice._asdict(), "allowed": rules.allowed}, next_stage=simulating)


def _fits(task: Task, spec: DesignSpec) -> list[FinishedFit]:
    return [FinishedFit(task, source.fit) for source in spec.fits]


def _choose(task: Task, spec: DesignSpec, fits: Sequence[FinishedFit]) -> tuple[Choice, Rules]:
    stimuli, domain = [candidate.examples for candidate in spec.candidates], fits[0].model.universe.size
    coordinates = max(fit.model.population.size for fit in fits) + 1
    require_memory(
        4 * len(stimuli) * domain * coordinates * (_CHOOSING_SCENARIOS + len(fits) ** 2),
        f"Choosing among {len(stimuli):,} example sets, for {coordinates:,} estimates,",
        "Give fewer --candidates",
    )
    rng = np.random.default_rng([spec.seed, _CHOOSING])
    scenarios = list(_scenarios(spec, fits, stimuli, _CHOOSING_SCENARIOS, rng))
    allowed = np.array(
        [
            allowed_targets(candidate, domain, spec.include_targets, spec.omit_targets)
            for candidate in spec.candidates
        ]
    )
    is_possible = np.all([np.isfinite(scenario.slopes).all(axis=(1, 2)) for scenario in scenarios], axis=0)
    if is_possible.sum() < spec.sets or not is_possible[: spec.required].all():
        raise fits[0].model.evidence.unexplained(stimuli[is_possible.argmin()])
    rules = _rules(spec, allowed & is_possible[:, None])
    saved = task.resume() or {"sweeps": np.array(0), **rules.at_random(rng)._asdict()}
    choice = Choice(saved["sets"].copy(), saved["targets"].copy())
    exchange = Exchange(scenarios, rules, spec.responses / (spec.sets * spec.targets), choice)
    for done in range(int(saved["sweeps"]) + 1, SWEEPS + 1):
        exchange.sweep()
        task.report(done / (SWEEPS + 1), {"sweeps": np.array(done), **choice._asdict()}.copy)
    return choice, rules


def _rules(spec: DesignSpec, allowed: np.ndarray) -> Rules:
    always = np.isin(np.arange(allowed.shape[1]) + 1, spec.include_targets)
    return Rules(spec.sets, spec.targets, spec.required, allowed, always)


def _questions(spec: DesignSpec, choice: Choice) -> list[Question]:
    chosen = zip(choice.sets, (choice.targets + 1).tolist(), strict=True)
    return [Question(spec.candidates[at].examples, tuple(targets)) for at, targets in chosen]


def _scenarios(
    spec: DesignSpec,
    fits: Sequence[FinishedFit],
    stimuli: Sequence[Stimulus],
    count: int,
    rng: np.random.Generator,
) -> Iterator[Scenario]:
    """Yield about `count` plausible truths. Among rivals, each is true in turn against each other one."""
    learners = [
        CentralLearner(fit.model, fit.terms_in(given.spaces), stimuli)
        for fit, given in zip(fits, spec.fits, strict=True)
    ]
    pairs = list(permutations(range(len(fits)), 2))
    rounds = -(-count // max(len(pairs), 1))
    for vectors in zip(
        *(fit.model.population.centre(fit.plausible(rounds, rng)) for fit in fits), strict=True
    ):
        if not pairs:
            yield learners[0].measuring(vectors[0], spec.about)
        for truth, rival in pairs:
            yield learners[rival].losing_to(learners[truth].p_yes(vectors[truth]), vectors[rival])


def _gains(
    spec: DesignSpec, fits: Sequence[FinishedFit], choice: Choice, rules: Rules
) -> Iterator[dict[str, Any]]:
    rng, pilot = np.random.default_rng([spec.seed, _MEASURING]), fits[0].data
    designs = [
        _questions(spec, chosen)
        for chosen in (choice, *(rules.at_random(rng) for _ in range(_RANDOM_DESIGNS)))
    ]
    stimuli = distinct_in_order(
        [*pilot.stimuli, *(question.examples for design in designs for question in design)]
    )
    row = {stimulus: at for at, stimulus in enumerate(stimuli)}
    chosen, *at_random, piloted = answers = np.zeros((len(designs) + 1, len(stimuli), pilot.universe.targets))
    piloted[[row[stimulus] for stimulus in pilot.stimuli]] = pilot.counts[1]
    for cells, design in zip(answers, designs, strict=False):
        for examples, targets in design:
            cells[row[examples], np.array(targets) - 1] = spec.responses / (spec.sets * spec.targets)
    contests: dict[str, list[Contest]] = {"pilot": [], "random": []}
    for at, scenario in enumerate(_scenarios(spec, fits, stimuli, _MEASURING_SCENARIOS, rng)):
        np.nan_to_num(scenario.slopes, copy=False)
        contests["pilot"].append(Contest.of(scenario, chosen, piloted))
        contests["random"].append(Contest.of(scenario, chosen, at_random[at % _RANDOM_DESIGNS]))
    for at, (baseline, own) in enumerate(contests.items()):
        low, high = np.quantile([gain([drawn]) for drawn in own], [0.05, 0.95]).tolist()
        measured = {"responses": spec.responses, "gain": gain(own), "gain_low": low, "gain_high": high}
        yield {"position": at, "baseline": baseline, **measured}


def simulate(task: Task, spec: DesignSpec) -> Outcome:
    """A task simulates studies from one fit, with one kind of stimuli. A random design is new each time."""
    truth, kind = divmod(task.claim.position, len(_STIMULI))
    fits, arrays = _fits(task, spec), load_arrays(task.connection, task.claim.computation_id)
    terms = [fit.terms_in(given.spaces) for fit, given in zip(fits, spec.fits, strict=True)]
    chosen, rules = Choice(arrays["sets"], arrays["targets"]), _rules(spec, arrays["allowed"])
    shares = list(saved["shares"]) if (saved := task.resume()) else []
    while len(shares) < spec.replicates:
        rng = np.random.default_rng([spec.seed, _SIMULATING, task.claim.position, len(shares)])
        design = _questions(spec, chosen if _STIMULI[kind] == "chosen" else rules.at_random(rng))
        stimuli, trials = trials_of(design, spec.sets_each, spec.participants, rng)
        rivals = [
            Rival(Predictor.in_space(fit.model, stimuli, own), fit.map_values)
            for fit, own in zip(fits, terms, strict=True)
        ]
        shares.append(attribution(rivals, truth, fits[truth].plausible(1, rng)[0], trials, _sizes(spec), rng))
        task.report(len(shares) / spec.replicates, lambda: {"shares": np.array(shares)})
    return Outcome(result={"correct": np.mean(shares, axis=0)})


def _sizes(spec: DesignSpec) -> list[int]:
    return study_sizes(spec.targets, spec.responses)


def summarise(task: Task, spec: DesignSpec) -> Outcome:
    own_id = task.claim.computation_id
    results = load_task_results(task.connection, own_id, task.claim.stage_number - 1)
    records = [
        {"model": model, "responses": responses, "stimuli": stimuli, "correct": float(correct)}
        for (model, stimuli), result in zip(product(range(len(spec.fits)), _STIMULI), results, strict=True)
        for responses, correct in zip(_sizes(spec), result["correct"], strict=True)
    ]
    return Outcome(write=lambda to: copy_records(to, "attribution", records, computation_id=own_id))


SPEC = DesignSpec
STAGES = {"start": start, "simulate": simulate, "summarise": summarise}
