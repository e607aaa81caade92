"""Small studies of each variant, each in lotfit's form and in the plain one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.population.covariates import Covariate
from lotfit.model.predictor import Predictor
from lotfit.model.stimuli import ExampleSet
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.search.tree_chain import TreeChain, make_prior
from lotfit_workers.kernels.numbers.program import Interpreter
from tests import plain_variants as plain
from tests.support.models import all_hypotheses, example_sets

DOMAIN = 8
STIMULI = ((2,), (4, 4), (3, 1), (2, 8, -3), (5, 6, 7), (1, -8, -2))
# The extension of `low` is a range too, so two rules of Start derive it.
_MATH = {"even": {2, 4, 6, 8}, "low": {1, 2, 3, 4}, "cubes": {1, 8}}
_FINITE = """
domain 8
fitted Start:
    math -> Math
    interval -> Interval
{kind} Math:
    even -> {{2, 4, 6, 8}}
    low -> 1..4
    cubes -> {{1, 8}}
fixed Interval:
    range(m, n) for m in 1..domain, n in m..domain
"""
_WIDE = """
domain 8
fitted Start:
    from_{m}_{n} -> range(m, m + n)   for m in 1..4, n in 2..4
"""
_RECURSIVE = """
domain 8
max_nodes 7
fitted Set:
    either -> union(Set, Set) [1]
    other -> complement(Set) [1]
    math -> Math [4]
fitted Math:
    even -> {2, 4, 6, 8}
    low -> 1..4
    cubes -> {1, 8}
