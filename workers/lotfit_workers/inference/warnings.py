"""Reasons not to trust a fit, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from lotfit.specs.fit import FitNotes
from lotfit_workers.inference.estimates import Estimate

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_COVERAGE = 0.9


def warnings_for(
    estimates: Sequence[Estimate], divergences: int, coverage: float | None, notes: FitNotes
) -> list[str]:
    return [*_about_chains(estimates, divergences), *_about_mode(notes), *_about_space(coverage, notes)]


def _about_chains(estimates: Sequence[Estimate], divergences: int) -> Iterator[str]:
    # The only rule of a nonterminal always has the probability 1.
    varying = [each for each in estimates if each.nonterminal is None or each.initial < 1]
    r_hats = [
        (each.r_hat, each.name) for each in varying if each.r_hat is not None and not np.isnan(each.r_hat)
    ]
    if len(r_hats) < len(varying):
        yield "Convergence cannot be checked: R-hat needs 2 chains or more, of 8 draws or more, that move."
    r_hat, name = max(r_hats, key=lambda pair: pair[0], default=(1.0, ""))
    if r_hat > MAX_R_HAT:
        yield (
            f"The chains disagree: R-hat is {r_hat:.3f} for {name}, above {MAX_R_HAT}. "
            "Do not trust the estimates yet; get more draws with `lotfit extend`."
        )
    sizes = [(each.ess_bulk, each.name) for each in varying if each.ess_bulk is not None]
    size, name = min(sizes, key=lambda pair: pair[0], default=(np.inf, ""))
    if size < MIN_ESS:
        yield (
            f"Too few effective draws: {size:.0f} for {name}, below {MIN_ESS}. "
            "Do not trust the intervals yet; get more draws with `lotfit extend`."
        )
    if divergences:
        yield (
            f"{divergences} transition(s) diverged, so part of the posterior may be missing. "
            "Fit again with a higher --target-accept, such as 0.95."
        )


def _about_mode(notes: FitNotes) -> Iterator[str]:
    if notes.has_rival_mode:
        yield "Another mode fits almost as well, and the chains may not visit it. Do not trust single rules."
    if notes.is_running_away:
        yield (
            "The weights of recursive rules are pressed against the limit beyond which derivations may never "
            "end, so the prior, not the data, sets their sum."
        )


def _about_space(coverage: float | None, notes: FitNotes) -> Iterator[str]:
    if coverage is not None and coverage < MIN_COVERAGE:
        remedy = "Use --refine" if notes.rounds is None else "Search longer"
        yield (
            f"Under the fitted weights the space holds only {coverage:.0%} of the median posterior, "
            f"so the estimates may be off by more than their intervals. {remedy}."
        )
    if notes.settled is False:
        yield "The estimates were still moving when refinement stopped. Raise --refine-rounds."
