"""The distribution over people of what varies: value = centre + covariates · effects + sd · z."""

from collections.abc import Sequence

import numpy as np
import scipy

from lotfit.model.parameters import Beta, Block, Dirichlet, HalfNormal, Label, Normal
from lotfit.model.population.covariates import SD, Covariate
from lotfit.model.population.integration import even_points

# Beyond this log or log odds, a probability would round to 0 or 1.
_FURTHEST = 30.0


class Spread:
    """The estimates are the centre's vector, an sd for each varying block, and each term's effects.

    People are normal in *coordinates*: the log odds or log of a parameter, and for a nonterminal one fewer
    orthonormal contrasts than it has log weights. `columns` are the places in a vector that vary.
    """

    def __init__(self, own: Sequence[Block], names: Sequence[str], covariates: Sequence[Covariate]) -> None:
        edges = np.cumsum([0, *(len(block.labels) for block in own)]).tolist()
        chosen = [at for at, block in enumerate(own) if block.name in names]
        self.blocks = [own[at] for at in chosen]
        self.size = edges[-1]
        self._covariates = covariates
        self.columns = np.concatenate([np.arange(edges[at], edges[at + 1]) for at in chosen])
        self.labels = [label for block in self.blocks for label in block.labels]
        self._terms = [term for covariate in covariates for term in covariate.terms]
        self.is_odds = np.array([isinstance(block.prior, Beta) for block in own for _ in block.labels])
        self._is_odds = self.is_odds[self.columns]
        inner = np.cumsum([0, *(len(block.labels) for block in self.blocks)]).tolist()
        spans = list(map(slice, inner, inner[1:]))
        is_simplex = [isinstance(block.prior, Dirichlet) for block in self.blocks]
        self._simplexes = [span for span, chosen in zip(spans, is_simplex, strict=True) if chosen]
        contrasts = [
            scipy.linalg.helmert(len(block.labels)) if chosen else np.ones((1, 1))
            for block, chosen in zip(self.blocks, is_simplex, strict=True)
        ]
        self._contrasts = scipy.linalg.block_diag(*contrasts)
        self._block_of = np.repeat(np.arange(len(contrasts)), list(map(len, contrasts)))
        self.dimensions = len(self._contrasts)

    @property
    def declared(self) -> list[Block]:
        sds = [
            Block(SD, (Label(None, block.name, term=SD),), (1.0,), HalfNormal(2.0)) for block in self.blocks
        ]
        effects = [
            Block(
                term, tuple(label._replace(term=term) for label in labels), (0.0,) * len(labels), Normal(1.0)
            )
            for term in self._terms
            for labels in (block.labels for block in self.blocks)
        ]
        return [*sds, *effects]

    def linked(self, estimates: np.ndarray) -> np.ndarray:
        """Return the log odds or the log of each entry of the centre's vector."""
        return np.log(estimates[: self.size]) - np.log1p(-estimates[: self.size] * self.is_odds)

    def design(self, participants: Sequence[str]) -> np.ndarray:
        """Return the coded covariates, with shape (participants, terms)."""
        columns = [covariate.columns(participants) for covariate in self._covariates]
        return np.hstack([np.empty((len(participants), 0)), *columns])

    def _typical_design(self, count: int) -> np.ndarray:
        """Return the covariates of so many people, who stand evenly for all those known."""
        everyone = self.design(sorted(self._covariates[0].values) if self._covariates else [""])
        ordered = everyone[np.lexsort(everyone.T)] if self._covariates else everyone
        return ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]

    def moments(self, estimates: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means of the coordinates, with shape (people, dimensions), and their sds."""
        linked = self.linked(estimates)[self.columns]
        sds, effects = np.split(estimates[self.size :], [len(self.blocks)])
        means = linked + design @ effects.reshape(len(self._terms), len(linked))
        return means @ self._contrasts.T, sds[self._block_of]

    def pull_back_moments(
        self, estimates: np.ndarray, design: np.ndarray, mean_slopes: np.ndarray, log_sd_slopes: np.ndarray
    ) -> np.ndarray:
        """Turn slopes in the moments into slopes in the effects, and in the logs of the other estimates."""
        linked = mean_slopes @ self._contrasts
        centre = np.zeros(self.size)
        centre[self.columns] = linked.sum(axis=0) / (1 - estimates[self.columns] * self._is_odds)
        return np.concatenate(
            [centre, np.bincount(self._block_of, log_sd_slopes), (design.T @ linked).ravel()]
        )

    def typical_values(self, estimates: np.ndarray, count: int) -> np.ndarray:
        """Return the `values` of so many people, who are spread evenly over the population."""
        means, sds = self.moments(estimates, self._typical_design(count))
        # Sorted covariates would line up with the first coordinate of the points, so that one orders them.
        points = even_points(count, self.dimensions + 1)
        return self.values(means + sds * scipy.special.ndtri(points[np.argsort(points[:, 0]), 1:]))

    def vector(self, estimates: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Return the learner's vector of a person with these `values`."""
        vector = estimates[: self.size].copy()
        vector[self.columns] = own
        return vector

    def values(self, coordinates: np.ndarray) -> np.ndarray:
        """Return the value of each of `columns`. This works along the last axis."""
        values = np.exp(np.clip(coordinates @ self._contrasts, -_FURTHEST, _FURTHEST))
        values /= 1 + values * self._is_odds
        for span in self._simplexes:
            values[..., span] /= values[..., span].sum(axis=-1, keepdims=True)
        return values

    def pull_back_values(self, values: np.ndarray, log_slopes: np.ndarray) -> np.ndarray:
        """Turn slopes in the logs of the values into those in coordinates, along the last axis."""
        slopes = log_slopes * (1 - values * self._is_odds)
        for span in self._simplexes:
            slopes[..., span] -= values[..., span] * slopes[..., span].sum(axis=-1, keepdims=True)
        return slopes @ self._contrasts.T
