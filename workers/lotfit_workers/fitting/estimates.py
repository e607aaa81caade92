"""Summaries of draws, and what they say about trusting a fit."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtrit

from lotfit.query.draws import thinned
from lotfit_workers.fitting.clustering import Clustering
from lotfit_workers.fitting.parameters import Parameters

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_COVERAGE = 0.9
_CONFOUNDED = -0.8
_UNINFORMED = 0.75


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


def labels(parameters: Parameters) -> list[tuple[str | None, str]]:
    return [*parameters.grammar.fitted_labels, *((None, name) for name in parameters.fitted_noise)]


def describe(draws: np.ndarray) -> dict[str, float]:
    low, high = np.quantile(draws, [0.05, 0.95]).tolist()
    return {"mean": float(draws.mean()), "q05": low, "q95": high}


def clustered_interval(mean: float, error: float, participants: int) -> dict[str, float]:
    """A 90% t interval on the log odds, which keeps it between 0 and 1."""
    reach = stdtrit(participants - 1, 0.95) * error / (mean * (1 - mean)) if 0 < mean < 1 else 0.0
    low, high = expit(logit(mean) + np.array([-reach, reach])).tolist()
    return {"clustered_se": float(error), "clustered_q05": low, "clustered_q95": high}


def estimate_records(
    parameters: Parameters, draws: np.ndarray, map_values: np.ndarray, clustering: Clustering | None
) -> list[dict[str, Any]]:
    """`draws` has shape (chains, draws, values)."""
    records, initial, flags = [], parameters.initial_values, _flags(parameters, draws)
    for position, (nonterminal, name) in enumerate(labels(parameters)):
        own = np.ascontiguousarray(draws[..., position])
        record: dict[str, Any] = {"position": position, "nonterminal": nonterminal, "name": name}
        record |= {"initial": float(initial[position]), "map": float(map_values[position]), **describe(own)}
        record |= {"sd": float(own.std(ddof=1)), **convergence(own), "flag": flags[position]}
        if clustering:
            error = clustering.standard_error[position]
            record |= clustered_interval(record["mean"], error, len(clustering.influence))
        records.append(record)
    return records


def _flags(parameters: Parameters, all_draws: np.ndarray) -> list[str | None]:
    draws, component = thinned(all_draws, 4000), parameters.value_component
    group, names = parameters.group[component], [name for _, name in labels(parameters)]
    shape = (parameters.shapes / parameters.multiplicity)[component]
    total = np.bincount(parameters.group, parameters.shapes)[group]
    prior_mean = shape / total
    prior_sd = np.sqrt(prior_mean * (1 - prior_mean) / (total + 1))
    like_prior = (draws.std(axis=0) > _UNINFORMED * prior_sd) & (
        np.abs(draws.mean(axis=0) - prior_mean) < prior_sd / 2
    )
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
                and _trade_off(draws[:, [one, other]])
            )
        ]
        uninformed = "not informed by the data" if like_prior[one] else None
        flags.append(f"cannot be told from {', '.join(twins)}" if twins else uninformed)
    return flags


def _trade_off(pair: np.ndarray) -> bool:
    """Two rules that fill their simplex are bound to be opposed, so measure them against the rest."""
    rest = 1 - pair.sum(axis=1, keepdims=True)
    return bool(rest.min() > 1e-9 and np.corrcoef((pair / rest).T)[0, 1] < _CONFOUNDED)


def warnings_for(
    records: list[dict[str, Any]], divergences: int, coverage: float | None, notes: dict
) -> list[str]:
    warnings = []
    varying = [record for record in records if record["initial"] < 1]
    r_hats = [record for record in varying if record["r_hat"] is not None and not np.isnan(record["r_hat"])]
    if len(r_hats) < len(varying):
        warnings.append(
            "Convergence cannot be checked: R-hat needs 2 chains or more, of 8 draws or more, that move."
        )
    if r_hats and (worst := max(r_hats, key=lambda record: record["r_hat"]))["r_hat"] > MAX_R_HAT:
        warnings.append(
            f"The chains disagree: R-hat is {worst['r_hat']:.3f} for {worst['name']}, above {MAX_R_HAT}. "
            "Do not trust the estimates yet; get more draws with `lotfit extend`."
        )
    sizes = [record for record in varying if record["ess_bulk"] is not None]
    if sizes and (worst := min(sizes, key=lambda record: record["ess_bulk"]))["ess_bulk"] < MIN_ESS:
        warnings.append(
            f"Too few effective draws: {worst['ess_bulk']:.0f} for {worst['name']}, below {MIN_ESS}. "
            "Do not trust the intervals yet; get more draws with `lotfit extend`."
        )
    if divergences:
        warnings.append(
            f"{divergences} transition(s) diverged, so part of the posterior may be missing. "
            "Fit again with a higher --target-accept, such as 0.95."
        )
    if notes.get("has_rival_mode"):
        warnings.append(
            "Another mode fits almost as well, and the chains may not visit it. Do not trust single rules."
        )
    if notes.get("is_running_away"):
        warnings.append(
            "The weights of recursive rules are pressed against the limit beyond which derivations may never "
            "end, so the prior, not the data, sets their sum."
        )
    if coverage is not None and coverage < MIN_COVERAGE:
        remedy = "Search longer" if "rounds" in notes else "Use --refine"
        warnings.append(
            f"Under the fitted weights the space holds only {coverage:.0%} of the median posterior, "
            f"so the estimates may be off by more than their intervals. {remedy}."
        )
    if notes.get("settled") is False:
        warnings.append("The estimates were still moving when refinement stopped. Raise --refine-rounds.")
    return warnings
