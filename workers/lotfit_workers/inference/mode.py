"""Find the posterior's mode, its shape around the mode, and the MAP.

The *mode* is the peak of the density in log-ratio coordinates (see `LogRatios`), which includes their
Jacobian. The *MAP* is the peak of the density of the probabilities themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.optimize import minimize

from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import (
    WARP_ORIGIN,
    WARP_SLOPE,
    Geometry,
    LogRatios,
    Whitened,
    all_but_largest,
)

Gradient = Callable[[np.ndarray], tuple[float, np.ndarray]]
# A log density, and the components where it lies.
Peak = tuple[float, np.ndarray]

_LARGEST_RATIO = 35.0
_LEAST_CURVATURE = 0.05
_LONG_STEP = 20
_POWERS = (0.01, 0.45)
_RUNNING_AWAY = 0.1
_MOST_PEAKS = 80
# Starts are added, up to so many for each usual one, until several climbs have ended at the best height.
_FURTHER_STARTS = 3
_CONFIRMATIONS = 3
_SAME_HEIGHT = 10.0
# Another peak is a rival if its log density is within _RIVAL_GAP of the best peak's, and it lies more than
# _RIVAL_DISTANCE standard deviations away.
_RIVAL_GAP = 10.0
_RIVAL_DISTANCE = 3.0
# When a rough climb and a whitened one stop, as a share of the height gained.
_TOLERANCES = (1e-9, 1e-13)
_LOOSE_TOLERANCES = (1e-4, 1e-5)
# A likelihood is focused again if the last rough climb, or whitened one, gained more than this.
_ROUGH_GAIN = 50.0
_FINE_GAIN = 2.0
_MOST_FOCUSINGS = 12


@dataclass(frozen=True, eq=False)
class Mode:
    map_values: np.ndarray
    has_rival: bool
    _measure: Callable[[], Geometry]

    @cached_property
    def geometry(self) -> Geometry:
        """The shape that samplers use. It is measured on first use, since a fold does not need it."""
        return self._measure()


def curvature(gradient: Gradient, point: np.ndarray, step: float = 1e-4) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues and eigenvectors of minus the Hessian, found by central differences.

    Each eigenvalue is replaced by its absolute value, and raised to at least _LEAST_CURVATURE.
    """

    def change(centre: np.ndarray, move: np.ndarray) -> np.ndarray:
        return gradient(centre - move)[1] - gradient(centre + move)[1]

    def hessian(centre: np.ndarray) -> np.ndarray:
        rows = np.reshape([change(centre, move) for move in np.eye(len(point)) * step], (len(point),) * 2)
        return (rows + rows.T) / (4 * step)

    eigenvalues, eigenvectors = np.linalg.eigh(hessian(point))
    # Trees of every size crease the density at the recursion limit, and a peak may lie on the crease. The
    # slope then jumps, and changes hardly more over a long step than over a short one.
    if len(point) and eigenvalues[-1] > 1:
        jump = change(point, eigenvectors[:, -1] * step * _LONG_STEP)
        if np.linalg.norm(jump) < eigenvalues[-1] * step * _LONG_STEP / 2:
            aside = jump / np.linalg.norm(jump) * step * _LONG_STEP
            smooth = (hessian(point - aside) + hessian(point + aside)) / 2
            # Across the crease the density is Laplace's, whose variance is 8 / jump ** 2.
            eigenvalues, eigenvectors = np.linalg.eigh(smooth + np.outer(jump, jump) / 8)
    return np.maximum(np.abs(eigenvalues), _LEAST_CURVATURE), eigenvectors


def _climb(
    gradient: Gradient,
    start: np.ndarray,
    scale: np.ndarray | None = None,
    tolerances: tuple[float, float] = _TOLERANCES,
) -> tuple[float, np.ndarray]:
    """Maximise a log density by L-BFGS from `start`, and return the maximum and where it lies.

    Passing a `scale` matrix that whitens the density makes the search quick and precise.
    """
    basis = np.eye(len(start)) if scale is None else scale
    level = gradient(start)[0]
    if not len(start):
        return level, start

    def objective(move: np.ndarray) -> tuple[float, np.ndarray]:
        point = start + basis @ move
        inside = np.clip(point, -_LARGEST_RATIO, _LARGEST_RATIO)
        value, slope = gradient(inside)
        if not np.isfinite(value + slope.sum()):
            return 1e30, np.zeros_like(move)
        excess = point - inside
        return level - value + excess @ excess, (2 * excess - slope * (excess == 0)) @ basis

    options = {"maxiter": 3000, "maxcor": 30, "ftol": tolerances[scale is not None], "gtol": 1e-6}
    result = minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return level - result.fun, np.clip(start + basis @ result.x, -_LARGEST_RATIO, _LARGEST_RATIO)


def _whitening(gradient: Gradient, point: np.ndarray) -> np.ndarray:
    eigenvalues, eigenvectors = curvature(gradient, point)
    return eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T


