"""Studies of groups that are drawn, with replacement, from a real or simulated crowd."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from lotfit import Fit
from lotfit.model.observations import Observations
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference import intervals
from lotfit_workers.inference.climbing import ascend
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.drawing import Generalising
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Inputs, Likelihood
from lotfit_workers.inference.likelihood.cells import CellLikelihood
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.mode import Mode, find_mode
from lotfit_workers.inference.posterior import LogRatios, all_but_largest
from lotfit_workers.inference.samplers.chain import Chain


class Fitted(NamedTuple):
    """The posterior's mode, its errors clustered by participant, and each participant's influence."""

    estimates: np.ndarray
    errors: np.ndarray
    influence: np.ndarray


class Crowd:
    """Responses, and the model with which groups of them are fitted."""

    def __init__(self, layout: Components, terms: Terms, data: Observations) -> None:
        self.layout = layout
        self._terms = terms
        self._data = data
        self.size = len(data.participants)
        self._rows = np.split(
            np.argsort(data.participant, kind="stable"), np.bincount(data.participant).cumsum()
        )

    @cached_property
    def _evidence(self) -> FastExamples:
        return FastExamples(self.layout.model.named, self._terms, self._data.stimuli, None)

    def _likelihood(self, data: Observations) -> Likelihood:
        """All groups share what depends on the stimuli alone, which takes longer to make than a fit does."""
        if self.layout.model.needs_participants:
            return make_likelihood(self.layout.model, self._terms, data)
        return CellLikelihood(Inputs(self.layout.model, self._terms, data, lambda *_: self._evidence))

    @classmethod
    def of(cls, fit: Fit, data: Observations | None = None) -> Self:
        stored = fit._results()
        return cls(Components(stored.model), stored.space().terms, data or stored.observations())

    def group(self, people: np.ndarray) -> Observations:
        """Someone who is drawn twice counts as two participants."""
        rows = [self._rows[person] for person in people]
        data = self._data.take(np.concatenate(rows))
        names = tuple(map(str, range(len(people))))
        return replace(
            data, participants=names, participant=np.arange(len(people)).repeat(list(map(len, rows)))
        )

    def mode(self, people: np.ndarray) -> Mode:
        return self._mode_of(self._likelihood(self.group(people)))

    def _mode_of(self, likelihood: Likelihood) -> Mode:
        return find_mode(
            likelihood, self.layout, np.random.default_rng(0), [self.layout.model.initial_estimates]
        )

    def interval(self, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the ends of the 90% intervals, from one short chain, with shape (2, estimates)."""
        data = self.group(people)
        mode = self._mode_of(likelihood := self._likelihood(data))
        posterior = intervals.Fitted(likelihood, self._terms, data, self.layout, mode.geometry)
        chain = Chain(
            posterior.density, len(mode.geometry.mode), rng.bit_generator.seed_seq.spawn(1)[0], "nuts", 50
        )
        chain.advance(450)
        generalising = Generalising.of(posterior, mode.map_values, "participants")
        draws, _ = generalising.draws(posterior.density, self.layout, chain.positions, rng)
        return np.quantile(draws, [0.05, 0.95], axis=0)

    def fitted(self, people: np.ndarray) -> Fitted:
        likelihood = self._likelihood(self.group(people))
        geometry = self._mode_of(likelihood).geometry
        clustering = cluster(likelihood, self.layout, geometry, len(people))
        estimates = LogRatios(likelihood, self.layout, geometry.free).estimates(geometry.mode)
        return Fitted(estimates, clustering.standard_error, clustering.influence)

    def estimates(
        self, participants: int, count: int, rng: np.random.Generator, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the posterior modes of so many groups, with shape (groups, estimates)."""
        initial = self.layout.of(self.layout.model.initial_estimates if start is None else start)
        modes = []
        for _ in range(count):
            likelihood = self._likelihood(self.group(rng.choice(self.size, participants)))
            posterior = LogRatios(likelihood, self.layout, all_but_largest(self.layout, initial))
            modes.append(posterior.estimates(ascend(likelihood, posterior, posterior.ratios(initial))[1]))
        return np.array(modes)

    def tilted(self, estimate: int, shift: float) -> np.ndarray:
        """Return chances of drawing each person, under which an estimate is higher by `shift`."""
        everyone = self.fitted(np.arange(self.size))
        leaning = everyone.influence[:, estimate] / everyone.influence[:, estimate].std()
        likelihood = self._likelihood(self._data)
        whole_gradient = likelihood.gradient

        def chances(tilt: float) -> np.ndarray:
            return np.exp(tilt * leaning) / np.exp(tilt * leaning).sum()

        def miss(tilt: float) -> float:
            likelihood.gradient = lambda estimates: whole_gradient(estimates, self.size * chances(tilt))
            found = find_mode(likelihood, self.layout, np.random.default_rng(0), [everyone.estimates])
            return found.map_values[estimate] - everyone.estimates[estimate] - shift

        return chances(brentq(miss, -1, 1, xtol=1e-4))
