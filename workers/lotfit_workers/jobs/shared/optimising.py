"""The first stages of a fit or a fold: find the mode, and if asked, refine the space around it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lotfit.model.space.hypotheses import Space, Terms
from lotfit.specs.fit import FitNotes, ModeSpec, Round
from lotfit.store.queue.finishing import Outcome, Stage
from lotfit_workers.inference.fitting import STARTS, generator
from lotfit_workers.inference.mode import Mode, find_mode, usual_starts
from lotfit_workers.inference.search import refinement
from lotfit_workers.jobs.shared import inputs
from lotfit_workers.jobs.shared.task import Task
from lotfit_workers.jobs.shared.tree_chains import SUMMING

# The share of a refined fit's progress bar that the rounds take.
REFINING_SHARE = 0.3
# The first rounds have only to find where the weights lie, so their samples are several times smaller.
_ROUGH_ROUNDS, _ROUGHER = 2, 5


class Optimum(NamedTuple):
    """The final mode, with its space's terms. `refined` makes that space if it is new."""

    mode: Mode
    terms: Terms
    notes: FitNotes = FitNotes()
    refined: Callable[[np.ndarray], Space] | None = None


Conclude = Callable[[Optimum], Outcome]


def start(task: Task, spec: ModeSpec, conclude: Conclude) -> Outcome:
    space_id = inputs.first_space_id(task, spec)
    components = inputs.components(task, spec)
    inputs.space(task, spec, space_id).check(components.model.named)
    likelihood = inputs.likelihood(task, spec, space_id)
    mode = find_mode(likelihood, components, generator(spec.seed, STARTS))
    if spec.refine:
        return _next_round(mode, [])
    optimum = Optimum(mode, inputs.terms(task, spec, space_id))
    return replace(conclude(optimum), space_id=space_id)


def refit(task: Task, spec: ModeSpec, conclude: Conclude) -> Outcome:
    """Sum the grammar with the latest MAP as its guide, and find the MAP in that space."""
    assert spec.refine, "only a computation that refines has this stage"
    notes, components = FitNotes.model_validate(task.claim.notes), inputs.components(task, spec)
    before, rounds, model = np.array(notes.map_values), notes.rounds or [], components.model
    search, guide = inputs.search(task, spec.space), model.central_learner(before)
    is_rough = len(rounds) < min(_ROUGH_ROUNDS, spec.refine.rounds - 1)
    summed = refinement.refine(
        inputs.space(task, spec, inputs.first_space_id(task, spec)),
        guide,
        search.stimuli,
        search.keep // _ROUGHER if is_rough else search.keep,
        np.random.default_rng([search.seed, SUMMING, len(rounds)]),
        notes.coarseness,
    )
    likelihood = inputs.likelihood_over(task, spec, summed.terms)
    rng = generator(spec.seed, STARTS)
    # The first sum differs much from what was searched, and later ones only by their noise.
    mode = find_mode(
        likelihood, components, rng, [before, *([] if rounds else usual_starts(components, rng))]
    )
    after = model.central_learner(mode.map_values)
    shift = refinement.shift(guide, after, list(model.evidence_values(guide)))
    rounds = [*rounds, Round(hypotheses=len(summed.chosen), shift=shift, coarseness=summed.coarseness)]
    settled = summed.is_exact or shift <= refinement.SETTLED and not is_rough
    if not settled and len(rounds) < spec.refine.rounds:
        return _next_round(mode, rounds)
    notes = FitNotes(rounds=rounds, settled=settled)
    return conclude(Optimum(mode, summed.terms, notes, summed.to_space))


def _next_round(mode: Mode, rounds: list[Round]) -> Outcome:
    done, after = (REFINING_SHARE * (1 - 0.5**count) for count in (len(rounds), len(rounds) + 1))
    return Outcome(
        notes=FitNotes(rounds=rounds, map_values=mode.map_values.tolist()),
        next_stage=Stage("refit", 1, None, (done, after)),
    )
