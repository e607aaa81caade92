"""A model, put together from its five parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import not_found
from lotfit.model.beliefs import Learner
from lotfit.model.evidence.base import Evidence
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import FITTED, Choices, Parameter, Simplex, Values
from lotfit.model.population.base import Population
from lotfit.model.population.pooled import Pooled
from lotfit.model.responding.average import Average
from lotfit.model.responding.base import Responding
from lotfit.model.space import space_method
from lotfit.model.space.base import SpaceMethod
from lotfit.model.universe.base import Universe

# An estimate's nonterminal and rule, or None and the name of a parameter.
Label = tuple[str | None, str]


@dataclass(frozen=True, eq=False)
class Model:
    """The grammar settles the universe, the space and the evidence. A parameter not `chosen` has its default.

    A vector of *estimates* holds all that is fitted, in the order of `labels`.
    """

    grammar: Grammar
    chosen: Choices = field(default_factory=dict)
    responding: Responding = Average()
    population: Population = Pooled()

    @property
    def universe(self) -> Universe:
        return self.grammar.universe

    @property
    def evidence(self) -> Evidence:
        return self.universe.evidence

    @cached_property
    def space(self) -> SpaceMethod:
        return space_method(self.grammar)

    @property
    def needs_participants(self) -> bool:
        return self.responding.needs_participants or self.population.needs_participants

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every named parameter of a learner, fitted or fixed."""
        return *self.evidence.parameters, *self.responding.parameters

    @cached_property
    def choices(self) -> dict[str, float | str]:
        return {each.name: each.read(self.chosen.get(each.name, each.default)) for each in self.parameters}

    @cached_property
    def fitted_names(self) -> list[str]:
        return [name for name, choice in self.choices.items() if choice == FITTED]

    @cached_property
    def declared(self) -> Sequence[Simplex | Parameter]:
        """All that is fitted, with its priors."""
        grammar, simplexes = self.grammar, []
        for symbol in grammar.fitted_nonterminals:
            assert symbol.shape is not None, "it is fitted"
            rules = [grammar.rules[index] for index in symbol.rules]
            initial = tuple(grammar.initial_probabilities[symbol.rules].tolist())
            names, meanings = tuple(rule.name for rule in rules), tuple(map(self.space.meaning, rules))
            simplexes.append(Simplex(symbol.name, names, initial, symbol.shape, meanings))
        fitted = [each for each in self.parameters if each.name in self.fitted_names]
        return self.population.declare([*simplexes, *fitted])

    @cached_property
    def _initial(self) -> dict[Label, float]:
        initial: dict[Label, float] = {}
        for each in self.declared:
            if isinstance(each, Simplex):
                initial |= zip([(each.name, entry) for entry in each.entries], each.initial, strict=True)
            else:
                initial[None, each.name] = each.default
        return initial

    @property
    def labels(self) -> list[Label]:
        return list(self._initial)

    @property
    def initial_estimates(self) -> np.ndarray:
        return np.array(list(self._initial.values()))

    def learner(self, vector: np.ndarray) -> Learner:
        """Read one learner's vector, which holds θ and then the fitted parameters."""
        rules = len(self.grammar.fitted_rules)
        values: dict = self.choices.copy()
        if self.fitted_names:
            values.update(zip(self.fitted_names, vector[rules:].tolist(), strict=True))
        return Learner(vector[:rules], values)

    def central_learner(self, estimates: np.ndarray) -> Learner:
        return self.learner(self.population.centre(estimates))

    def evidence_values(self, learner: Learner) -> Values:
        """Return those of a learner's values on which the posterior over hypotheses depends."""
        return {each.name: learner.values[each.name] for each in self.evidence.parameters}

    def fixing(self, values: Values) -> Self:
        return replace(self, chosen={**self.chosen, **values})

    def estimates_from(self, other: "Model", estimates: np.ndarray) -> np.ndarray:
        """Carry estimates over from a model of the same grammar that fits other parameters than this."""
        known: dict[Label, float | str] = {(None, name): choice for name, choice in other.choices.items()}
        known |= zip(other.labels, estimates.tolist(), strict=True)
        return np.array([known[label] for label in self.labels], dtype=float)

    def estimates_with(self, weights: Mapping[str, float]) -> np.ndarray:
        """Return the initial estimates, with these weights in place of those in the grammar's file."""
        grammar = self.grammar
        theta = np.array([grammar.rules[index].weight for index in grammar.fitted_rules])
        for key, weight in weights.items():
            position = _find_rule(grammar, key)
            if not isinstance(weight, Real) or not 1e-100 <= float(weight) <= 1e100:
                raise InputError(f"The weight of {key} is {weight!r}, but should be a positive number.")
            theta[position] = weight
        for span in grammar.fitted_slices:
            theta[span] /= theta[span].sum()
        weighted = self._initial | dict(zip(grammar.fitted_labels, theta.tolist(), strict=True))
        return np.array([weighted[label] for label in self.labels])


def _find_rule(grammar: Grammar, key: str) -> int:
    """Return a fitted rule's position in θ, given its name or Nonterminal.name."""
    labels = grammar.fitted_labels
    matches = [at for at, (nonterminal, rule) in enumerate(labels) if key in (rule, f"{nonterminal}.{rule}")]
    if not matches:
        raise not_found(
            "fitted rule", key, [rule for _, rule in labels], f"lotfit grammar check {grammar.name}"
        )
    if len(matches) > 1:
        raise InputError(f"Several rules are named {key!r}. Write it as {labels[matches[0]][0]}.{key}.")
    return matches[0]
