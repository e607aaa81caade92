"""The errors that a study of another size, or with other stimuli, would have.

A study of n people like the N of a pilot has, on average, the pilot's log likelihood times n / N. Its errors
are clustered around the mode of that posterior, so they allow for the prior's pull on a small study.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.sittings import Sittings
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference.climbing import ascend
from lotfit_workers.inference.clustering import TINY, Linearised
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.density import focus_on_posterior
from lotfit_workers.inference.information import LEAST_VARIANCE
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.base import Likelihood, OfEstimates
from lotfit_workers.inference.posterior import WARP_SLOPE, Geometry, LogRatios
from lotfit_workers.inference.resampling import missed_errors

# What the pilot shows of a difference between people is taken to be at least this share of the whole.
_LEAST_SHARE = 0.4


class Errors(NamedTuple):
    """Each array has an entry for each reported estimate.

    `sampling` is its variance between studies, which the pilot measures with `freedom` degrees of freedom.
    A study reports that plus `prior` as its squared error. Its estimate moves by `pull` times a true change.
    `missed` is what groups drawn from the people add to `sampling`, or NaN if the people are too few.
    """

    estimate: np.ndarray
    pull: np.ndarray
    sampling: np.ndarray
    freedom: np.ndarray
    prior: np.ndarray
    missed: np.ndarray


@dataclass(frozen=True)
class _Counted(OfEstimates):
    likelihood: Likelihood
    times: float

    def value(self, estimates: np.ndarray) -> float:
        return self.times * self.likelihood.value(estimates)

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = self.likelihood.gradient(estimates)
        return self.times * value, self.times * slopes


@dataclass(frozen=True, eq=False)
class Study:
    """The likelihood of so many people, whose posterior lies near the `geometry`."""

    likelihood: Likelihood
    people: int
    layout: Components
    geometry: Geometry
    # Those found so far, by the size of the study.
    modes: dict[float, np.ndarray] = field(default_factory=dict)

    def of_size(self, participants: float) -> Linearised:
        """This leaves the likelihood focused on the mode at that size."""
        return Linearised(*self._peak(participants))

    def as_fitted(self) -> Linearised:
        """A likelihood that is not exact gives the fit's own errors only if it is focused as it was then."""
        focus_on_posterior(self.likelihood, self.layout, self.geometry)
        return Linearised(LogRatios(self.likelihood, self.layout, self.geometry.free), self.geometry.mode)

    @np.errstate(all="ignore")
    def missed(self, participants: float) -> np.ndarray:
        if participants > self.people:
            return np.full(len(self.layout.model.reported_labels), np.nan)
        truth = self._posterior(self.people).estimates(self._mode(self.people))
        truth = self.layout.model.population.reported(truth)
        return missed_errors(self.likelihood, self.people, participants, *self._peak(participants), truth)

    def _posterior(self, participants: float) -> LogRatios:
        return LogRatios(
            _Counted(self.likelihood, participants / self.people), self.layout, self.geometry.free
        )

    @np.errstate(all="ignore")
    def _mode(self, participants: float) -> np.ndarray:
        if participants not in self.modes:
            geometry = self.geometry
            scale = geometry.scale * WARP_SLOPE * geometry.root[:, None]
            _, self.modes[participants] = ascend(
                self.likelihood, self._posterior(participants), geometry.mode, scale
            )
        return self.modes[participants]

    def _peak(self, participants: float) -> tuple[LogRatios, np.ndarray]:
        posterior, mode = self._posterior(participants), self._mode(participants)
        self.likelihood.focus(posterior.estimates(mode)[None])
        return posterior, mode


