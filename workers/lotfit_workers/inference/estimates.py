"""Summaries of a fit's draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lotfit.model.parameters import Label
from lotfit.query.draws import thinned
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood

PREDICTION_DRAWS = 400
_CHECKED_DRAWS = 32
_PREDICTION_ELEMENTS = 50_000_000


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
    use: float | None = None
    use_q05: float | None = None
    use_q95: float | None = None

    @property
    def title(self) -> str:
        return Label(self.nonterminal, self.name, self.class_, self.term).title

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


def summarise_draws(
    layout: Components,
    draws: np.ndarray,
    map_values: np.ndarray,
    flags: Sequence[str | None],
    by_participant: np.ndarray | None,
) -> list[Estimate]:
    """`draws` has shape (chains, draws, reported estimates). Classes come out numbered by size.

    `by_participant` are draws that generalise over participants, if there are enough of those.
    """
    model = layout.model
    population = model.population
    estimates = []
    initial, map_values = map(population.reported, (model.initial_estimates, map_values))
    numbers = population.class_numbers(draws[..., len(population.derived) :].mean(axis=(0, 1)))
    for position, label in enumerate(model.reported_labels):
        own = np.ascontiguousarray(draws[..., position])
        summary: dict[str, Any] = {"initial": float(initial[position]), "map": float(map_values[position])}
        summary |= {**describe(own), "sd": float(own.std(ddof=1)), **convergence(own)}
        if by_participant is not None:
            clustered = np.ascontiguousarray(by_participant[..., position])
            summary |= {"clustered_se": float(clustered.std(ddof=1)), **_ends("clustered", clustered)}
        label = label._replace(class_=numbers.get(label.class_))
        estimates.append(Estimate(position, *label, **summary, flag=flags[position]))
    return estimates


def with_use(estimate: Estimate, uses: np.ndarray) -> Estimate:
    summary: dict[str, Any] = {"use": float(uses.mean()), **_ends("use", uses)}
    return estimate._replace(**summary)


def _ends(prefix: str, draws: np.ndarray) -> dict[str, float]:
    return {f"{prefix}_{end}": value for end, value in describe(draws).items() if end != "mean"}


def shortfall(likelihood: Likelihood, draws: np.ndarray) -> float | None:
    return likelihood.shortfall(thinned(draws, _CHECKED_DRAWS))


def posterior_predictions(
    likelihood: Likelihood, draws: np.ndarray, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """Return the posterior mean and 90% interval of the chances, as grids of this shape."""
    chosen = thinned(draws, int(np.clip(_PREDICTION_ELEMENTS // np.prod(shape), 40, PREDICTION_DRAWS)))
    # The mean is summed in full precision; the quantiles need far less.
    mean = np.zeros(shape)
    low, high = np.empty((2, *shape))
    # A large grid is taken in parts, at the price of predicting again for each.
    stimuli_at_once = max(_PREDICTION_ELEMENTS // (len(chosen) * shape[1]), 1)
    for first in range(0, shape[0], stimuli_at_once):
        part = slice(first, first + stimuli_at_once)
        by_draw = np.empty((len(chosen), *mean[part].shape), np.float32)
        for estimates, row in zip(chosen, by_draw, strict=True):
            row[:] = p = likelihood.predict_nearby(estimates)[part]
            mean[part] += p / len(chosen)
        low[part], high[part] = _ends_by_sorting(by_draw)
    return {"p_mean": mean, "p_q05": low, "p_q95": high}


def _ends_by_sorting(draws: np.ndarray) -> np.ndarray:
    """Return the 5% and 95% quantiles along the first axis, several times as fast as np.quantile does."""
    ordered = np.moveaxis(draws, 0, -1).copy()
    ordered.sort()
    share, below = np.modf(np.array([0.05, 0.95]) * (len(draws) - 1))
    low, high = (ordered.take(below.astype(int) + step, axis=-1, mode="clip") for step in (0, 1))
    return np.moveaxis(low + share * (high - low), -1, 0)
