"""Find the posterior's mode, its shape around the mode, and the MAP.

The *mode* is the peak of the density in log-ratio coordinates (see `LogRatios`), which includes their
Jacobian. The *MAP* is the peak of the density of the probabilities themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lotfit_workers.inference.climbing import ascend, climb, whitening
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.peaks import RIVAL_GAP, Search
from lotfit_workers.inference.posterior import WARP_ORIGIN, WARP_SLOPE, Geometry, LogRatios, Whitened

_POWERS = (0.01, 0.45)
_RUNNING_AWAY = 0.1


@dataclass(frozen=True, eq=False)
class Mode:
    map_values: np.ndarray
    has_rival: bool
    _measure: Callable[[], Geometry]

    @cached_property
    def geometry(self) -> Geometry:
        """The shape that samplers use. It is measured on first use, since a fold does not need it."""
        return self._measure()


def find_mode(
    likelihood: Likelihood,
    layout: Components,
    rng: np.random.Generator,
    starts: list[np.ndarray] | None = None,
) -> Mode:
    """Return the MAP, and whether the posterior has a rival peak. The likelihood is left focused near them.

    The optimiser begins at each of `starts`, which are vectors of estimates. By default, see `usual_starts`.
    """
    likelihood.check(layout.model.initial_estimates)
    with np.errstate(all="ignore"):
        search = Search(likelihood, layout, starts or usual_starts(layout, rng), rng)
        frame = search.best()
        posterior, mode, scale = frame.posterior, frame.mode, frame.scale
        on_simplexes = LogRatios(likelihood, layout, posterior.free, jacobian=False)
        map_values = posterior.estimates(ascend(likelihood, on_simplexes, mode, scale)[1])
        has_rival = any(
            frame.peak.level - peak.level < RIVAL_GAP
            and layout.runaway_penalty(layout.estimates(peak.components)) <= _RUNNING_AWAY
            and frame.are_apart(peak, frame.peak)
            for peak in search.peaks[1:]
        )
    likelihood.check(map_values)
    return Mode(map_values, has_rival, partial(_geometry, posterior, mode, scale))


def usual_starts(layout: Components, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the initial estimates, and random perturbations of them."""
    model = layout.model
    return [
        model.initial_estimates,
        *(layout.scattered(rng) for _ in range(model.population.scattered_starts)),
    ]


def _roots(posterior: LogRatios, mode: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Choose for each ratio the root (3 for a cube root) that removes its skew. See `Geometry`.

    Skew is measured by comparing the log density one standard deviation either side of the mode.
    """
    covariance = scale @ scale.T
    sds = np.sqrt(np.diag(covariance))
    moves = covariance / sds[:, None]
    lopsided = np.array([posterior.value(mode - move) - posterior.value(mode + move) for move in moves])
    return 1 / np.clip(np.nan_to_num(lopsided / sds), *_POWERS)


@np.errstate(all="ignore")
def _geometry(posterior: LogRatios, mode: np.ndarray, scale: np.ndarray) -> Geometry:
    root = _roots(posterior, mode, scale)
    origin = np.full(len(mode), WARP_ORIGIN)
    first = Geometry(posterior.free, mode, root, origin, scale / (WARP_SLOPE * root[:, None]))
    gradient = Whitened(posterior.likelihood, posterior.layout, first).gradient
    _, peak = climb(gradient, np.zeros(len(mode)))
    return first._replace(centre=origin + first.scale @ peak, scale=first.scale @ whitening(gradient, peak))
