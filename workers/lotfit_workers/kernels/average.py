"""The binomial log likelihood of yes counts, given the posterior mass on each target."""

import numpy as np

from lotfit_workers.kernels.compiling import kernel, pointer
from lotfit_workers.kernels.lanes import at_least, load, logs_and_reciprocal, spread, store, total

SMALLEST_PROBABILITY = 1e-150


@kernel
def score_counts(
    mass: np.ndarray, yes_counts: np.ndarray, no_counts: np.ndarray, lapse: float, guess: float
) -> tuple[float, float, float]:
    """Return the log likelihood, and its derivatives with respect to lapse and guess.

    The counts have shape (blocks, targets, lanes). `mass` has shape (blocks, targets + 1, lanes): the
    unnormalised posterior mass of the hypotheses that contain each target, and then the total mass. It is
    overwritten with the derivative of the log likelihood with respect to each of its entries.
    """
    blocks, targets, _ = yes_counts.shape
    whole_score = lapse_slope = guess_slope = 0.0
    for block in range(blocks):
        sums, yeses, noes = pointer(mass[block]), pointer(yes_counts[block]), pointer(no_counts[block])
        scale = 1.0 / load(sums, targets)
        score, slope_sum, weighted_sum = spread(0.0), spread(0.0), spread(0.0)
        for target in range(targets):
            q, yes, no = load(sums, target) * scale, load(yeses, target), load(noes, target)
            p_yes = at_least(q * (1 - lapse) + lapse * guess, SMALLEST_PROBABILITY)
            p_no = at_least(1.0 - p_yes, SMALLEST_PROBABILITY)
            log_yes, log_no, reciprocal = logs_and_reciprocal(p_yes, p_no)
            slope = (yes * p_no - no * p_yes) * reciprocal
            score = score + yes * log_yes + no * log_no
            slope_sum, weighted_sum = slope_sum + slope, weighted_sum + slope * q
            store(sums, target, slope * scale * (1 - lapse))
        store(sums, targets, weighted_sum * scale * (lapse - 1))
        lapse_slope += guess * total(slope_sum) - total(weighted_sum)
        guess_slope += lapse * total(slope_sum)
        whole_score += total(score)
    return whole_score, lapse_slope, guess_slope
