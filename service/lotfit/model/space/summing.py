"""Sum a grammar's trees by their meaning: exactly if there is room, and else with a weighted sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from lotfit.model.grammar import Grammar
from lotfit.model.language.operations import SET
from lotfit.model.space.chart import Chart, Meanings, Sampling, TooLarge, fill_chart
from lotfit.model.space.hypotheses import Space, Terms
from lotfit.model.space.sizes import Subtrees
from lotfit.model.space.summed import Masses, SummedSpace
from lotfit.model.space.sums import Sums
from lotfit.model.space.thinning import Thinner, chances, systematic_sample

T = TypeVar("T")
# Takes a grammar, and the most ways that its chart may have.
MakeMeanings = Callable[[Grammar, int], Meanings]

MOST_EXACT_WAYS = 1_500_000
MOST_EXACT_EXTENSIONS = 100_000

# How much each of the weights that a sample serves counts, in the order of `_weights_served`.
_COUNTING = 1.0, 1.0, 0.08
_TRIES = 6
# The threshold that fills a chart falls about as this power of its room.
_THRESHOLD_POWER = 1.5


class Budget(NamedTuple):
    """Roughly the most ways that a chart may have, and the most extensions and ways that are kept of it."""

    chart: int
    extensions: int
    ways: int


@dataclass(frozen=True, eq=False)
class Summation:
    """The masses of the `chosen` extensions of a chart."""

    chart: Chart
    chosen: np.ndarray
    masses: Masses
    is_exact: bool
    # Given this, a later sample of the grammar need not feel its way to a threshold.
    coarseness: float | None = None

    @cached_property
    def terms(self) -> Terms:
        return self.masses.terms(self.chart.grammar, self.chart.words[self.chosen])

    def to_space(self, theta: np.ndarray) -> SummedSpace:
        """Show each extension as its best tree under θ. They are in order of falling initial prior."""
        grammar = self.chart.grammar
        sums, entry, boost = self.masses
        order = np.argsort(-boost * sums.values(grammar.initial_theta)[entry], kind="stable")
        trees = self.chart.best_trees(self.chosen[order], theta)
        masses = Masses(sums, entry[order], boost[order])
        shown = trees.nodes, trees.offsets, trees.words
        return SummedSpace(grammar, *shown, masses, self.is_exact, self.chart.has_every_size)


def sum_exactly(
    grammar: Grammar,
    make_meanings: MakeMeanings,
    most_ways: int = MOST_EXACT_WAYS,
    most_extensions: int = MOST_EXACT_EXTENSIONS,
) -> Summation | None:
    """Return None if the grammar has too many meanings."""
    try:
        chart = fill_chart(grammar, make_meanings(grammar, most_ways), most_ways)
    except TooLarge:
        return None
    return sum_chart(chart) if len(chart.roots) <= most_extensions else None


def sum_chart(chart: Chart) -> Summation:
    """Keep all of a chart in which nothing was sampled."""
    grammar = chart.grammar
    sums, entry = _in_theta(chart, chart.roots).commuted().renumbered(grammar.fitted_rules, chart.roots)
    return Summation(chart, np.arange(len(entry)), Masses(sums, entry, np.ones(len(entry))), True)


def sample_chart(
    certain: Space,
    theta: np.ndarray,
    make_meanings: MakeMeanings,
    most_ways: int,
    rng: np.random.Generator,
    coarseness: float | None = None,
) -> Chart:
    """The chart that is returned is the last for which meanings were made."""
    grammar = certain.grammar
    first_threshold = 300 / most_ways
    guides = list(map(grammar.probabilities, _weights_served(grammar, theta)))
    blend = np.average(guides, axis=0, weights=_COUNTING)

    def fill(threshold: float) -> tuple[Chart, float]:
        # If even a small sample finds no room, the certain trees are too many, and the last of them go.
        trees = Subtrees(certain.head(int(len(certain) * min(first_threshold / threshold, 1))))
        meanings = make_meanings(grammar, most_ways)
        chart = fill_chart(grammar, meanings, most_ways, Sampling(blend, threshold, trees, rng))
        return chart, max(chart.sampled_ways / most_ways, meanings.fullness)

    return _filling_the_room(
        fill, coarseness / most_ways**_THRESHOLD_POWER if coarseness else first_threshold
    )


def sum_by_sampling(
    certain: Space,
    theta: np.ndarray,
    make_meanings: MakeMeanings,
    reach: Callable[[np.ndarray, Sequence[np.ndarray], np.ndarray], np.ndarray],
    budget: Budget,
    rng: np.random.Generator,
    coarseness: float | None = None,
) -> Summation:
    """The sums are unbiased under any weights, and precise near θ. The `certain` trees are not sampled.

    `reach` takes extensions, several θ, and the masses under them, which have shape (θ, extensions). It says
    how much a unit of each mass matters to the posteriors that the space is for.
    """
    grammar = certain.grammar
    thetas = _weights_served(grammar, theta)
    guides = np.array(list(map(grammar.probabilities, thetas)))
    chart = sample_chart(certain, theta, make_meanings, budget.chart, rng, coarseness)
    masses = np.array([chart.sums.values(guide)[chart.roots] for guide in guides]).clip(min=1e-300)
    importance = masses * reach(chart.words, thetas, masses) * np.array(_COUNTING)[:, None]
    chance = chances(np.linalg.norm(importance, axis=0), budget.extensions)
    # In this order neighbours are alike, so one that is chosen stands well for those that are not.
    order = np.lexsort(
        (*chart.words.T, np.bitwise_count(chart.words).sum(axis=1), np.log(masses[1] / masses[0]).round())
    )
    chosen = order[systematic_sample(chance[order], rng)]
    roots = chart.roots[chosen]
    importance = importance[:, chosen] / chance[chosen]
    thinner = Thinner(_in_theta(chart, roots), list(guides), roots, importance)

    def thin(threshold: float) -> tuple[Sums, float]:
        sums = thinner.thin(threshold, rng)
        return sums, len(sums) / budget.ways

    thinned = _filling_the_room(thin, importance.sum() / budget.ways)
    sums, entry = thinned.renumbered(grammar.fitted_rules, roots)
    coarseness = chart.threshold * budget.chart**_THRESHOLD_POWER
    return Summation(chart, chosen, Masses(sums, entry, 1 / chance[chosen]), False, coarseness)


def _weights_served(grammar: Grammar, theta: np.ndarray) -> list[np.ndarray]:
    """Return θ, weights near it under which no rule is very rare, and the initial weights.

    Data say little about how often sets are joined, so a fit would follow any noise in those rules' sums.
    They are evened out further than the rest.
    """
    own = [grammar.nonterminals[grammar.rules[rule].nonterminal] for rule in grammar.fitted_rules]
    even = np.array([1 / len(symbol.rules) for symbol in own])
    share = np.where([symbol.kind == SET for symbol in own], 0.5, 0.15)
    return [theta, (1 - share) * theta + share * even, grammar.initial_theta]


def _in_theta(chart: Chart, roots: np.ndarray) -> Sums:
    """Return what these roots need, with the fixed rules multiplied out."""
    grammar = chart.grammar
    folded = chart.sums.needed_for(roots).with_constants(grammar.initial_probabilities, grammar.fitted_rules)
    return folded.needed_for(roots)


def _filling_the_room(make: Callable[[float], tuple[T, float]], threshold: float) -> T:
    """Adjust a threshold until what is made under it takes most of its room, a share that `make` returns."""
    tried: list[tuple[float, float]] = []
    too_low = 0.0
    while True:
        try:
            made, share = make(threshold)
        except TooLarge:
            too_low = threshold
            threshold = threshold * 2
            continue
        tried.append((np.log(threshold), np.log(max(share, 1e-6))))
        if 0.7 < share < 1.2 or too_low or len(tried) == _TRIES:
            return made
        del made
        # The share goes roughly as a power of the threshold.
        run, rise = np.subtract(tried[-1], tried[-2]) if tried[1:] else (1, -1)
        power = np.clip(-rise / run, 0.4, 1)
        threshold *= np.exp((tried[-1][1] - np.log(0.85)) / power)
