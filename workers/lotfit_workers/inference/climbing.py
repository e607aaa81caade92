"""Climb a log density to a peak, and measure its shape there."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import LogRatios

Gradient = Callable[[np.ndarray], tuple[float, np.ndarray]]

_LARGEST_RATIO = 35.0
_LEAST_CURVATURE = 0.05
_LONG_STEP = 20
# When a rough climb and a whitened one stop, as a share of the height gained.
_TOLERANCES = (1e-9, 1e-13)
LOOSE_TOLERANCES = (1e-4, 1e-5)
# A likelihood is focused again if the last rough climb, or whitened one, gained more than this.
_ROUGH_GAIN = 50.0
_FINE_GAIN = 2.0
_MOST_FOCUSINGS = 12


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


def climb(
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


def whitening(gradient: Gradient, point: np.ndarray) -> np.ndarray:
    eigenvalues, eigenvectors = curvature(gradient, point)
    return eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T


def ascend(
    likelihood: Likelihood, density: LogRatios, start: np.ndarray, scale: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Do as `climb` does. A likelihood that is not exact is focused and climbed in turn."""
    if likelihood.is_exact:
        return climb(density.gradient, start, scale)
    for _ in range(_MOST_FOCUSINGS):
        likelihood.focus(density.estimates(start)[None])
        before = density.value(start)
        level, start = climb(density.gradient, start, scale, LOOSE_TOLERANCES)
        if not level - before > (_ROUGH_GAIN if scale is None else _FINE_GAIN):
            break
    return level, start