"""


def _numbers(names):
    name = next(names)
    if name == "either":
        return _numbers(names) | _numbers(names)
    if name == "other":
        return set(range(1, DOMAIN + 1)) - _numbers(names)
    return _numbers(names) if name == "math" else _MATH[name]


@cache
def space_and_world(name):
    """Take finite, mixture, wide or searched. Of a searched space, the plain model knows only the trees."""
    if name == "searched":
        grammar = grammar_from_text(name, _RECURSIVE)
        prior = make_prior(grammar, grammar.initial_theta)
        seed = np.random.SeedSequence(0)
        values = {"alpha": 0.5, "size_exponent": 1.0}
        chain = TreeChain(Interpreter(grammar), prior, ExampleSet((2,)), values, seed, 60)
        chain.advance(20_000)
        space = chain.found.to_space(grammar)
        named = [[grammar.rules[rule].name for rule in tree] for tree in space.trees()]
        trees = [(tree, 1.0, _numbers(iter(tree))) for tree in named]
        return space, plain.World(DOMAIN, {"Set": ["either", "other", "math"], "Math": list(_MATH)}, trees)
    if name == "wide":
        ranges = {f"from_{m}_{n}": range(m, m + n + 1) for m in range(1, 5) for n in range(2, 5)}
        grammar = grammar_from_text(name, _WIDE)
        trees = [([rule], 1, numbers) for rule, numbers in ranges.items()]
        return all_hypotheses(grammar), plain.World(DOMAIN, {"Start": list(ranges)}, trees)
    is_fitted = name == "finite"
    trees = [
        (["math", rule], 1, numbers) if is_fitted else (["math"], 1 / 3, numbers)
        for rule, numbers in _MATH.items()
    ]
    trees += [(["interval"], 1 / 36, range(m, n + 1)) for m in range(1, 9) for n in range(m, 9)]
    nonterminals = {"Start": ["math", "interval"]} | ({"Math": list(_MATH)} if is_fitted else {})
    grammar = grammar_from_text(name, _FINITE.format(kind="fitted" if is_fitted else "fixed"))
    return all_hypotheses(grammar), plain.World(DOMAIN, nonterminals, trees)


def _covariates(attributes, names):
    """Return lotfit's covariates, and each person's coded values, worked out here."""
    ages = 5.0 + np.arange(len(names)) % 5 * 3
    schools = np.resize(["north", "east", "north", "west"], len(names))
    values = {"age": ages, "school": schools}
    coded = {}
    if "age" in attributes:
        coded["age"] = (ages - ages.mean()) / ages.std(ddof=1)
    if "school" in attributes:
        coded |= {f"school={level}": 1.0 * (schools == level) for level in ("east", "west")}
    own = [Covariate.of(key, dict(zip(names, values[key].tolist(), strict=True))) for key in attributes]
    return own, [{term: column[at] for term, column in coded.items()} for at in range(len(names))]


class Study:
    """A model, some `estimates` of it, and `data` that the plain model simulated from them.

    People skip some sets, and are asked some targets twice. `truth` replaces the random estimates.
    """

    def __init__(
        self, grammar="finite", decision="average", people=5, stimuli=STIMULI, asked=5, truth=None, **settings
    ):
        rng = np.random.default_rng(0)
        self.space, self.world = space_and_world(grammar)
        self.stimuli = stimuli
        names = self._set_model(decision, people, truth, settings, rng)
        rows = sorted(row for person in range(people) for row in self._simulate(person, stimuli, asked, rng))
        shown, target, person, yes = map(np.array, zip(*rows, strict=True))
        yes = yes.astype(float if decision == "ratings" else np.int32)
        columns = [column.astype(np.int32) for column in (shown, target, person)]
        self.data = Observations(
            self.model.universe, example_sets(stimuli), names, *columns, yes, np.ones_like(columns[0])
        )
        self.predictor = Predictor.in_space(self.model, self.data.stimuli, self.space.terms)

    def _set_model(self, decision, people, truth, settings, rng):
        """Return the names of the participants."""
        names = tuple(f"p{number}" for number in range(people))
        covariates, self.coded = _covariates(settings.pop("covariates", ()), names)
        structure = {key: settings.pop(key) for key in ("prior", "classes", "vary") if key in settings}
        self.model = Model(self.space.grammar, settings, decision, **structure, covariates=covariates)
        self.model.check()
        self.fixed = {name: value for name, value in settings.items() if value != "fit"}
        self.decision = decision
        self.layout = Components(self.model)
        self.keys = [(label.name, label.class_, label.term) for label in self.model.labels]
        self.estimates = self.random_estimates(rng) if truth is None else np.array(truth)
        return names

    def _draw_person(self, person, rng):
        kinds, chances = self.plain().kinds(self.coded[person])
        chosen = rng.choice(len(chances), 1, p=chances)
        return {name: values[chosen] for name, values in kinds.items()}

    def _simulate(self, person, stimuli, asked, rng):
        own = self._draw_person(person, rng)
        for at, stimulus in enumerate(stimuli):
            if (at + person) % 4 == 3:
                continue
            p_yes = self.world.q_and_p(own, [stimulus])[1][0, 0]
            if self.decision == "sample":
                held = rng.choice(self.world.members, p=self.world.posteriors(own, [stimulus])[stimulus][0])
                p_yes = plain.lapsed(own, held)[0]
            for target in rng.integers(DOMAIN, size=asked):
                if self.decision == "ratings":
                    yield at, target + 1, person, rng.normal(p_yes[target], own["rating_sd"][0])
                else:
                    yield at, target + 1, person, rng.random() < p_yes[target]

    def random_estimates(self, rng):
        ranges = {"alpha": (0.6, 0.9), "lapse": (0.1, 0.3), "guess": (0.2, 0.45), "rating_sd": (0.2, 0.3)}
        values = []
        for block in self.model.population.declared:
            first = block.labels[0]
            logs = 0.5 * rng.standard_normal(len(block.labels))
            if first.term and first.term != "sd":
                values.extend(logs - logs.mean() * (len(logs) > 1))
            elif len(logs) > 1:
                values.extend(softmax(logs + np.log(block.initial)))
            else:
                values.append(
                    rng.uniform(*((0.5, 0.9) if first.term else ranges.get(first.name, (0.4, 1.8))))
                )
        return np.array(values)

    def plain(self, estimates=None):
        values = dict(zip(self.keys, self.estimates if estimates is None else estimates, strict=True))
        return plain.Population(self.world, self.fixed, values, self.decision)

    def answers(self, rows):
        data = self.data
        return [
            (self.stimuli[data.stimulus[at]], data.target[at], data.yes[at]) for at in np.flatnonzero(rows)
        ]

    def by_participant(self, estimates=None, rows=True):
        """The plain log probability of each person's answers in these rows."""
        population = self.plain(estimates)
        return np.array(
            [
                population.log_probability(self.answers(rows & (self.data.participant == person)), coded)
                for person, coded in enumerate(self.coded)
            ]
        )

    def q_and_p(self):
        """The plain means over the participants, each with shape (stimuli, columns)."""
        people = self.coded if self.model.covariates else [{}]
        return np.mean([self.plain().q_and_p(self.stimuli, coded) for coded in people], axis=0)

    def likelihood(self, data=None):
        """The fast likelihood, focused on the estimates."""
        made = make_likelihood(self.model, self.space.terms, data or self.data)
        made.focus(self.estimates[None])
        return made

    def anonymous(self):
        return replace(self.data, participants=(), participant=np.full_like(self.data.participant, -1))


