"""Summaries of a fit's draws."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from lotfit.query.draws import thinned
from lotfit_workers.inference.clustering import Clustering
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood

PREDICTION_DRAWS = 400
_CHECKED_DRAWS = 32
_PREDICTION_ELEMENTS = 50_000_000
_CONFOUNDED = -0.8
_UNINFORMED = 0.75


class Estimate(NamedTuple):
    """A row of the table of estimates. A named parameter has no nonterminal."""

    position: int
    nonterminal: str | None
    name: str
    class_: int | None
    term: str | None
    initial: float
    map: float
    mean: float
    sd: float
    q05: float
    q95: float
    r_hat: float | None
    ess_bulk: float | None
    ess_tail: float | None
    flag: str | None
    clustered_se: float | None = None
    clustered_q05: float | None = None
    clustered_q95: float | None = None

    def record(self) -> dict[str, Any]:
        return {name.rstrip("_"): value for name, value in self._asdict().items()}


def convergence(draws: np.ndarray) -> dict[str, float | None]:
    """Diagnose one estimate's draws, of shape (chains, draws). R-hat needs two chains."""
    from arviz_stats.base import array_stats

    if np.ptp(draws) == 0 or draws.shape[1] < 8:
        return dict.fromkeys(["r_hat", "ess_bulk", "ess_tail"])
    with np.errstate(all="ignore"):
        return {
            "r_hat": float(array_stats.rhat(draws)) if len(draws) > 1 else None,
            "ess_bulk": float(array_stats.ess(draws, method="bulk")),
            "ess_tail": float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95))),
        }


def describe(draws: np.ndarray) -> dict[str, float]:
    low, high = np.quantile(draws, [0.05, 0.95]).tolist()
    return {"mean": float(draws.mean()), "q05": low, "q95": high}


def clustered_interval(
    mean: float, error: float, participants: int, is_probability: bool, is_effect: bool
) -> dict[str, float]:
    """Return a 90% t interval on the log odds or the log, which keeps it within the possible values."""
    reach = stdtrit(participants - 1, 0.95) * error * np.array([-1, 1])
    if is_effect:
        ends = mean + reach
    elif is_probability:
        ends = expit(logit(mean) + (reach / (mean * (1 - mean)) if 0 < mean < 1 else np.zeros(2)))
    else:
        ends = mean * np.exp(reach / mean)
    return {"clustered_se": float(error), "clustered_q05": float(ends[0]), "clustered_q95": float(ends[1])}


def summarise_draws(
    layout: Components, draws: np.ndarray, map_values: np.ndarray, clustering: Clustering | None
) -> list[Estimate]:
    """`draws` has shape (chains, draws, reported estimates). Classes come out numbered by size."""
    model, population, estimates = layout.model, layout.model.population, []
    derived, (initial, map_values) = (
        len(population.derived),
        map(population.reported, (model.initial_estimates, map_values)),
    )
    flags = _flags(layout, draws[..., derived:])
    # The mean over classes has a flag only if every class has it.
    in_classes = [set(flags[at : len(flags) - model.classes : derived]) for at in range(derived)]
    flags = [*(each.pop() if len(each) == 1 else None for each in in_classes), *flags]
    numbers = population.class_numbers(draws[..., derived:].mean(axis=(0, 1)))
    for position, label in enumerate(model.reported_labels):
        own = np.ascontiguousarray(draws[..., position])
        summary: dict[str, Any] = {"initial": float(initial[position]), "map": float(map_values[position])}
        summary |= {
            **describe(own),
            "sd": float(own.std(ddof=1)),
            **convergence(own),
            "flag": flags[position],
        }
        if clustering:
            error, people = clustering.standard_error[position], len(clustering.influence)
            like = position - derived if position >= derived else position
            is_probability = layout.is_normalised[layout.of_estimate[like]]
            summary |= clustered_interval(
                summary["mean"], error, people, is_probability, layout.is_effect[like]
            )
        label = label._replace(class_=numbers.get(label.class_))
        estimates.append(Estimate(position, *label, **summary))
    return estimates


