"""Reasons not to trust a fit, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lotfit.model.sum_errors import MAX_Q_ERROR
from lotfit.specs.fit import FitNotes
from lotfit.text import listed

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_COVERAGE = 0.9
# The ceiling is itself an estimate, so the true model's r2_cells may pass it by a little.
MAX_ABOVE_CEILING = 0.1
MAX_SHORTFALL = 0.25
_PRINTED_PRECISION = 1e-4

_NEEDED_FOR = {
    "r2_cells": "at least 3 cells, which differ both in the prediction and in people's share of yes",
    "r2_binned": "predictions in at least 3 of its 10 bins, with different shares of yes",
    "noise_ceiling": "a cell with at least 2 responses, and cells that differ in their share of yes",
}


class Convergence(NamedTuple):
    """How well the chains have sampled one estimate. None means that it could not be worked out."""

    name: str
    r_hat: float | None
    ess_bulk: float | None
    ess_tail: float | None


class SpaceError(NamedTuple):
    """How far a summed space's q lies from that of fresh chains, less their noise, and that noise."""

    q_error: float
    q_noise: float


class Findings(NamedTuple):
    """What a finished fit is judged by. `scores` and the median `coverage` are those at the MAP.

    `chance` is the log score of giving every choice the same probability.
    """

    estimates: Sequence[Convergence]
    divergences: int
    coverage: float | None
    scores: Mapping[str, Any]
    chance: float
    notes: FitNotes
    are_ratings: bool = False
    has_prior_exponent: bool = False
    space_error: SpaceError | None = None


def warnings_for(fit: Findings) -> list[str]:
    return [
        *_about_chains(fit.estimates, fit.divergences),
        *_about_mode(fit.notes),
        *_about_space(None if fit.space_error else fit.coverage, fit.notes, fit.has_prior_exponent),
        *_about_sums(fit.space_error),
        *_about_scores(fit.scores, fit.chance, fit.are_ratings),
    ]


def lack_of_convergence(estimates: Sequence[Convergence]) -> list[str]:
    """Return a sentence for each diagnostic that some estimate fails."""

    def known(measure: str) -> list[tuple[float, str]]:
        values = ((getattr(estimate, measure), estimate.name) for estimate in estimates)
        return [(value, name) for value, name in values if value is not None]

    faults = []
    r_hat, name = max(known("r_hat"), key=lambda pair: pair[0], default=(1.0, ""))
    if r_hat >= MAX_R_HAT:
        faults.append(f"The chains disagree: R-hat is {r_hat:.3f} for {name}, above {MAX_R_HAT}.")
    for measure, where in (("ess_bulk", ""), ("ess_tail", " in the tails (tail ESS)")):
        size, name = min(known(measure), key=lambda pair: pair[0], default=(np.inf, ""))
        if size <= MIN_ESS:
            faults.append(f"Too few effective draws{where}: {size:.0f} for {name}, below {MIN_ESS}.")
    return faults


def _about_chains(estimates: Sequence[Convergence], divergences: int) -> Iterator[str]:
    if any(estimate.r_hat is None for estimate in estimates):
        yield "Convergence cannot be checked: R-hat needs 2 chains or more, of 8 draws or more, that move."
    for fault in lack_of_convergence(estimates):
        yield f"{fault} Do not trust the estimates yet; get more draws with `lotfit extend`."
    if divergences:
        yield (
            f"{divergences} transition(s) diverged, so part of the posterior may be missing. "
            "Fit again with a --target-accept nearer to 1."
        )


def _about_mode(notes: FitNotes) -> Iterator[str]:
    if notes.has_rival_mode:
        yield "Another mode fits almost as well, and the chains may not visit it. Do not trust single rules."
    if notes.is_running_away:
        yield (
            "The weights of recursive rules are pressed against the limit beyond which derivations may never "
            "end, so the prior, not the data, sets their sum."
        )


def _about_space(coverage: float | None, notes: FitNotes, has_prior_exponent: bool) -> Iterator[str]:
    if coverage is not None and has_prior_exponent:
        yield (
            "The search and its coverage know nothing of the prior exponent. One below 1 favours the "
            "improbable hypotheses that a search leaves out, so see whether a higher --search-keep gives the "
            "same estimates."
        )
    if hidden := notes.beyond_limit:
        yield (
            f"No hypothesis of up to {hidden.nodes} nodes gives the labels of the sequences "
            f"{listed(hidden.sequences, 200)}, though a larger one may, so the model cannot learn them. "
            "Extend the grammar with a higher max_nodes."
        )
    if (notes.shortfall or 0) > MAX_SHORTFALL:
        yield (
            "The chains left out hypotheses that seemed to matter to nobody, but at some draws those would "
            f"change the log likelihood by {notes.shortfall:.2g}. The intervals may be too narrow. "
            "The scores are exact."
        )
    if coverage is not None and coverage < MIN_COVERAGE:
        yield (
            f"Under the fitted weights the space holds only {coverage:.0%} of the median posterior, "
            "so the estimates may be off by more than their intervals. A default fit sums the whole grammar."
        )
    if notes.settled is False:
        yield "The estimates were still moving when refinement stopped. Raise --refine-rounds."


def _about_sums(error: SpaceError | None) -> Iterator[str]:
    if error and error.q_error > max(MAX_Q_ERROR, error.q_noise):
        yield (
            f"The space's q differs from an independent estimate by {error.q_error:.3f}, beyond its noise of "
            f"{error.q_noise:.3f}. Lower max_nodes, or raise --search-keep, which enlarges the space."
        )


def _about_scores(scores: Mapping[str, Any], chance: float, are_ratings: bool) -> Iterator[str]:
    baseline = scores["baseline"]
    constant = "mean rating" if are_ratings else "same shares"
    # A model that follows people's answers, at the wrong overall level, is poor. That is a finding.
    is_senseless = (scores["r2_cells"] or 0) <= 0 or not are_ratings and scores["log_score"] < chance
    if is_senseless and scores["log_score"] < baseline - _PRINTED_PRECISION:
        yield (
            f"The fit is worse than a constant baseline that always predicts the {constant}: its log_score "
            f"is {scores['log_score']:.4f}, against {baseline:.4f}. Do not take its estimates as a "
            "description of people. Try another grammar, or fit alpha, lapse and guess."
        )
    r2_cells = scores["r2_cells"]
    ceiling = scores["noise_ceiling"]
    if r2_cells is not None and ceiling is not None and r2_cells > ceiling + MAX_ABOVE_CEILING:
        yield (
            f"r2_cells ({r2_cells:.3f}) is well above the noise ceiling ({ceiling:.3f}). Either the model is "
            "fitting noise, or the ceiling is wrong because few cells have several independent responses. "
            "Judge the model on held-out data, with `lotfit compare`."
        )
    # Few cells often fill too few bins, and then r2_cells says all that there is to say.
    is_needless = {"noise_ceiling": are_ratings, "r2_binned": r2_cells is not None}
    for metric, needed in _NEEDED_FOR.items():
        if scores[metric] is None and not is_needless.get(metric):
            yield f"{metric} is undefined for these data. It needs {needed}."
