"""A model's estimates, as the positive *components* that the mode and the samplers work with.

Most components belong to a group that sums to 1. Each rule is a component of its nonterminal's group, and a
probability such as alpha forms a group with its complement. Rules that are exactly interchangeable share one
component: the data inform only their sum, and their shares of it are drawn from the prior afterwards.
A parameter that is merely positive is a component on its own, and is not normalised. So is the
exponential of an effect, which may have either sign.
"""

from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np
from scipy.linalg import block_diag

from lotfit.errors import GrammarError
from lotfit.model.assembly import Model
from lotfit.model.parameters import Beta, Dirichlet, HalfNormal, LogNormal, Normal
from lotfit_workers.inference.recursion import RunawayPenalty

_PRIOR_TRIES = 100_000
_COMPLEMENT = "complement"


class Components:
    """`group`, `shapes` and `multiplicity` have an entry for each component, `of_estimate` for each estimate.

    A component's multiplicity is the number of rules that share it, and its shape the sum of their priors'.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        entries: list[tuple[tuple[int, Hashable], float]] = []
        priors: dict[tuple[int, Hashable], LogNormal | HalfNormal] = {}
        complements = []
        centrings = []
        for group, block in enumerate(blocks := model.population.declared):
            keys = [(group, meaning) for meaning in block.meanings or block.labels]
            prior = block.prior
            if isinstance(prior, Dirichlet):
                entries += [(key, prior.shape) for key in keys]
            elif isinstance(prior, Beta):
                entries += [(keys[0], prior.shape), ((group, _COMPLEMENT), prior.shape)]
                complements.append(len(entries) - 1)
            else:
                entries += [(key, 0.0) for key in keys]
                priors |= dict.fromkeys(keys, LogNormal(prior.sd) if isinstance(prior, Normal) else prior)
            if isinstance(prior, Normal):
                centrings.append(np.eye(len(keys)) - (len(keys) > 1) / len(keys))
        self._effects = np.flatnonzero(
            [isinstance(block.prior, Normal) for block in blocks for _ in block.labels]
        )
        self._centring = block_diag(*centrings)
        self._in_simplex = np.flatnonzero(
            [isinstance(block.prior, Dirichlet) for block in blocks for _ in block.labels]
        )
        numbering = {key: index for index, key in enumerate(dict.fromkeys(key for key, _ in entries))}
        self._of_entry = np.array([numbering[key] for key, _ in entries], dtype=np.intp)
        self._is_complement = np.isin(np.arange(len(entries)), complements)
        self.group = np.array([group for group, _ in numbering], dtype=np.intp)
        self.multiplicity = np.bincount(self._of_entry, minlength=len(numbering))
        self.shapes = np.zeros(len(numbering))
        np.add.at(self.shapes, self._of_entry, [shape for _, shape in entries])
        self.of_estimate = self._of_entry[~self._is_complement]
        # The prior of each component that is not normalised.
        self.unbounded = {numbering[key]: prior for key, prior in priors.items()}
        self.is_normalised = ~np.isin(np.arange(len(numbering)), list(self.unbounded))
        self.is_effect = np.isin(np.arange(len(self.of_estimate)), self._effects)
        rules = [label.nonterminal is not None and not label.term for label in model.labels]
        self.is_rule = np.isin(np.arange(len(numbering)), self.of_estimate[rules])
        self._unbounded_groups = self.group[~self.is_normalised]
        self._share = 1 / self.multiplicity[self.of_estimate]
        self._runaway = RunawayPenalty(model.grammar)
        self._limited = model.population.limited(len(model.grammar.fitted_rules)) if self._runaway else []

    def of(self, estimates: np.ndarray) -> np.ndarray:
        entries = np.where(self.is_effect, np.exp(estimates * self.is_effect), estimates)[
            np.cumsum(~self._is_complement) - 1
        ]
        return np.bincount(
            self._of_entry, np.where(self._is_complement, 1 - entries, entries), len(self.group)
        )

    def estimates(self, components: np.ndarray) -> np.ndarray:
        """Interchangeable rules get equal shares. This works along the last axis."""
        return self._with_effects(components.take(self.of_estimate, axis=-1) * self._share)

    def log_moves(self, components: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return how the log ratio of each `free` component moves the logs, with shape (free, components)."""
        same_simplex = (self.group[:, None] == self.group) & self.is_normalised
        return (np.eye(len(components)) - components * same_simplex)[:, free].T

    def prior_precision(self, log_moves: np.ndarray) -> np.ndarray:
        """Taken in θ itself, the prior's curvature also covers a weight that the data pin against zero."""
        precisions = self.shapes.copy()
        for position, prior in self.unbounded.items():
            precisions[position] = prior.log_moments[1] ** -2
        return log_moves @ (precisions[:, None] * log_moves.T)

    def moves(self, components: np.ndarray, log_moves: np.ndarray) -> np.ndarray:
        """Turn small moves of the logs, of shape (moves, components), into moves of the estimates."""
        moves = (components * log_moves).take(self.of_estimate, axis=-1) * self._share
        if len(self._effects):
            moves[:, self._effects] = log_moves[:, self.of_estimate[self._effects]] @ self._centring
        return moves

    def _with_effects(self, estimates: np.ndarray) -> np.ndarray:
        if len(self._effects):
            estimates[..., self._effects] = np.einsum(
                "...i,ij->...j", np.log(estimates[..., self._effects]), self._centring
            )
        return estimates

    def group_sums(self, values: np.ndarray, unbounded: float) -> np.ndarray:
        """Give each component the sum of `values` over its group, or `unbounded` if it is not normalised."""
        sums = np.bincount(self.group, values)
        if self.unbounded:
            sums[self._unbounded_groups] = unbounded
        return sums[self.group]

    def normalise(self, weights: np.ndarray) -> np.ndarray:
        return weights / self.group_sums(weights, unbounded=1.0)

    def runaway_penalty(self, estimates: np.ndarray, slopes: np.ndarray | None = None) -> float:
        """Return what recursion takes from the log prior, and take its slopes in the logs from `slopes`."""
        whole = 0.0
        for theta in self._limited:
            penalty, penalty_slopes = self._runaway(estimates[theta])
            whole += penalty
            if slopes is not None:
                slopes[theta] -= penalty_slopes
        return whole

    def recursive_nonterminals(self, estimates: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """For each that may recurse or not, mark its rules and its recursive ones. Add the branching."""
        for theta, recursion in product(self._limited, self._runaway.recursions):
            for span in self.model.grammar.fitted_slices:
                rules, recursive = np.zeros((2, len(estimates)), bool)
                rules[theta][span] = True
                recursive[theta][span] = recursion.is_recursive[span]
                if 0 < recursive.sum() < rules.sum():
                    yield rules, recursive, recursion.branching(estimates[theta])[0]

    def complete(self, components: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the estimates, and for each rule its nonterminal's sum of λ. Take shape (draws, components).

        Fresh weights from the prior supply what the data cannot inform: the shares of interchangeable
        rules, and each nonterminal's sum. The two are independent under a Gamma prior.
        """
        estimates = self._with_effects(components[:, self.of_estimate])
        own = self.of_estimate[self._in_simplex]
        weights = rng.standard_gamma((self.shapes / self.multiplicity)[own], size=(len(components), len(own)))
        for shared in np.flatnonzero(self.multiplicity > 1):
            twins = np.flatnonzero(own == shared)
            estimates[:, self._in_simplex[twins]] *= weights[:, twins] / weights[:, twins].sum(
                axis=1, keepdims=True
            )
        sums = np.empty((len(components), len(self.model.grammar.fitted_rules)))
        for span in self.model.grammar.fitted_slices:
            sums[:, span] = weights[:, span].sum(axis=1, keepdims=True)
        return estimates, sums

    def draw_from_prior(self, rng: np.random.Generator) -> np.ndarray:
        for _ in range(_PRIOR_TRIES):
            components = self.normalise(rng.standard_gamma(self.shapes))
            for position, prior in self.unbounded.items():
                components[position] = prior.draw(rng)
            if self.runaway_penalty(self.estimates(components)) <= rng.standard_exponential():
                return self.complete(components[None], rng)[0][0]
        raise GrammarError(
            "Nearly all weights from the prior make this grammar's recursion run away, so none can be drawn."
        )

    def scattered(self, rng: np.random.Generator) -> np.ndarray:
        """Return random estimates from which to look for a mode."""
        weights = self.of(self.model.initial_estimates) * np.exp(rng.standard_normal(len(self.group)))
        return self.estimates(self.normalise(weights))
