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
    yeses = pointer(yes_counts)
    noes = pointer(no_counts)
    attending = 1.0 - lapse
    whole_score = lapse_slope = guess_slope = 0.0
    for block in range(blocks):
        sums = pointer(mass[block])
        scale = 1.0 / load(sums, targets)
        score = spread(0.0)
        slope_sum = spread(0.0)
        weighted_sum = spread(0.0)
        for target in range(targets):
            q = load(sums, target) * scale
            yes = load(yeses, block * targets + target)
            no = load(noes, block * targets + target)
            p_yes = at_least(q * attending + lapse * guess, SMALLEST_PROBABILITY)
            p_no = at_least(1.0 - p_yes, SMALLEST_PROBABILITY)
            log_yes, log_no, reciprocal = logs_and_reciprocal(p_yes, p_no)
            slope = (yes * p_no - no * p_yes) * reciprocal
            score = score + yes * log_yes + no * log_no
            slope_sum = slope_sum + slope
            weighted_sum = weighted_sum + slope * q
            store(sums, target, slope * scale * attending)
        store(sums, targets, weighted_sum * scale * (lapse - 1.0))
        lapse_slope += guess * total(slope_sum) - total(weighted_sum)
        guess_slope += lapse * total(slope_sum)
        whole_score += total(score)
    return whole_score, lapse_slope, guess_slope


@kernel
def score_choices(
    mass: np.ndarray, counts: np.ndarray, rates: np.ndarray, lapse: float, in_rates: np.ndarray
) -> tuple[float, float]:
    """Do as `score_counts` does, with a bit for each choice. Add the base rates' slopes to `in_rates`.

    The counts have shape (choices, blocks, targets, lanes). Return the log likelihood and its slope in lapse.
    """
    choices, blocks, targets, _ = counts.shape
    given = pointer(counts)
    attending = 1.0 - lapse
    score = spread(0.0)
    in_lapse = spread(0.0)
    for block in range(blocks):
        sums = pointer(mass[block])
        scale = 1.0 / load(sums, targets * choices)
        in_total = spread(0.0)
        for target in range(targets):
            first = target * choices
            defined = spread(0.0)
            for choice in range(choices):
                defined = defined + load(sums, first + choice)
            defined = defined * scale
            guessing = lapse + at_least(1.0 - defined, 0.0) * attending
            in_guessing = spread(0.0)
            weighted = spread(0.0)
            for choice in range(choices):
                count = load(given, (choice * blocks + block) * targets + target)
                slope = spread(0.0)
                # Among many choices, most are given by nobody.
                if total(count):
                    q = load(sums, first + choice) * scale
                    p = at_least(q * attending + guessing * rates[choice], SMALLEST_PROBABILITY)
                    score = score + count * logs_and_reciprocal(p, spread(1.0))[0]
                    slope = count / p
                    in_guessing = in_guessing + slope * rates[choice]
                    weighted = weighted + slope * q
                    in_rates[choice] += total(slope * guessing)
                store(sums, first + choice, slope)
            for choice in range(choices):
                store(sums, first + choice, (load(sums, first + choice) - in_guessing) * scale * attending)
            in_total = in_total + in_guessing * defined - weighted
        in_lapse = in_lapse + in_total
        store(sums, targets * choices, in_total * scale * attending)
    return total(score), total(in_lapse)