def fitted(*names):
    return dict.fromkeys(names, "fit")


NOISE = fitted("alpha", "lapse", "guess")
EXPONENTS = fitted("size_exponent", "prior_exponent")
EVERYTHING = NOISE | EXPONENTS | fitted("slope")
# More people and sets than the kernels take at once.
_LARGE = {"people": 35, "stimuli": tuple((a, b) for a in range(1, 8) for b in (1, 2, 5, 8, -8)), "asked": 1}

# Here the likelihood is a finite sum.
SUMMED = {
    "negatives": NOISE,
    **{f"{name} {value}": {name: value} for name in EXPONENTS for value in (0.0, 1.7, "fit")},
    **{f"slope {value}": {"slope": value} for value in (0.4, 12.0, "fit")},
    "weak sampling, alpha fitted": {"size_exponent": 0.0, "prior_exponent": 0.0, "alpha": "fit"},
    "everything": EVERYTHING,
    "everything, searched": {"grammar": "searched", **EVERYTHING},
    "everything, large": _LARGE | EVERYTHING,
    "ratings": {"decision": "ratings"},
    "ratings, everything": {"decision": "ratings", **EVERYTHING},
    "sample": {"decision": "sample"},
    "sample, flat": {"decision": "sample", "size_exponent": 0.0, "prior_exponent": 0.0, **NOISE},
    "sample, everything": {"decision": "sample", **NOISE, **EXPONENTS},
    "sample, searched": {"decision": "sample", "grammar": "searched", **NOISE, **EXPONENTS},
    "sample, large": {"decision": "sample", **_LARGE, **NOISE, "asked": 2},
    "classes": {"classes": 2},
    "classes, everything, searched": {"classes": 3, "grammar": "searched", **EVERYTHING},
    "classes of ratings": {"classes": 2, "decision": "ratings", **EVERYTHING},
    "classes that sample": {"classes": 2, "decision": "sample", **NOISE, **EXPONENTS},
}
# Here it is an integral over each person's own values.
VARYING = {
    **{f"vary {name}": {"vary": [name]} for name in ("Start", "Math", "alpha", "lapse", "guess", "slope")},
    "vary Start, everything": {"vary": ["Start"], **EVERYTHING},
    "vary Start, flat": {"vary": ["Start"], "size_exponent": 0.0, "prior_exponent": 0.0},
    "vary Set, searched": {"vary": ["Set"], "grammar": "searched", **NOISE},
    "vary Math, searched, exponents": {"vary": ["Math"], "grammar": "searched", **EXPONENTS},
    "vary Start and alpha, everything": {"vary": ["Start", "alpha"], **EVERYTHING},
    "vary Math by covariates": {"vary": ["Math"], "covariates": ["age", "school"], "prior_exponent": 0.6},
    "vary three by age": {"vary": ["Start", "guess", "lapse"], "covariates": ["age"]},
    "vary ratings": {"vary": ["Start", "slope"], "decision": "ratings", "covariates": ["school"], **NOISE},
    "vary ratings' noise": {"vary": ["alpha", "lapse"], "decision": "ratings", **EXPONENTS},
    "vary guess, large": {"vary": ["guess"], **_LARGE},
    "vary twelve rules": {"vary": ["Start"], "grammar": "wide", "asked": 2},
    "vary in classes": {"vary": ["Start"], "classes": 2, "covariates": ["age"], "lapse": "fit"},
    "vary and sample": {"vary": ["lapse"], "decision": "sample", "people": 2, **EXPONENTS},
    "vary size_exponent": {"vary": ["size_exponent"], "people": 2, "alpha": "fit"},
}


@cache
def study_of(name):
    return Study(**(SUMMED | VARYING)[name])


def each_study(names):
    return pytest.mark.parametrize("name", list(names))