def shortfall(likelihood: Likelihood, draws: np.ndarray) -> float | None:
    return likelihood.shortfall(thinned(draws, _CHECKED_DRAWS))


def posterior_predictions(
    likelihood: Likelihood, draws: np.ndarray, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """Return the posterior mean and 90% interval of P(yes), as grids of this shape."""
    chosen = thinned(draws, int(np.clip(_PREDICTION_ELEMENTS // np.prod(shape), 40, PREDICTION_DRAWS)))
    # The mean is summed in full precision; the quantiles need far less.
    mean, (low, high) = np.zeros(shape), np.empty((2, *shape))
    # A large grid is taken in parts, at the price of predicting again for each.
    stimuli_at_once = max(_PREDICTION_ELEMENTS // (len(chosen) * shape[1]), 1)
    for first in range(0, shape[0], stimuli_at_once):
        part = slice(first, first + stimuli_at_once)
        each = np.empty((len(chosen), *mean[part].shape), np.float32)
        for estimates, row in zip(chosen, each, strict=True):
            row[:] = p_yes = likelihood.predict_nearby(estimates)[part]
            mean[part] += p_yes / len(chosen)
        low[part], high[part] = np.quantile(each, [0.05, 0.95], axis=0, overwrite_input=True)
    return {"p_mean": mean, "p_q05": low, "p_q95": high}


def _resembles_prior(layout: Components, draws: np.ndarray) -> np.ndarray:
    """Say for each estimate whether its draws, of shape (draws, estimates), are much like its prior's."""
    component, compared = layout.of_estimate, draws.copy()
    total = layout.group_sums(layout.shapes, unbounded=1.0)[component]
    prior_mean = (layout.shapes / layout.multiplicity)[component] / total
    prior_sd = np.sqrt(prior_mean * (1 - prior_mean) / (total + 1))
    for position in np.flatnonzero(~layout.is_normalised[component]):
        prior_mean[position], prior_sd[position] = layout.unbounded[component[position]].log_moments
        if layout.is_effect[position]:
            rules = np.count_nonzero(layout.group == layout.group[component[position]])
            prior_sd[position] *= np.sqrt(1 - (rules > 1) / rules)
        else:
            compared[:, position] = np.log(draws[:, position])
    is_as_wide = compared.std(axis=0) > _UNINFORMED * prior_sd
    return is_as_wide & (np.abs(compared.mean(axis=0) - prior_mean) < prior_sd / 2)


def _flags(layout: Components, all_draws: np.ndarray) -> list[str | None]:
    draws, component = thinned(all_draws, 4000), layout.of_estimate
    group, names = layout.group[component], [label.name for label in layout.model.labels]
    like_prior = _resembles_prior(layout, draws)
    with np.errstate(all="ignore"):
        opposed = np.atleast_2d(np.corrcoef(draws.T)) < _CONFOUNDED if len(names) else np.empty((0, 0))
    flags: list[str | None] = []
    for one in range(len(names)):
        twins = [
            names[other]
            for other in np.flatnonzero(group == group[one]).tolist()
            if other != one
            and (
                component[one] == component[other]
                or opposed[one, other]
                and not layout.is_effect[one]
                and _trade_off(draws[:, [one, other]])
            )
        ]
        uninformed = "not informed by the data" if like_prior[one] else None
        flags.append(f"cannot be told from {', '.join(twins)}" if twins else uninformed)
    return flags


def _trade_off(pair: np.ndarray) -> bool:
    """Two rules with nearly all the probability must correlate negatively, so set them against the rest."""
    rest = 1 - pair.sum(axis=1, keepdims=True)
    return bool(rest.min() > 1e-9 and np.corrcoef((pair / rest).T)[0, 1] < _CONFOUNDED)