def ascend(
    likelihood: Likelihood, density: LogRatios, start: np.ndarray, scale: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Do as `_climb` does. A likelihood that is not exact is focused and climbed in turn."""
    if likelihood.is_exact:
        return _climb(density.gradient, start, scale)
    for _ in range(_MOST_FOCUSINGS):
        likelihood.focus(density.estimates(start)[None])
        before = density.value(start)
        level, start = _climb(density.gradient, start, scale, _LOOSE_TOLERANCES)
        if not level - before > (_ROUGH_GAIN if scale is None else _FINE_GAIN):
            break
    return level, start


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
        (_, best), *others = _search(likelihood, layout, starts or usual_starts(layout, rng), rng)
        posterior = LogRatios(likelihood, layout, all_but_largest(layout, best))
        if others:
            likelihood.focus(layout.estimates(best)[None])
        scale = _whitening(posterior.gradient, posterior.ratios(best))
        level, mode = ascend(likelihood, posterior, posterior.ratios(best), scale)
        on_simplexes = LogRatios(likelihood, layout, posterior.free, jacobian=False)
        map_values = posterior.estimates(ascend(likelihood, on_simplexes, mode, scale)[1])
        has_rival = any(_is_rival(peak, posterior, level, mode, scale) for peak in others)
    likelihood.check(map_values)
    return Mode(map_values, has_rival, partial(_geometry, posterior, mode, scale))


def _search(
    likelihood: Likelihood, layout: Components, starts: list[np.ndarray], rng: np.random.Generator
) -> list[Peak]:
    """Climb from each start. If they disagree, try further ones, and then go on from near the best."""
    population = layout.model.population
    peaks = _peaks(likelihood, layout, [_rules_first(likelihood, layout, starts[0]), *starts[1:]])
    failures = 0
    for _ in range(_FURTHER_STARTS * population.scattered_starts):
        if sum(peaks[0][0] - level < _SAME_HEIGHT for level, _ in peaks) >= min(_CONFIRMATIONS, len(peaks)):
            break
        peaks = sorted(
            [*peaks, *_peaks(likelihood, layout, [layout.scattered(rng)])], key=lambda peak: -peak[0]
        )
    is_rugged = peaks[0][0] - peaks[-1][0] > _RIVAL_GAP
    while is_rugged and failures < population.patience and len(peaks) < _MOST_PEAKS:
        (found,) = _peaks(likelihood, layout, [layout.shaken(peaks[0][1], rng)])
        failures = 0 if found[0] - peaks[0][0] > _RIVAL_GAP else failures + 1
        peaks = sorted([*peaks, found], key=lambda peak: -peak[0])
    return peaks


def _rules_first(likelihood: Likelihood, layout: Components, start: np.ndarray) -> np.ndarray:
    """Climb in the rules alone. While they fit badly, a lapse would rise to 1 and make them idle."""
    components = np.maximum(layout.of(start), 1e-8)
    posterior = LogRatios(likelihood, layout, all_but_largest(layout, components))
    rules = layout.of_estimate[
        [label.nonterminal is not None and not label.term for label in layout.model.labels]
    ]
    is_rule = np.isin(posterior.free, rules)
    if is_rule.all() or not is_rule.any():
        return start
    likelihood.focus(start[None])
    ratios = _climb(
        posterior.gradient, posterior.ratios(components), np.diag(is_rule * 1.0), _LOOSE_TOLERANCES
    )[1]
    return posterior.estimates(ratios)


def usual_starts(layout: Components, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the initial estimates, and random perturbations of them."""
    model = layout.model
    return [
        model.initial_estimates,
        *(layout.scattered(rng) for _ in range(model.population.scattered_starts)),
    ]


def _peaks(likelihood: Likelihood, layout: Components, starts: list[np.ndarray]) -> list[Peak]:
    """Climb roughly from each vector of estimates. Return the peaks reached, the highest first."""
    points = [np.maximum(layout.of(values), 1e-8) for values in starts]
    rough = LogRatios(likelihood, layout, all_but_largest(layout, points[0]))
    climbs = [ascend(likelihood, rough, rough.ratios(point)) for point in points]
    return [
        (level, rough.components(ratios)) for level, ratios in sorted(climbs, key=lambda climb: -climb[0])
    ]


def _is_rival(peak: Peak, posterior: LogRatios, level: float, mode: np.ndarray, scale: np.ndarray) -> bool:
    layout = posterior.layout
    estimates = layout.model.population.aligned(layout.estimates(peak[1]), posterior.estimates(mode))
    return bool(
        level - peak[0] < _RIVAL_GAP
        and not _is_running_away(layout, estimates)
        and np.linalg.norm(np.linalg.solve(scale, posterior.ratios(layout.of(estimates)) - mode))
        > _RIVAL_DISTANCE
    )


def _is_running_away(layout: Components, values: np.ndarray) -> bool:
    """Return whether the prior's penalty on runaway recursion is appreciable at these estimates."""
    return bool(layout.runaway_penalty(values) > _RUNNING_AWAY)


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
    _, peak = _climb(gradient, np.zeros(len(mode)))
    return first._replace(centre=origin + first.scale @ peak, scale=first.scale @ _whitening(gradient, peak))
