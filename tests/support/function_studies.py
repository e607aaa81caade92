"""Small studies of functions, each in lotfit's form and in the plain one."""

from functools import cache

import numpy as np

from lotfit.model.choices import UNLABELLED, Choices
from lotfit.model.grammar import applied_to
from lotfit.model.grammar.texts import grammar_from_files
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.sequences import Feature, Sequences
from lotfit.reading.primitives import load_primitives
from lotfit.universes import UNIVERSES
from lotfit.universes.functions.universe import Functions
from tests import plain_functions
from tests.support.models import all_hypotheses
from tests.support.studies import NOISE, Study, fitted


def grammar_with(primitive, text, universe):
    grammar = grammar_from_files("test", (("test", text),), UNIVERSES, load_primitives([primitive]))
    return applied_to(grammar, universe)


@cache
def space_and_world(choices, count, max_nodes):
    sequences = plain_functions.random_sequences(np.random.default_rng(choices), choices, count)
    rows = np.array(
        [
            (sequence, trial, position, 0, UNLABELLED if label is None else label, *pair)
            for sequence, trials in enumerate(sequences)
            for trial, shown in enumerate(trials, 1)
            for position, (pair, label) in enumerate(shown, 1)
        ]
    )
    features = [Feature(name, tuple("0123"), True) for name in "ab"]
    laid_out = Sequences.of(features, [f"s{number}" for number in range(count)], rows[:, :5], rows[:, 5:])
    universe = Functions.of_dataset(0, Choices(tuple(range(choices))), laid_out)
    text = plain_functions.GRAMMAR.format(max_nodes=max_nodes)
    space = all_hypotheses(grammar_with(plain_functions.half, text, universe))
    return space, plain_functions.World(sequences, choices, max_nodes)


class FunctionStudy(Study):
    """People skip some trials, and nobody answers the second trial of the first sequence."""

    def __init__(
        self, choices=4, decision="average", people=4, sequences=3, max_nodes=4, truth=None, **settings
    ):
        rng = np.random.default_rng(0)
        self.space, self.world = space_and_world(choices, sequences, max_nodes)
        names = self._set_model(decision, people, truth, settings, rng)
        self.fixed = {"decay": 0.0} | self.fixed
        trials = [(sequence, trial) for sequence in range(sequences) for trial in range(4)]
        self.stimuli = trials[:1] + trials[2:]
        scenes = tuple(self.model.universe.sequences.stimuli[trials.index(shown)] for shown in self.stimuli)
        rows = sorted(row for person in range(people) for row in self._simulate(person, rng))
        self.data = Observations(self.model.universe, scenes, names, *np.array(rows, np.int32).T)
        self.predictor = Predictor.in_space(self.model, scenes, self.space.terms)

    def _simulate(self, person, rng):
        world = self.world
        own = self._draw_person(person, rng)
        for at, (stimulus, posterior) in enumerate(world.posteriors(own, self.stimuli).items()):
            if (at + person) % 4 == 3:
                continue
            if self.decision == "sample":
                posterior = rng.multinomial(1, posterior)
            for target in range(1, len(world.sequences[stimulus[0]][stimulus[1]]) + 1):
                (chances,) = world.chances(own, posterior @ world.gives(stimulus, target))
                yield at, target, person, rng.choice(world.choices, p=chances), 1


SAMPLING = NOISE | fitted("decay", "prior_exponent")
EVERYTHING = SAMPLING | fitted("slope")

SUMMED_FUNCTIONS = {
    "functions": {},
    "functions, fixed": {"alpha": 0.6, "lapse": 0.3, "decay": 0.5, "slope": 2.5, "prior_exponent": 0.4},
    "functions, everything": EVERYTHING,
    "functions, two choices": {"choices": 2, **EVERYTHING},
    "functions, two choices, fixed guess": {"choices": 2, "guess": 0.3},
    # More trials, hypotheses and columns than the kernels take at once.
    "functions, large": {"choices": 13, "sequences": 9, "max_nodes": 6, **EVERYTHING},
    "functions, sample": {"decision": "sample"},
    "functions, sample, everything": {"decision": "sample", "max_nodes": 6, **SAMPLING},
    "functions, sample, two choices": {"decision": "sample", "choices": 2, **SAMPLING},
    "functions, classes": {"classes": 2, **EVERYTHING},
    "functions, classes that sample": {"classes": 2, "decision": "sample", **SAMPLING},
}
VARYING_FUNCTIONS = {
    **{f"functions, vary {name}": {**EVERYTHING, "vary": [name]} for name in ("Start", "lapse", "slope")},
    "functions, vary Start by age": {"vary": ["Start"], "covariates": ["age"], **NOISE},
    "functions, vary three base rates": {"vary": ["guess"], "choices": 3, "lapse": "fit"},
    "functions, vary guess of two": {"vary": ["guess"], "choices": 2, "decay": "fit"},
    "functions, vary alpha": {"vary": ["alpha"], "people": 2, **fitted("lapse", "prior_exponent")},
    "functions, vary decay": {"vary": ["decay"], "people": 2},
    "functions, vary in classes": {"vary": ["lapse"], "classes": 2, "guess": "fit"},
    "functions, vary and sample": {"vary": ["Start"], "people": 2, "decision": "sample", **NOISE},
}


@cache
def function_study_of(name):
    return FunctionStudy(**(SUMMED_FUNCTIONS | VARYING_FUNCTIONS)[name])
