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
    NOISE,
    Block,
    Dirichlet,
    Label,
    Named,
    Parameter,
    Values,
)
from lotfit.model.population import population_of
from lotfit.model.population.base import Population
from lotfit.model.population.covariates import Covariate
from lotfit.model.responding import RESPONDING
from lotfit.model.responding.base import Responding
from lotfit.model.space import space_method
from lotfit.model.space.base import SpaceMethod
from lotfit.model.stimuli import Stimulus
from lotfit.model.universe import Universe
from lotfit.text import natural_key


@dataclass(frozen=True, eq=False)
class Model:
    """The grammar settles the universe, the space and the evidence. A parameter not `chosen` has its default.

    `decision` names the way of responding. `prior` replaces the shape of every fitted nonterminal's prior.
    `classes`, `vary` and `covariates` settle the population. A vector of *estimates* holds all that is
    fitted, in the order of `labels`.
    """

    grammar: Grammar
    chosen: Named = field(default_factory=dict)
    decision: str = "average"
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
    def responding(self) -> Responding:
        return RESPONDING[self.decision](self.universe.choices)

    @cached_property
    def population(self) -> Population:
        return population_of(
            [*self._nonterminals(), *self._fitted_blocks], self.classes, self.vary, self.covariates
        )

    @property
    def needs_participants(self) -> bool:
        return self.responding.needs_participants or self.population.needs_participants

    @property
    def is_binomial(self) -> bool:
        """Whether the counts of the cells are all that matters, as in the paper's model."""
        return not (self.needs_participants or self.responding.gives_ratings)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every named parameter of a learner, fitted or fixed."""
        guessing = Exemplars.parameters(self.universe) if self.has_exemplars else ()
        return *self.evidence.parameters, *self.space.parameters, *self.responding.parameters, *guessing

    @property
    def has_exemplars(self) -> bool:
        return self.chosen.get("guess") == EXEMPLAR

    def guessing(self, stimuli: Sequence[Stimulus]) -> Guessing:
        return Exemplars(self.universe, stimuli) if self.has_exemplars else Guessing()

    @cached_property
    def named(self) -> dict[str, float | str]:
        """What varies is fitted, and so are a parameter that is not a setting and the exemplars' guess."""
        named: dict[str, float | str] = {}
        for parameter in self.parameters:
            chosen = self.chosen.get(parameter.name, parameter.default)
            is_fitted = parameter.name in self.vary or parameter.name not in DEFAULTS or chosen == EXEMPLAR
            try:
                named[parameter.name] = FITTED if is_fitted else parameter.read(chosen)
            except ValueError as error:
                raise InputError(f"{parameter.name} is {chosen!r}, but {error}.") from None
        return named

    @cached_property
    def _fitted_blocks(self) -> list[Block]:
        return [parameter.block for parameter in self.parameters if self.named[parameter.name] == FITTED]

    @cached_property
    def fitted_names(self) -> list[str]:
        """The names of what follows θ in a learner's vector."""
        return [label.name for block in self._fitted_blocks for label in block.labels]

    def departures(self) -> list[str]:
        """Say in phrases how the model departs from the paper's, apart from its noise."""
        usual = DEFAULTS.keys() - {parameter.name for parameter in NOISE}
        phrases = [
            f"{name} {value}"
            for name, value in self.named.items()
            if name in usual and value != DEFAULTS[name]
        ]
        phrases += ["a guess follows the labels of similar objects"] * self.has_exemplars
        phrases += [f"a Dirichlet prior of shape {self.prior:g}"] if self.prior else []
        phrases.append(self.responding.departure.format(self.evidence.stimulus_noun))
        return [*filter(None, phrases), *self.population.departures()]

    def rehearse(self) -> None:
        """Make every call of the researcher's primitives that a worker will need, or find it recorded."""
        if self.grammar.calls:
            self._nonterminals()
            self.space.rehearse()

    @cached_property
    def _initial(self) -> dict[Label, float]:
        blocks = self.population.declared
        return {
            label: value for block in blocks for label, value in zip(block.labels, block.initial, strict=True)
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
        for name in [*self.chosen, *self.vary]:
            is_asked_for = name in self.vary or self.chosen[name] != DEFAULTS[name]
            if name in DEFAULTS and name not in self.named and is_asked_for:
                is_of_responding = any(
                    name == parameter.name for parameter in self.as_one_learner.responding.parameters
                )
                cause = (
                    f"under --decision {self.decision}" if is_of_responding else f"for {self.universe.name}"
                )
                raise InputError(f"The model has no {name} {cause}.")
        self.responding.check({**self.named, **self.chosen} if self.has_exemplars else self.named)

    def check_data(self, data: Observations) -> None:
        """Refuse data that this model cannot be fitted to."""
        self.check_scoring(data)
        self.population.check_data(data)

    def check_scoring(self, data: Observations) -> None:
        """Refuse data that this model cannot give a probability."""
        self.responding.check_data(data, self.named)
        self.check_participants(data.participants)
        if self.has_exemplars:
            Exemplars.check(self.universe, data.stimuli)
        self.evidence.check(
            data.stimuli, self.universe.inputs, self.central_learner(self.initial_estimates).values
        )

    def check_participants(self, participants: Sequence[str]) -> None:
        if self.needs_participants and not participants:
            option = self.population.option or f"--decision {self.decision}"
            raise InputError(
                f"{option} needs to know who gave each answer, but these data are counts or name no "
                "participants."
            )

    def learner(self, vector: np.ndarray) -> Learner:
        """Read one learner's vector, which holds θ and then the fitted parameters."""
        rules = len(self.grammar.fitted_rules)
        values: dict = self.named.copy()
        if self.fitted_names:
            # As NumPy's floats, so that a sampler's wild step gives an infinity and no exception.
            values.update(zip(self.fitted_names, vector[rules:], strict=True))
        return Learner(vector[:rules], values)

    def central_learner(self, estimates: np.ndarray) -> Learner:
        return self.learner(self.population.centre(estimates))

    @property
    def pooled(self) -> Self:
        """The model of people who are all alike. Its estimates are one learner's vector."""
        fitted = {
            name: FITTED for name in self.vary if name in DEFAULTS and self.chosen.get(name) != EXEMPLAR
        }
        return replace(self.fixing(fitted), classes=1, vary=(), covariates=())

    @property
    def as_one_learner(self) -> Self:
        """The pooled model, with answers that are independent."""
        return replace(self.pooled, decision="average") if self.responding.needs_participants else self.pooled

    def stand_ins(self, count: int, rng: np.random.Generator) -> tuple[str, ...]:
        """Name so many simulated people after fitted ones, whose covariates they then have."""
        known = sorted(self.covariates[0].values, key=natural_key) if self.covariates else [""]
        return tuple(rng.choice(known, count).tolist())

    def evidence_values(self, learner: Learner) -> Values:
        """Return those of a learner's values on which the posterior over hypotheses depends."""
        return {parameter.name: learner.values[parameter.name] for parameter in self.evidence.parameters}

    def fixing(self, values: Named) -> Self:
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
            [exact.get(*pair) for pair in zip(self.labels, self._with_centre(known), strict=True)]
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
        labels = [Label(*names) for names in grammar.fitted_labels]
        return np.array(self._with_centre(dict(zip(labels, theta.tolist(), strict=True))))

    def _with_centre(self, known: Mapping[Label, float]) -> list[float]:
        """Return the initial estimates, with these values for the learner of every class."""
        return [known.get(label._replace(class_=None), value) for label, value in self._initial.items()]

    def _nonterminals(self) -> list[Block]:
        grammar = self.grammar
        blocks = []
        for symbol in grammar.fitted_nonterminals:
            assert symbol.shape is not None, "it is fitted"
            rules = [grammar.rules[index] for index in symbol.rules]
            initial = tuple(grammar.initial_probabilities[symbol.rules].tolist())
            labels = tuple(Label(symbol.name, rule.name) for rule in rules)
            meanings = map(self.space.meaning, rules)
            blocks.append(
                Block(symbol.name, labels, initial, Dirichlet(self.prior or symbol.shape), tuple(meanings))
            )
        return blocks


def _find_rule(grammar: Grammar, key: str) -> int:
    labels = [Label(*names) for names in grammar.fitted_labels]
    return find_label(labels, key, "fitted rule", f"lotfit grammar check {grammar.name}")


def find_label(labels: Sequence[Label], key: str, what: str, listing: str) -> int:
    """Return the position of a name or Nonterminal.name. The command `listing` would show them all."""
    matches = [at for at, label in enumerate(labels) if key in (label.name, label.parameter)]
    if not matches:
        raise not_found(what, key, [label.name for label in labels], listing)
    if len(matches) > 1:
        raise InputError(f"Several rules are named {key!r}. Write it as {labels[matches[0]].parameter}.")
    return matches[0]
