"""The errors that a study of another size, or with other stimuli, would have.

A study of n people like the N of a pilot has, on average, the pilot's log likelihood times n / N. Its errors
are clustered around the mode of that posterior, so they allow for the prior's pull on a small study.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.clustering import Linearised
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood, OfEstimates
from lotfit_workers.inference.mode import ascend
from lotfit_workers.inference.posterior import WARP_SLOPE, Geometry, LogRatios

# The pilot's differences between people are not scaled up by more than the inverse of this.
_LEAST_PULL = 0.5


class Errors(NamedTuple):
    """Each array has an entry for each reported estimate.

    `sampling` is its variance between studies, which the pilot measures with `freedom` degrees of freedom.
    A study reports that plus `prior` as its squared error. Its estimate moves by `pull` times a true change.
    """

    estimate: np.ndarray
    pull: np.ndarray
    sampling: np.ndarray
    freedom: np.ndarray
    prior: np.ndarray


@dataclass(frozen=True)
class _Counted(OfEstimates):
    likelihood: Likelihood
    times: float

    def value(self, estimates: np.ndarray) -> float:
        return self.times * self.likelihood.value(estimates)

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = self.likelihood.gradient(estimates)
        return self.times * value, self.times * slopes


class Study(NamedTuple):
    """The likelihood of so many people, whose posterior lies near the `geometry`."""

    likelihood: Likelihood
    people: int
    layout: Components
    geometry: Geometry

    def of_size(self, participants: float) -> Linearised:
        """This leaves the likelihood focused on the mode at that size."""
        geometry, times = self.geometry, participants / self.people
        posterior = LogRatios(_Counted(self.likelihood, times), self.layout, geometry.free)
        scale = geometry.scale * WARP_SLOPE * geometry.root[:, None]
        with np.errstate(all="ignore"):
            _, mode = ascend(self.likelihood, posterior, geometry.mode, scale)
        self.likelihood.focus(posterior.estimates(mode)[None])
        return Linearised(posterior, mode)


class BySitting(NamedTuple):
    """A pilot's likelihood with each sitting as a participant of its own, and whose each sitting is."""

    likelihood: Likelihood
    person: np.ndarray


def errors_as_piloted(pilot: Study, participants: float) -> Errors:
    near = pilot.of_size(participants)
    return _errors(near, near.influence(pilot.likelihood, pilot.people) ** 2 * participants / pilot.people)


def errors_redesigned(
    pilot: Study, sittings: BySitting | None, planned: Study, participants: float
) -> Errors:
    """`planned` has people simulated from the fit, who answered the new stimuli.

    The pilot's errors exceed those that its model allows for. The part that is fresh in each sitting scales
    with the model's own errors. The part that stays with a person from set to set is no smaller with better
    stimuli. Without `sittings`, the model already holds that part.
    """
    then, now, times = pilot.of_size(participants), planned.of_size(participants), participants / pilot.people
    whole = fresh = then.influence(pilot.likelihood, pilot.people) ** 2 * times
    if sittings:
        sittings.likelihood.focus(then.estimates[None])
        fresh = np.zeros_like(whole)
        np.add.at(
            fresh, sittings.person, then.influence(sittings.likelihood, len(sittings.person)) ** 2 * times
        )
        fresh = np.where(fresh.sum(axis=0) < whole.sum(axis=0), fresh, whole)
    excess = fresh / then.posterior_variance
    # For what the pilot's stimuli hardly inform, the excess is taken to be that of the other estimates.
    excess += (1 - _pull(then)) * excess.sum(axis=1, keepdims=True) / _pull(then).sum()
    lasting = (whole - fresh) * (_pull(now) / np.maximum(_pull(then), _LEAST_PULL)) ** 2
    return _errors(now, excess * _pull(now) * now.posterior_variance + lasting)


def _pull(near: Linearised) -> np.ndarray:
    return np.clip(1 - near.prior_variance / near.posterior_variance, 1e-9, 1)


def _errors(near: Linearised, shares: np.ndarray) -> Errors:
    """`shares` has each pilot participant's part of each sampling variance.

    The degrees of freedom are Satterthwaite's: fewer where a few people account for most of the variance.
    """
    people, sampling = len(shares), np.maximum(shares.sum(axis=0), 1e-300)
    unevenness = people * (shares / sampling).var(axis=0, ddof=1)
    freedom = 2 / np.clip(unevenness, 2 / (people - 1), 1)
    return Errors(near.estimates, _pull(near), sampling, freedom, near.prior_variance)
