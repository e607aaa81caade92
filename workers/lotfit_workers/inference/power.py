"""Standard errors and power as curves over the size of a study."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special, stats
from scipy.interpolate import PchipInterpolator

from lotfit.specs.power import LEVEL, WANTED_POWER
from lotfit.specs.settings import MAX_PARTICIPANTS, MIN_PARTICIPANTS
from lotfit_workers.inference.clustering import TINY
from lotfit_workers.inference.sizing import Errors

_SPACING = 3
# The ends of the 90% interval that the pilot's own size leaves around a variance.
_ENDS = 0.05, 0.95
# An error is rough if it is over this share of its estimate's distance from a bound, or mostly the prior's.
_ROUGH = 0.5


def computed_sizes(pilot: int) -> list[float]:
    """Return the sizes between which the errors are interpolated. The pilot's own is one of them."""
    spaced = pilot * float(_SPACING) ** np.arange(-12, 13)
    inner = spaced[(spaced > 1.5 * MIN_PARTICIPANTS) & (spaced < MAX_PARTICIPANTS / 5)]
    return sorted({MIN_PARTICIPANTS, pilot, *inner.tolist(), MAX_PARTICIPANTS})


class Curves:
    """Takes the errors at a pilot's `computed_sizes`, and how each estimate is bounded.

    Results have a first axis of three: the best guess, and the low and high ends of its interval.
    """

    def __init__(
        self,
        pilot: int,
        errors: Sequence[Errors],
        is_probability: np.ndarray,
        is_positive: np.ndarray,
    ) -> None:
        by_size = np.array(list(_widened(computed_sizes(pilot), errors)))
        # All but the first two are positive, and nearly powers of the size.
        by_size[:, 2:] = np.log(np.maximum(by_size[:, 2:], TINY))
        self._pilot = pilot
        self._sizes = np.log(computed_sizes(pilot))
        self._by_size = by_size
        self._is_probability = is_probability
        self._is_positive = is_positive

    def standard_errors(self, sizes: np.ndarray) -> np.ndarray:
        """Return shape (3, sizes, estimates)."""
        errors = self._at(sizes)
        return np.sqrt(_sampling_variances(errors) + errors.prior)

    def is_rough(self, sizes: np.ndarray) -> np.ndarray:
        """Mark where an estimate is near a bound or rests mostly on its prior. Shape (sizes, estimates)."""
        sizes = np.append(sizes, self._pilot)
        errors = self._at(sizes)
        se = self.standard_errors(sizes)[0]
        room = np.where(
            self._is_probability, np.minimum(errors.estimate, 1 - errors.estimate), errors.estimate
        )
        is_rough = self._is_positive & (se > _ROUGH * room)
        is_rough |= (errors.pull < _ROUGH) | (errors.prior > _ROUGH * se**2)
        return is_rough[:-1] | is_rough[-1]

    def power(self, sizes: np.ndarray, estimate: int, difference: float) -> np.ndarray:
        """Return shape (3, sizes), for the t test of `lotfit difference` between two groups of each size."""
        errors = self._at(sizes, estimate)
        widening = self.widening(sizes, estimate, difference)
        sampling = 2 * widening * _sampling_variances(errors)[[0, 2, 1]]
        prior = 2 * widening * errors.prior
        critical = special.stdtrit(sizes - 1, 1 - LEVEL / 2) * np.sqrt(1 + prior / sampling)
        shift = np.minimum(errors.pull * abs(difference) / np.sqrt(sampling), 1e4)
        # A squared t is an F, which gives both tails at once.
        return stats.ncf.sf(np.minimum(critical, 1e8) ** 2, 1, 2 * sizes - 2, np.maximum(shift**2, 1e-12))

    def widening(self, sizes: np.ndarray, estimate: int, difference: float) -> np.ndarray:
        """The groups lie either side of the pilot's value. If a bound is in the way, they move off it.

        Their variance is then taken to grow as a proportion's does. Return the factor, which is else 1.
        """
        if not self._is_positive[estimate]:
            return np.ones(len(sizes))
        value = self._at(sizes, estimate).estimate
        half = abs(difference) / 2
        if not self._is_probability[estimate]:
            return np.maximum(value, half) / value
        middle = np.clip(value, half, 1 - half)
        return middle * (1 - middle) / (value * (1 - value))

    def needed(self, estimate: int, difference: float) -> list[int | None]:
        """Return the least size from which the power is enough, or None if the largest is too small."""
        sizes = np.unique(np.geomspace(MIN_PARTICIPANTS, MAX_PARTICIPANTS, 4000).round())
        enough = self.power(sizes, estimate, difference)[[0, 2, 1]] >= WANTED_POWER
        stays = np.logical_and.accumulate(enough[:, ::-1], axis=1)[:, ::-1]
        return [int(sizes[row.argmax()]) if row.any() else None for row in stays]

    def _at(self, sizes: np.ndarray, estimates: int | slice = slice(None)) -> Errors:
        values = PchipInterpolator(self._sizes, self._by_size[..., estimates])(np.log(sizes)).swapaxes(0, 1)
        return Errors(*values[:2], *np.exp(values[2:]))


def _widened(sizes: Sequence[float], errors: Sequence[Errors]) -> Iterator[Errors]:
    """Raise each error to that of resampled groups, where a normal approximation makes it less.

    Beyond the largest group, a variance falls no faster than the size grows. It would seem to for a rule that
    the pilot puts near zero, since copies of the pilot push it ever nearer.
    """
    for_one_person = np.zeros(1)
    for size, own in zip(sizes, errors, strict=True):
        least = np.where(np.isnan(own.missed), for_one_person / size, own.sampling + own.missed)
        factor = np.maximum(least / (own.sampling + own.prior), 1)
        for_one_person = size * factor * (own.sampling + own.prior)
        yield own._replace(sampling=factor * own.sampling, prior=factor * own.prior, missed=0 * factor)


def _sampling_variances(errors: Errors) -> np.ndarray:
    factors = [errors.freedom / special.chdtri(errors.freedom, end) for end in _ENDS]
    return errors.sampling * np.array([np.ones_like(errors.freedom), *factors])
