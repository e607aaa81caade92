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
from lotfit.model.guessing import Exemplars, Guessing
from lotfit.model.observations import Observations
from lotfit.model.parameters import (
    DEFAULTS,
    EXEMPLAR,
    FITTED,
    Block,
    Choices,
    Dirichlet,
    Label,
    Parameter,
    Values,
)
from lotfit.model.population.base import Population
from lotfit.model.population.classes import Classes
from lotfit.model.population.covariates import Covariate
from lotfit.model.population.pooled import Pooled
from lotfit.model.population.varying import Varying
from lotfit.model.responding.average import Average
from lotfit.model.responding.base import Responding
from lotfit.model.sequences import Sequences
from lotfit.model.space import space_method
from lotfit.model.space.base import SpaceMethod
from lotfit.model.trials import Stimulus
from lotfit.model.universe.base import Universe
from lotfit.text import natural_key


@dataclass(frozen=True, eq=False)
class Model:
    """The grammar settles the universe, the space and the evidence. A parameter not `chosen` has its default.

    `prior` replaces the shape of every fitted nonterminal's prior. `classes`, `vary` and `covariates` settle
    the population. A vector of *estimates* holds all that is fitted, in the order of `labels`.
    """

    grammar: Grammar
    chosen: Choices = field(default_factory=dict)
    responding: Responding = Average()
    prior: float | None = None
    classes: int = 1
    vary: Sequence[str] = ()
    covariates: Sequence[Covariate] = ()

    @property
    def universe(self) -> Universe:
        return self.grammar.universe

    @property
    def evidence(self) -> Evidence:
        return self.universe.evidence

    @cached_property
    def space(self) -> SpaceMethod:
        return space_method(self.grammar, self.vary)

    @cached_property
    def population(self) -> Population:
        own = [
            *self._nonterminals(),
            *(each.block for each in self.parameters if each.name in self.fitted_names),
        ]
        if self.vary:
            return Varying(own, self.vary, self.covariates)
        return Classes(own, self.classes) if self.classes > 1 else Pooled(own)

    @property
    def needs_participants(self) -> bool:
        return self.responding.needs_participants or self.population.needs_participants

    @property
    def is_binomial(self) -> bool:
        """Whether the yes counts of the cells are all that matters, as in the paper's model."""
        return not (self.needs_participants or self.responding.gives_ratings)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every named parameter of a learner, fitted or fixed."""
        guessing = Exemplars.parameters(self._exemplars) if self._exemplars else ()
        return *self.evidence.parameters, *self.space.parameters, *self.responding.parameters, *guessing

    @property
    def has_exemplars(self) -> bool:
        return self.chosen.get("guess") == EXEMPLAR

    def guessing(self, stimuli: Sequence[Stimulus]) -> Guessing:
        return Exemplars(self._exemplars, stimuli) if self._exemplars else Guessing()

    @property
    def _exemplars(self) -> Sequences | None:
        objects = self.grammar.objects
        return objects.sequences if objects and self.has_exemplars else None

    @cached_property
    def choices(self) -> dict[str, float | str]:
        """What varies is fitted, and so are a parameter that is not a setting and the exemplars' guess."""
        return {
            each.name: FITTED
            if each.name in self.vary or each.name not in DEFAULTS or self.chosen.get(each.name) == EXEMPLAR
            else each.read(self.chosen.get(each.name, each.default))
            for each in self.parameters
        }

    @cached_property
    def fitted_names(self) -> list[str]:
        return [name for name, choice in self.choices.items() if choice == FITTED]

    @cached_property
    def _initial(self) -> dict[Label, float]:
        blocks = self.population.declared
        return {
            label: value for each in blocks for label, value in zip(each.labels, each.initial, strict=True)
        }

    @property
    def labels(self) -> list[Label]:
        return list(self._initial)

    @property
    def reported_labels(self) -> list[Label]:
        """The labels of `population.reported`."""
        return [*self.population.derived, *self.labels]

    @property
    def initial_estimates(self) -> np.ndarray:
        return np.array(list(self._initial.values()))

    def check(self) -> None:
        """Refuse settings that cannot work together."""
        if self.vary and self.classes > 1:
            raise InputError(
                "--classes and --vary are rival accounts of how people differ. Give one of them."
            )
        for name in [*self.chosen, *self.vary]:
            is_asked_for = name in self.vary or self.chosen[name] != DEFAULTS[name]
            if name in DEFAULTS and name not in self.choices and is_asked_for:
                cause = (
                    f"under --decision {self.responding.name}"
                    if name == "slope"
                    else f"for {self.universe.name}"
                )
                raise InputError(f"The model has no {name} {cause}.")
        if self.has_exemplars and not self._exemplars:
            raise InputError("--guess exemplar needs labelled objects, but the grammar is of numbers.")
        if self.choices["lapse"] == 1 and not self.has_exemplars:
            raise InputError(
                "lapse is 1, but should be below 1, or every answer is a guess. Only --guess exemplar "
                "allows that."
            )
        self.responding.check(self.choices)
        self.population.check(self.responding)

    def check_data(self, data: Observations) -> None:
        """Refuse data that this model cannot be fitted to."""
        self.check_scoring(data)
        self.population.check_data(data)

    def check_scoring(self, data: Observations) -> None:
        """Refuse data that this model cannot give a probability."""
        self.responding.check_data(data, self.choices)
        self.check_participants(data.participants)
        if self._exemplars:
            Exemplars.check(self._exemplars, data.stimuli)
        self.evidence.check(
            data.stimuli, self.universe.size, self.central_learner(self.initial_estimates).values
        )

    def check_participants(self, participants: Sequence[str]) -> None:
        if self.needs_participants and not participants:
            option = "--vary" if self.vary else "--classes" if self.classes > 1 else "--decision sample"
            raise InputError(
                f"{option} needs to know who gave each answer, but these data are counts or name no "
                "participants."
            )

    def learner(self, vector: np.ndarray) -> Learner:
        """Read one learner's vector, which holds θ and then the fitted parameters."""
        rules = len(self.grammar.fitted_rules)
        values: dict = self.choices.copy()
        if self.fitted_names:
            values.update(zip(self.fitted_names, vector[rules:].tolist(), strict=True))
        return Learner(vector[:rules], values)

    def central_learner(self, estimates: np.ndarray) -> Learner:
        return self.learner(self.population.centre(estimates))

    @property
    def as_one_learner(self) -> Self:
        """The model of people who are all the central learner, and whose answers are independent."""
        fitted = {
            name: FITTED for name in self.vary if name in DEFAULTS and self.chosen.get(name) != EXEMPLAR
        }
        responding = Average() if self.responding.needs_participants else self.responding
        return replace(self.fixing(fitted), responding=responding, classes=1, vary=(), covariates=())

    def stand_ins(self, count: int, rng: np.random.Generator) -> tuple[str, ...]:
        """Name so many simulated people after fitted ones, whose covariates they then have."""
        known = sorted(self.covariates[0].values, key=natural_key) if self.covariates else [""]
        return tuple(rng.choice(known, count).tolist())

    def evidence_values(self, learner: Learner) -> Values:
        """Return those of a learner's values on which the posterior over hypotheses depends."""
        return {each.name: learner.values[each.name] for each in self.evidence.parameters}

    def fixing(self, values: Choices) -> Self:
        return replace(self, chosen={**self.chosen, **values})

    def estimates_from(self, other: "Model", estimates: np.ndarray) -> np.ndarray:
        """Carry estimates over from a model of the same grammar.

        What the other has no match for takes the value of its central learner, or else the initial value.
        """
        centre = other.central_learner(estimates)
        known = {Label(None, name): value for name, value in centre.values.items()}
        known |= zip(other.population.own_labels, other.population.centre(estimates).tolist(), strict=True)
        exact = (
            dict(zip(other.labels, estimates.tolist(), strict=True)) if other.classes == self.classes else {}
        )
        return np.array(
            [exact.get(*each) for each in zip(self.labels, self._with_centre(known), strict=True)]
        )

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
        labels = [Label(*each) for each in grammar.fitted_labels]
        return np.array(self._with_centre(dict(zip(labels, theta.tolist(), strict=True))))

    def _with_centre(self, known: Mapping[Label, float]) -> list[float]:
        """Return the initial estimates, with these values for the learner of every class."""
        return [known.get(label._replace(class_=None), value) for label, value in self._initial.items()]

    def _nonterminals(self) -> list[Block]:
        grammar, blocks = self.grammar, []
        for symbol in grammar.fitted_nonterminals:
            assert symbol.shape is not None, "it is fitted"
            rules = [grammar.rules[index] for index in symbol.rules]
            initial = tuple(grammar.initial_probabilities[symbol.rules].tolist())
            labels, meanings = (
                tuple(Label(symbol.name, rule.name) for rule in rules),
                map(self.space.meaning, rules),
            )
            blocks.append(
                Block(symbol.name, labels, initial, Dirichlet(self.prior or symbol.shape), tuple(meanings))
            )
        return blocks


def _find_rule(grammar: Grammar, key: str) -> int:
    labels = [Label(*each) for each in grammar.fitted_labels]
    return find_label(labels, key, "fitted rule", f"lotfit grammar check {grammar.name}")


def find_label(labels: Sequence[Label], key: str, what: str, listing: str) -> int:
    """Return the position of a name or Nonterminal.name. The command `listing` would show them all."""
    matches = [at for at, label in enumerate(labels) if key in (label.name, label.parameter)]
    if not matches:
        raise not_found(what, key, [label.name for label in labels], listing)
    if len(matches) > 1:
        raise InputError(f"Several rules are named {key!r}. Write it as {labels[matches[0]].parameter}.")
    return matches[0]
