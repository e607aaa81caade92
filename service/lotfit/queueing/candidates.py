"""What a design is chosen among: the user's own candidates, or else the pilot's and some made up."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.model.example_sets import named_set
from lotfit.model.observations import Observations
from lotfit.model.questions import Question, allowed_targets, questions_of
from lotfit.model.space.candidates import draw_candidates
from lotfit.model.stimuli import ExampleSet, Stimulus
from lotfit.model.universe import Universe
from lotfit.queueing.predicting import WeightedModel
from lotfit.specs.design import DesignSettings
from lotfit.text import counted, listed

_USUAL_SIZES = (1, 2, 3, 4)
# How many candidates to make up. There are fewer where each takes a search, or has more than 100 targets.
_CANDIDATES, _SEARCHED_CANDIDATES, _LEAST_FOR_A_SET = 1500, 400, 3


def made_up_candidates(sources: Sequence[WeightedModel], settings: DesignSettings) -> list[ExampleSet]:
    """Return sets drawn from each fit's hypotheses in turn, and those of the first fit's own data."""
    count = _CANDIDATES if all(source.has_whole_space for source in sources) else _SEARCHED_CANDIDATES
    count = max(count * 100 // max(sources[0].model.universe.size, 100), _LEAST_FOR_A_SET * settings.sets)
    rng, sizes, drawn = np.random.default_rng(settings.seed), settings.set_sizes or _USUAL_SIZES, []
    for source in sources:
        theta = source.model.central_learner(source.estimates).theta
        drawn.append(draw_candidates(source.space_for(()).terms, theta, sizes, count, rng))
    in_turn = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*drawn))))
    assert sources[0].fit, "a design is made from fits"
    piloted = [shown for shown in sources[0].fit.stimuli() if len(shown.examples) in sizes]
    return [*list(in_turn)[:count], *piloted[:count]]


def piloted_sequences(data: Observations) -> list[Question]:
    """Return the sequences of a fit's data, with the inputs that anyone was asked about."""
    sequences = data.universe.sequences
    assert sequences, "example sets are made up"
    is_asked = np.zeros(len(sequences.scene), bool)
    is_asked[sequences.inputs_of(data.stimuli)[data.stimulus, data.target - 1]] = True
    return questions_of(sequences, is_asked)


def _stimuli_named(given: Sequence[Any], offered: Sequence[Question], universe: Universe) -> list[Stimulus]:
    if not universe.sequences:
        return list(given)
    openings = [question.examples for question in offered]
    known = dict(zip(universe.stimulus_columns(openings)["sequence"], openings, strict=True))
    for name in (name for name in given if name not in known):
        raise InputError(f"There is no candidate sequence {name!r}. They are {listed(known)}.")
    return [known[name] for name in given]


def usable_candidates(
    offered: Sequence[Question], settings: DesignSettings, source: WeightedModel
) -> tuple[list[Question], int]:
    """Return the candidates that meet the settings, and how many of them, at the front, are required."""
    universe = source.model.universe
    canonical = universe.evidence.canonical
    domain = universe.slots([question.examples for question in offered]).target.shape[1]
    # The learner ignores the order of examples, so a set has one place in a design.
    known = {canonical(question.examples): question for question in reversed(offered)}
    omitted = set(map(canonical, _stimuli_named(settings.omit_sets, offered, universe)))
    required = {}
    for examples in _stimuli_named(settings.include_sets, offered, universe):
        required[canonical(examples)] = Question(examples, known.get(canonical(examples), ((), ()))[1])

    least = settings.targets or 1

    def has_targets(question: Question) -> bool:
        allowed = allowed_targets(question, domain, settings.include_targets, settings.omit_targets)
        return int(allowed.sum()) >= least

    for both in set(settings.include_targets) & set(settings.omit_targets):
        raise InputError(f"The target {both} is both included and omitted.")
    for noun, included, most in (
        ("set", required, settings.sets),
        ("target", settings.include_targets, least),
    ):
        if len(included) > most:
            raise InputError(f"{counted(len(included), noun)} are included, but --{noun}s is {most}.")
    for key, question in required.items():
        if key in omitted or not has_targets(question):
            fault = "omitted too" if key in omitted else f"allows fewer than {least} targets"
            name = (
                universe.stimulus_columns([key]).iloc[0, 0]
                if universe.sequences
                else named_set(question.examples, universe.vocabulary)
            )
            raise InputError(f"The set {name} is included, but {fault}.")
    others = [
        question
        for key, question in reversed(known.items())
        if key not in omitted
        and key not in required
        and (not settings.set_sizes or len(key.examples) in settings.set_sizes)
        and has_targets(question)
    ]
    if len(pool := [*required.values(), *others]) < settings.sets:
        if universe.sequences:
            raise InputError(
                f"Only {counted(len(pool), 'candidate sequence')} can have {counted(least, 'input')} asked, "
                f"and --sets is {settings.sets}. Ask for fewer, or give more --candidates."
            )
        raise InputError(
            f"Only {counted(len(pool), 'candidate set')} of the right size can have "
            f"{counted(least, 'target')} besides the examples, and --sets is {settings.sets}. "
            "Ask for fewer sets or targets, or allow other --set-sizes."
        )
    return pool, len(required)
