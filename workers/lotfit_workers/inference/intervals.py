"""Turn the chains' draws, which take responses as independent, into draws that generalise over units.

A unit is a participant or a stimulus. The draws are mapped linearly, in the coordinates that the chains move
in, to the covariance with which the estimates vary between samples of units (Shaby, 2014). The map depends
on no draw, so a chain's widened draws are still a Markov chain, and R-hat and ESS hold for them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from lotfit.model.folds import units
from lotfit.model.observations import Observations
from lotfit.model.sittings import Sittings
from lotfit.model.space.hypotheses import Terms
from lotfit.specs.settings import Intervals
from lotfit_workers.inference.clustering import differences
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import Geometry, Whitened

# A sample that lacks the few people who use a rule underrates both its weight and its error. So every
# direction that the data inform gets this many times the whole excess variance, over the number of units. It
# follows Morel, Bokossa and Neerchal (2003), and was tuned on groups of real people.
_UNSEEN = 1.25
_CENTRING_PAIRS = 32
# A draw that lies further out than this, perhaps on another peak, is moved no more than one that lies here.
_FURTHEST = 3.5
# Beyond this log ratio, a probability's complement would round to zero.
_LARGEST_RATIO = 30.0


class Widening(NamedTuple):
    """A position of the chains becomes `centre + matrix @ (position - centre)`, unless it is far out."""

    centre: np.ndarray
    matrix: np.ndarray

    def components(self, density: Whitened, positions: np.ndarray) -> np.ndarray:
        """Turn draws of shape (draws, dimensions) into widened ones of shape (draws, components)."""
        offsets = (positions - self.centre).clip(-_FURTHEST, _FURTHEST)
        # Not a matrix product, whose rounding would depend on how many draws there are.
        moved = positions - offsets + np.einsum("ij,dj->di", self.matrix, offsets)
        with np.errstate(all="ignore"):
            return density.components(moved, _LARGEST_RATIO)


class Fitted(NamedTuple):
    """A posterior whose mode is known. The likelihood, of the data over the terms, is focused near it."""

    likelihood: Likelihood
    terms: Terms
    data: Observations
    layout: Components
    geometry: Geometry

    @property
    def density(self) -> Whitened:
        return Whitened(self.likelihood, self.layout, self.geometry)

    def widening(self, intervals: Intervals, sum_errors: Sequence[np.ndarray] = ()) -> Widening | None:
        """Return None for the posterior as it is. `sum_errors` are results of `slope_with` for other sums."""
        dimensions = len(self.geometry.mode)
        if not dimensions or intervals == "independent" and len(sum_errors) < 2:
            return None
        of_sums = np.atleast_2d(np.cov(sum_errors, rowvar=False)) if len(sum_errors) > 1 else 0
        if intervals == "independent":
            return self._widened_to(np.eye(dimensions) + of_sums)
        scores = self._scores(self.likelihood) if intervals == "participants" else self._stimulus_scores()
        heavier_tails = stdtrit(len(scores) - 1, 0.95) / ndtri(0.95)
        return self._widened_to((_covariance(scores, *self._prior_shares()) + of_sums) * heavier_tails**2)

    def _widened_to(self, covariance: np.ndarray) -> Widening:
        variances, axes = np.linalg.eigh(covariance)
        # No direction is made narrower than the posterior.
        return Widening(self._posterior_mean(), axes * np.sqrt(np.maximum(variances, 1)) @ axes.T)

    def slope_with(self, terms: Terms, data: Observations) -> np.ndarray:
        """Return how far the mode would move with another space or other data, to a first order."""
        likelihood = make_likelihood(self.layout.model, terms, data)
        origin = np.zeros(len(self.geometry.mode))
        likelihood.focus(self.density.estimates(origin)[None])
        return Whitened(likelihood, self.layout, self.geometry).gradient(origin)[1]

    def _scores(self, likelihood: Likelihood) -> np.ndarray:
        """Return the slopes of each participant's log likelihood, with shape (participants, dimensions)."""
        density = self.density
        origin = np.zeros(density.dimensions)
        return differences(lambda position: likelihood.by_participant(density.estimates(position)), origin).T

    def _stimulus_scores(self) -> np.ndarray:
        data = self.data
        model = self.layout.model
        names, unit = units(data, "sets")
        if model.population.needs_participants:
            # One person's answers to different stimuli hang together, so each stimulus is left out in turn.
            without = (data.select(np.flatnonzero(unit != left_out)) for left_out in range(len(names)))
            return -np.array([self.slope_with(self.terms, rest) for rest in without])
        parts = Sittings.of(unit, data.participant.clip(min=0))
        apart = replace(data, participant=parts.of_row, participants=("",) * len(parts.person))
        likelihood = make_likelihood(model, self.terms, apart)
        likelihood.focus(self.density.estimates(np.zeros(len(self.geometry.mode)))[None])
        scores = np.zeros((len(names), len(self.geometry.mode)))
        np.add.at(scores, parts.stimulus, self._scores(likelihood))
        return scores

    def _prior_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior's share of the posterior's precision along some axes, and those axes."""
        density = self.density
        layout = self.layout
        (components,) = density.components(np.zeros((1, density.dimensions)))
        log_moves = density.ratio_moves() @ layout.log_moves(components, self.geometry.free)
        shares, axes = np.linalg.eigh(layout.prior_precision(log_moves))
        return shares.clip(0, 1), axes

    def _posterior_mean(self) -> np.ndarray:
        """For a density near the standard normal, that is the mean gradient under the standard normal."""
        density = self.density
        points = np.random.default_rng(0).standard_normal((_CENTRING_PAIRS, density.dimensions))
        with np.errstate(all="ignore"):
            slopes = [density.gradient(point)[1] + density.gradient(-point)[1] for point in points]
        # A point may lie against a wall, such as the limit on recursion, where the slope is huge.
        return (np.nan_to_num(slopes) / 2).clip(-2, 2).mean(axis=0)


def _covariance(scores: np.ndarray, prior_shares: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the sandwich covariance, with what the prior leaves open and what unseen units would add."""
    count = len(scores)
    sandwich = np.atleast_2d(np.cov(scores, rowvar=False)) * count
    excess = max(np.trace(sandwich) - (1 - prior_shares).sum(), 0)
    unseen = _UNSEEN * excess / count * np.sqrt(1 - prior_shares)
    return sandwich + axes * (prior_shares + unseen) @ axes.T
