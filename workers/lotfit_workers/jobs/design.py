"""A design: choose the stimuli and measure their gain. For rival fits, then simulate studies of each."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.choices import UNLABELLED
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.questions import Question, allowed_targets, in_universe, trials_of
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Stimulus
from lotfit.model.universe import Universe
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
_CHOOSING_SCENARIOS = 8
_MEASURING_SCENARIOS = 40
_RANDOM_DESIGNS = 5
_STIMULI = ("chosen", "random")
# The first number of a random stream.
_CHOOSING, _MEASURING, _SIMULATING = range(3)


class _Planning:
    """The fits, and in `shown` their models and terms for the candidates."""

    def __init__(self, task: Task, spec: DesignSpec) -> None:
        self.spec = spec
        self.fits = [FinishedFit(task, source.fit) for source in spec.fits]
        self.shown = [fit.shown(source) for fit, source in zip(self.fits, spec.fits, strict=True)]
        self.universe = self.shown[0][0].universe
        self.candidates = in_universe(self.universe, spec.candidates)
        self.answers_each = spec.participants * spec.sets_each / spec.sets

    def rules(self, allowed: np.ndarray) -> Rules:
        always = np.isin(np.arange(allowed.shape[1]) + 1, self.spec.include_targets)
        return Rules(self.spec.sets, self.spec.targets, self.spec.required, allowed, always)

    def questions(self, choice: Choice, rules: Rules) -> list[Question]:
        """A sequence may have fewer inputs to ask about than the longest."""
        return [
            Question(self.candidates[at].examples, tuple((targets[rules.allowed[at, targets]] + 1).tolist()))
            for at, targets in zip(*choice, strict=True)
        ]

    def responses(self, design: Sequence[Question]) -> int:
        return round(self.answers_each * sum(len(question.targets) for question in design))

    def scenarios(
        self,
        shown: Sequence[tuple[Model, Terms]],
        openings: Sequence[Stimulus],
        count: int,
        rng: np.random.Generator,
    ) -> Iterator[Scenario]:
        """Yield about `count` plausible truths. Among rivals, each is true in turn against each other one."""
        learners = [CentralLearner(model, terms, openings) for model, terms in shown]
        pairs = list(permutations(range(len(learners)), 2))
        rounds = -(-count // max(len(pairs), 1))
        plausible = [fit.model.population.centre(fit.plausible(rounds, rng)) for fit in self.fits]
        for vectors in zip(*plausible, strict=True):
            if not pairs:
                yield learners[0].measuring(vectors[0], self.spec.about)
            for truth, rival in pairs:
                yield learners[rival].losing_to(learners[truth].predict(vectors[truth]), vectors[rival])


def start(task: Task, spec: DesignSpec) -> Outcome:
    planning = _Planning(task, spec)
    choice, rules = _choose(task, planning)
    design = sorted(
        planning.questions(choice, rules),
        key=lambda question: (len(question.examples.code), question.examples.code),
    )
    records = {"design_gain": list(_gains(planning, choice, rules)), **_records(planning.universe, design)}

    def write(connection: Connection) -> None:
        for table, rows in records.items():
            copy_records(connection, table, rows, computation_id=task.claim.computation_id)

    simulating = (
        Stage("simulate", len(spec.fits) * len(_STIMULI), "summarise", (0.4, 1.0)) if spec.fits[1:] else None
    )
    sizes = np.array(study_sizes(spec.targets, planning.responses(design)))
    arrays = {**choice._asdict(), "allowed": rules.allowed, "sizes": sizes}
    return Outcome(write=write, arrays=arrays, next_stage=simulating)


def _records(universe: Universe, design: Sequence[Question]) -> dict[str, list[dict[str, Any]]]:
    if not (sequences := universe.sequences):
        sets = [
            {"position": at, "examples": list(examples.code), "targets": sorted(targets)}
            for at, (examples, targets) in enumerate(design)
        ]
        return {"chosen_set": sets}
    shown = sequences.shown
    described = sequences.described(sequences.kinds)
    inputs = []
    for opening, asked in design:
        span = sequences.span(sequence := shown.sequence[sequences.inputs_of([opening])[0, 0]])
        inputs += [
            {
                "sequence": sequences.names[sequence],
                "trial": int(shown.trial[at]),
                "place": int(shown.position[at]),
                "features": described[shown.kind[at]],
                "label": None if shown.label[at] == UNLABELLED else universe.choices.names[shown.label[at]],
                "asked": slot in asked,
            }
            for slot, at in enumerate(range(span.start, span.stop), 1)
        ]
    return {"chosen_input": inputs}


def _choose(task: Task, planning: _Planning) -> tuple[Choice, Rules]:
    spec = planning.spec
    universe = planning.universe
    openings = [candidate.examples for candidate in planning.candidates]
    slots = universe.slots(openings).target.shape[1]
    coordinates = max(fit.model.population.size for fit in planning.fits) + 1
    require_memory(
        4
        * len(openings)
        * slots
        * universe.choices.bits
        * coordinates
        * (_CHOOSING_SCENARIOS + len(spec.fits) ** 2),
        f"Choosing among {len(openings):,} {universe.evidence.unit}s, for {coordinates:,} estimates,",
        "Give fewer --candidates",
    )
    rng = np.random.default_rng([spec.seed, _CHOOSING])
    scenarios = list(planning.scenarios(planning.shown, openings, _CHOOSING_SCENARIOS, rng))
    allowed = np.array(
        [
            allowed_targets(candidate, slots, spec.include_targets, spec.omit_targets)
            for candidate in planning.candidates
        ]
    )
    is_possible = np.all([np.isfinite(scenario.slopes).all(axis=(1, 2, 3)) for scenario in scenarios], axis=0)
    if is_possible.sum() < spec.sets or not is_possible[: spec.required].all():
        raise universe.evidence.unexplained(openings[is_possible.argmin()])
    rules = planning.rules(allowed & is_possible[:, None])
    for scenario in scenarios:
        scenario.slopes[~rules.allowed] = 0
    saved = task.resume() or {"sweeps": np.array(0), **rules.at_random(rng)._asdict()}
    choice = Choice(saved["sets"].copy(), saved["targets"].copy())
    exchange = Exchange(scenarios, rules, planning.answers_each, choice)
    for done in range(int(saved["sweeps"]) + 1, SWEEPS + 1):
        exchange.sweep()
        task.report(done / (SWEEPS + 1), {"sweeps": np.array(done), **choice._asdict()}.copy)
    return choice, rules


def _piloted(data: Observations) -> tuple[Sequence[Stimulus], np.ndarray]:
    """Return the sets or sequences of a pilot, and the number of answers in each of their slots."""
    openings = data.universe.sequences.openings if data.universe.sequences else data.stimuli
    stimuli, stimulus, target = data.universe.slots(openings)
    row = {shown: at for at, shown in enumerate(stimuli)}
    answers = np.zeros((len(stimuli), 1 + data.universe.targets))
    np.add.at(
        answers, (np.array([row[shown] for shown in data.stimuli])[data.stimulus], data.target), data.total
    )
    return openings, answers[stimulus, target]


def _gains(planning: _Planning, choice: Choice, rules: Rules) -> Iterator[dict[str, Any]]:
    spec = planning.spec
    rng = np.random.default_rng([spec.seed, _MEASURING])
    choices = [choice, *(rules.at_random(rng) for _ in range(_RANDOM_DESIGNS))]
    used = np.unique([own.sets for own in choices])
    openings = [planning.candidates[at].examples for at in used]
    slots = planning.universe.slots(openings).target.shape[1]
    chosen, *at_random = (
        planning.answers_each * (own.cells(rules.allowed.shape) * rules.allowed)[used, :slots]
        for own in choices
    )
    of_pilot, piloted = _piloted(planning.fits[0].data)
    # The pilot's own sequences need the fits' own spaces. Equal seeds give both the same truths.
    seed = rng.integers(2**63)
    as_fitted = [(fit.model, fit.terms) for fit in planning.fits] if spec.fits[0].shown else planning.shown
    scenarios = (
        planning.scenarios(shown, stimuli, _MEASURING_SCENARIOS, np.random.default_rng(seed))
        for shown, stimuli in ((planning.shown, openings), (as_fitted, of_pilot))
    )
    contests: dict[str, list[Contest]] = {"pilot": [], "random": []}
    for at, (scenario, in_pilot) in enumerate(zip(*scenarios, strict=True)):
        np.nan_to_num(scenario.slopes, copy=False)
        np.nan_to_num(in_pilot.slopes, copy=False)
        contests["pilot"].append(Contest.of(scenario, chosen, in_pilot, piloted))
        contests["random"].append(Contest.of(scenario, chosen, scenario, at_random[at % _RANDOM_DESIGNS]))
    for at, (baseline, own) in enumerate(contests.items()):
        low, high = np.quantile([gain([drawn]) for drawn in own], [0.05, 0.95]).tolist()
        measured = {"responses": round(chosen.sum()), "gain": gain(own), "gain_low": low, "gain_high": high}
        yield {"position": at, "baseline": baseline, **measured}


def simulate(task: Task, spec: DesignSpec) -> Outcome:
    """A task simulates studies from one fit, with one kind of stimuli. A random design is new each time."""
    truth, kind = divmod(task.claim.position, len(_STIMULI))
    planning = _Planning(task, spec)
    arrays = load_arrays(task.connection, task.claim.computation_id)
    chosen = Choice(arrays["sets"], arrays["targets"])
    rules = planning.rules(arrays["allowed"])
    shares = list(saved["shares"]) if (saved := task.resume()) else []
    while len(shares) < spec.replicates:
        rng = np.random.default_rng([spec.seed, _SIMULATING, task.claim.position, len(shares)])
        design = planning.questions(chosen if _STIMULI[kind] == "chosen" else rules.at_random(rng), rules)
        stimuli, trials = trials_of(planning.universe, design, spec.sets_each, spec.participants, rng)
        rivals = [
            Rival(Predictor.in_space(model, stimuli, terms), fit.map_values)
            for fit, (model, terms) in zip(planning.fits, planning.shown, strict=True)
        ]
        estimates = planning.fits[truth].plausible(1, rng)[0]
        shares.append(attribution(rivals, truth, estimates, trials, arrays["sizes"].tolist(), rng))
        task.report(len(shares) / spec.replicates, lambda: {"shares": np.array(shares)})
    return Outcome(result={"correct": np.mean(shares, axis=0)})


def summarise(task: Task, spec: DesignSpec) -> Outcome:
    own_id = task.claim.computation_id
    results = load_task_results(task.connection, own_id, task.claim.stage_number - 1)
    sizes = load_arrays(task.connection, own_id)["sizes"].tolist()
    records = [
        {"model": model, "responses": responses, "stimuli": stimuli, "correct": float(correct)}
        for (model, stimuli), result in zip(product(range(len(spec.fits)), _STIMULI), results, strict=True)
        for responses, correct in zip(sizes, result["correct"], strict=True)
    ]
    return Outcome(write=lambda to: copy_records(to, "attribution", records, computation_id=own_id))


SPEC = DesignSpec
STAGES = {"start": start, "simulate": simulate, "summarise": summarise}
