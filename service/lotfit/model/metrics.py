"""How well predictions match people. A metric that is undefined on the cells at hand is None."""

import numpy as np
import scipy  # It loads scipy.special on first use, which most scripts never reach.

BINS = 10
_LEAST_SD = 1e-6


def cell_log_scores(p: np.ndarray, yes: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Return each cell's log probability of its responses, without the binomial coefficient."""
    return scipy.special.xlogy(yes, p) + scipy.special.xlog1py(total - yes, -p)


def log_likelihood(log_score: float, yes: np.ndarray, total: np.ndarray, are_ratings: bool) -> float:
    """The binomial coefficients belong to the data, so every model of them gets the same."""
    whole = log_score * float(total.sum())
    if are_ratings:
        return whole
    gammaln = scipy.special.gammaln
    return whole + float((gammaln(total + 1) - gammaln(yes + 1) - gammaln(total - yes + 1)).sum())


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
    share, repeated = yes / total, total >= 2
    if not repeated.any() or np.ptp(share) == 0:
        return None
    variance = share * (1 - share) * total / np.maximum(total - 1, 1)
    variance[~repeated] = variance[repeated].mean()
    # By chance the cells may differ less than their noise alone would make them.
    return max(float(1 - np.mean(variance / total) / np.var(share)), 0.0)


def constant_log_scores(answers: np.ndarray, total: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Score each row by a prediction that is the same for all, and is learnt from the `known` rows.

    Whole numbers are yes counts. Others are ratings, for which the prediction is a normal distribution.
    """
    mean = answers[known].sum() / total[known].sum()
    if answers.dtype.kind != "f":
        return cell_log_scores(mean, answers, total)
    return normal_log_density(answers, mean, max(answers[known].std(), _LEAST_SD))


def normal_log_density(value: np.ndarray, mean: np.ndarray, sd: float) -> np.ndarray:
    return -0.5 * ((value - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def score_cells(
    p: np.ndarray, yes: np.ndarray, total: np.ndarray, joint: float | None = None, are_ratings: bool = False
) -> dict[str, float | None]:
    """`joint` is the log probability of all the responses. Without it, each cell's count is binomial."""
    share = yes / total
    log_score = float((cell_log_scores(p, yes, total).sum() if joint is None else joint) / total.sum())
    return {
        "responses": int(total.sum()),
        "log_likelihood": log_likelihood(log_score, yes, total, are_ratings),
        "log_score": log_score,
        "r2_cells": signed_r2(p, share),
        "r2_binned": r2_binned(p, share),
        "noise_ceiling": None if are_ratings else noise_ceiling(yes, total),
        "rmse": float(np.sqrt(np.mean((p - share) ** 2))),
    }
