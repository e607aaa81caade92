"""How well predictions match people. A metric that is undefined on the cells at hand is None.

Predictions and hits have the shape (cells, bits), and totals (cells,).
"""

import numpy as np
import scipy  # It loads scipy.special on first use, which most scripts never reach.

from lotfit.model.choices import Choices

BINS = 10
_LEAST_SD = 1e-6


def signed_r2(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return the squared correlation with the correlation's sign, so that predicting backwards shows."""
    # Two points always lie on a line, and a spread of rounding errors is no spread.
    if len(first) < 3 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return None
    correlation = float(np.corrcoef(first, second)[0, 1])
    return correlation * abs(correlation)


def bin_of(p: np.ndarray) -> np.ndarray:
    return np.minimum((p * BINS).astype(int), BINS - 1)


def r2_binned(p: np.ndarray, share: np.ndarray) -> float | None:
    _, bins, sizes = np.unique(bin_of(p), return_inverse=True, return_counts=True)
    return signed_r2(np.bincount(bins, p) / sizes, np.bincount(bins, share) / sizes)


def noise_ceiling(yes: np.ndarray, total: np.ndarray) -> float | None:
    """It covers the same cells as r2_cells. A cell with one response takes the others' mean variance."""
    share = yes / total
    repeated = total >= 2
    if not repeated.any() or np.ptp(share) == 0:
        return None
    variance = share * (1 - share) * total / np.maximum(total - 1, 1)
    variance[~repeated] = variance[repeated].mean()
    # By chance the cells may differ less than their noise alone would make them.
    return max(float(1 - np.mean(variance / total) / np.var(share)), 0.0)


def constant_log_scores(
    choices: Choices, hits: np.ndarray, total: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Score each row by a prediction that is the same for all, and is learnt from the `known` rows.

    Hits that are not whole numbers are ratings, for which the prediction is a normal distribution.
    """
    if hits.dtype.kind == "f":
        return normal_log_density(hits, hits[known].mean(), max(hits[known].std(), _LEAST_SD))[:, 0]
    # A choice that is given only in the other rows must not be impossible.
    counts = choices.completed(hits[known].sum(axis=0), total[known].sum()).astype(float)
    counts[(counts == 0) & choices.completed(hits, total).any(axis=0)] = 0.5
    return choices.log_scores(counts[-choices.bits :] / counts.sum(), hits, total)


def normal_log_density(value: np.ndarray, mean: np.ndarray, sd: float) -> np.ndarray:
    return -0.5 * ((value - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def score_cells(
    choices: Choices,
    p: np.ndarray,
    hits: np.ndarray,
    total: np.ndarray,
    joint: float | None = None,
    are_ratings: bool = False,
) -> dict[str, float | None]:
    """`joint` is the log probability of all the responses. Without it, each cell's counts are multinomial."""
    log_probability = float(choices.log_scores(p, hits, total).sum() if joint is None else joint)
    # The multinomial coefficients belong to the data, so every model of them gets the same.
    gammaln = scipy.special.gammaln
    coefficients = gammaln(total + 1).sum() - gammaln(choices.completed(hits, total) + 1).sum()
    predicted, given, asked = compared(choices, p, hits, total)
    # An upgrade works the log likelihood out afresh from the stored log score, and must round as this does.
    log_score = log_probability / float(total.sum())
    return {
        "responses": int(total.sum()),
        "log_likelihood": log_score * float(total.sum()) + (0 if are_ratings else float(coefficients)),
        "log_score": log_score,
        "r2_cells": signed_r2(predicted, given / asked),
        "r2_binned": r2_binned(predicted, given / asked),
        "noise_ceiling": None if are_ratings else noise_ceiling(given, asked),
        "rmse": float(np.sqrt(np.mean((predicted - given / asked) ** 2))),
    }


def compared(choices: Choices, p: np.ndarray, hits: np.ndarray, total: np.ndarray) -> list[np.ndarray]:
    """Return flat arrays over the pairs of cell and choice that R² runs over."""
    return [choices.compared(array).ravel() for array in np.broadcast_arrays(p, hits, total[:, None])]