class BySitting:
    """A pooled pilot, in which each sitting counts as a participant of its own."""

    def __init__(self, model: Model, terms: Terms, data: Observations) -> None:
        sittings = Sittings.of(data.stimulus, data.participant)
        self._model = model
        self._count = len(sittings.person)
        apart = replace(data, participant=sittings.of_row, participants=("",) * self._count)
        self._likelihood = make_likelihood(model, terms, apart)
        self._asked = sparse.csr_array(
            (data.total, (sittings.of_row, data.cell)), (self._count, data.counts[1].size)
        )
        self._by_person = sparse.csr_array((np.ones(self._count), (sittings.person, np.arange(self._count))))

    def lasting(self, near: Linearised, whole: np.ndarray) -> np.ndarray:
        """Return the part of each person's squared influence, `whole`, that stays with them from set to set.

        Products of two different sittings' influences show it. They miss each sitting's product with itself,
        which is made up for by how evenly the information is spread over a person's sittings.
        """
        self._likelihood.focus(near.estimates[None])
        across = whole - self._by_person @ near.influence(self._likelihood, self._count) ** 2
        p_yes = self._likelihood.predict(near.estimates).ravel()
        values = self._model.learner(near.estimates).values
        variance = np.maximum(self._model.responding.variance(p_yes, values), LEAST_VARIANCE)
        told = self._asked @ (
            (near.slopes(self._likelihood.predict) @ near.response) ** 2 / variance[:, None]
        )
        with_itself = (told**2).sum(axis=0) / np.maximum(((self._by_person @ told) ** 2).sum(axis=0), TINY)
        return across / np.maximum(1 - with_itself, _LEAST_SHARE)


def errors_as_piloted(pilot: Study, participants: float) -> Errors:
    near = pilot.as_fitted() if participants == pilot.people else pilot.of_size(participants)
    shares = near.influence(pilot.likelihood, pilot.people) ** 2 * participants / pilot.people
    return _errors(near, shares, pilot.missed(participants))


def errors_redesigned(
    pilot: Study, sittings: BySitting | None, planned: Study, participants: float
) -> Errors:
    now = planned.of_size(participants)
    shares = redesigned_shares(pilot, sittings, now, participants)
    # Integrating out each person's own values is too slow to repeat so often for a whole simulated crowd.
    resampled = pilot if pilot.layout.model.population.own_values else planned
    return _errors(now, shares, resampled.missed(participants))


def redesigned_shares(
    pilot: Study, sittings: BySitting | None, now: Linearised, participants: float
) -> np.ndarray:
    """Return each pilot participant's part of each sampling variance in a study with new stimuli.

    `now` is of people simulated from the fit, who answered the new stimuli.

    The pilot's errors exceed those that its model allows for. The part that is fresh in each sitting scales
    with the model's own errors. The part that stays with a person from set to set is no smaller with better
    stimuli. Without `sittings` the two cannot be told apart, so the excess counts as whichever is worse.
    """
    then = pilot.of_size(participants)
    times = participants / pilot.people
    whole = then.influence(pilot.likelihood, pilot.people) ** 2
    is_better = now.posterior_variance < then.posterior_variance
    lasting = times * (sittings.lasting(then, whole) if sittings else whole * is_better)
    # Answers that are independent would give the model's own variance, so only what exceeds that can last.
    room = times * whole.sum(axis=0) - _data_share(then) * then.posterior_variance
    found = lasting.sum(axis=0)
    lasting *= np.divide(
        np.minimum(found, room), found, out=np.zeros_like(found), where=(found > 0) & (room > 0)
    )
    fresh = times * whole - lasting
    excess = fresh / then.posterior_variance
    # For what the pilot's stimuli hardly inform, the excess is taken to be that of the other estimates.
    excess += (1 - _data_share(then)) * excess.sum(axis=1, keepdims=True) / _data_share(then).sum()
    lasting *= (now.pull / np.maximum(then.pull, _LEAST_SHARE)) ** 2
    return excess * _data_share(now) * now.posterior_variance + lasting


def _data_share(near: Linearised) -> np.ndarray:
    """Return how much of each posterior variance is noise in the answers, and not what the prior leaves."""
    return np.clip(1 - near.prior_variance / near.posterior_variance, 1e-9, 1)


def _errors(near: Linearised, shares: np.ndarray, missed: np.ndarray) -> Errors:
    """`shares` has each pilot participant's part of each sampling variance.

    Satterthwaite's degrees of freedom are fewer where a few people account for most of the variance. They
    take the pilot's curvature as known. In small pilots of real people it adds as much doubt again, so they
    are halved.
    """
    people = len(shares)
    sampling = np.maximum(shares.sum(axis=0), TINY)
    unevenness = people * (shares / sampling).var(axis=0, ddof=1)
    freedom = 1 / np.clip(unevenness, 2 / (people - 1), 0.5)
    return Errors(near.estimates, near.pull, sampling, freedom, near.prior_variance, missed)
