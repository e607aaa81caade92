"""The fitted quantities, as points on simplexes.

A vector of *values* is θ followed by whichever of alpha, lapse and guess are fitted. Each of those
is a simplex of two *components*, itself and its complement. Each rule is a component too, except
that rules which are exactly interchangeable share one: the data see only their sum, and given the
sum their shares follow the prior, so they are drawn exactly afterwards.
"""

from collections.abc import Mapping

import numpy as np

from lotfit.errors import GrammarError
from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.grammar.operations import Operation
from lotfit.model.learner import FITTED, NOISE_PARAMETERS, Noise
from lotfit_workers.fitting.recursion import RunawayPenalty

NOISE_SHAPE = 2.0
_PRIOR_TRIES = 100_000


def _meaning(operation: Operation) -> tuple:
    value = operation.value
    content = value if value is None or isinstance(value, int) else np.asarray(value).tobytes()
    return operation.name, operation.kind, content, tuple(map(_meaning, operation.arguments))


class Parameters:
    def __init__(self, grammar: Grammar, noise: Mapping[str, float | str]) -> None:
        self.grammar = grammar
        self.fitted_noise = [name for name in NOISE_PARAMETERS if noise[name] == FITTED]
        self.initial_noise = Noise(
            **{name: float(noise[name]) for name in NOISE_PARAMETERS if noise[name] != FITTED}
        )
        self.rules = len(grammar.fitted_rules)
        self._noise_places = [NOISE_PARAMETERS.index(name) for name in self.fitted_noise]
        # A searched space may hold a tree without its twin, so there nothing is interchangeable.
        merge = not is_searched(grammar)
        keys: list[tuple] = []
        shapes = []
        for group, symbol in enumerate(grammar.fitted_nonterminals):
            for rule in (grammar.rules[index] for index in symbol.rules):
                keys.append((group, (rule.children, _meaning(rule.operation)) if merge else rule.name))
                shapes.append(symbol.shape)
        for group in range(
            len(grammar.fitted_nonterminals), len(grammar.fitted_nonterminals) + len(self.fitted_noise)
        ):
            keys += [(group, "itself"), (group, "complement")]
            shapes += [NOISE_SHAPE] * 2
        numbering = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        component = np.array([numbering[key] for key in keys], dtype=np.intp)
        self.group = np.array([key[0] for key in numbering], dtype=np.intp)
        self.multiplicity = np.bincount(component, minlength=len(numbering))
        self.shapes = np.bincount(component, np.array(shapes, dtype=float), len(numbering))
        self.value_component = np.concatenate([component[: self.rules], component[self.rules :: 2]])
        self._value_share = 1 / self.multiplicity[self.value_component]
        self._component = component
        self.runaway_penalty = RunawayPenalty(grammar)

    @property
    def initial_values(self) -> np.ndarray:
        return np.concatenate([self.grammar.initial_theta, np.array(self.initial_noise)[self._noise_places]])

    def components(self, values: np.ndarray) -> np.ndarray:
        noise = values[self.rules :]
        entries = np.concatenate([values[: self.rules], np.column_stack([noise, 1 - noise]).ravel()])
        return np.bincount(self._component, entries, len(self.group))

    def values(self, components: np.ndarray) -> np.ndarray:
        """Give interchangeable rules equal shares. Works along the last axis."""
        return components[..., self.value_component] * self._value_share

    def split(self, values: np.ndarray) -> tuple[np.ndarray, Noise]:
        fitted = dict(zip(self.fitted_noise, values[self.rules :].tolist(), strict=True))
        return values[: self.rules], self.initial_noise._replace(**fitted) if fitted else self.initial_noise

    def log_slopes(self, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Turn the likelihood's slopes into those in the log of each component."""
        if self.fitted_noise:
            slopes[self.rules : len(values)] = slopes[self.rules :][self._noise_places] * values[self.rules :]
        return np.bincount(self.value_component, slopes[: len(values)], len(self.group))

    def complete(self, components: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return values and weights λ for draws of the components, which have shape (draws, components).

        Fresh weights from the prior supply what the data cannot inform: the shares of interchangeable
        rules, and each nonterminal's sum. The two are independent under a Gamma prior.
        """
        values = components[:, self.value_component]
        own = self.value_component[: self.rules]
        weights = rng.standard_gamma(
            (self.shapes / self.multiplicity)[own], size=(len(components), self.rules)
        )
        for shared in np.flatnonzero(self.multiplicity > 1):
            twins = np.flatnonzero(own == shared)
            values[:, twins] *= weights[:, twins] / weights[:, twins].sum(axis=1, keepdims=True)
        for span in self.grammar.fitted_slices:
            weights[:, span] = values[:, span] * weights[:, span].sum(axis=1, keepdims=True)
        return values, weights

    def draw_from_prior(self, rng: np.random.Generator) -> np.ndarray:
        for _ in range(_PRIOR_TRIES):
            weights = rng.standard_gamma(self.shapes)
            components = weights / np.bincount(self.group, weights)[self.group]
            if self.runaway_penalty(self.values(components)[: self.rules])[0] <= rng.standard_exponential():
                return self.complete(components[None], rng)[0][0]
        raise GrammarError(
            "Nearly all weights from the prior make this grammar's recursion run away, so none can be drawn."
        )

    def scattered(self, rng: np.random.Generator) -> np.ndarray:
        """Return random values from which to look for a mode."""
        weights = self.components(self.initial_values) * np.exp(rng.standard_normal(len(self.group)))
        return self.values(weights / np.bincount(self.group, weights)[self.group])
