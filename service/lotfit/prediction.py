"""What the learner makes of one set of examples."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.parameters import DEFAULTS
from lotfit.model.predictor import Predictor
from lotfit.model.trials import negatives, positives
from lotfit.model.universe.example_sets import with_negatives
from lotfit.query.draws import thinned
from lotfit.query.learning import best_hypotheses, generalisation
from lotfit.query.warnings import MIN_COVERAGE
from lotfit.queueing.predicting import WeightedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL_DRAWS = 200
# With a standard error below this, q is very probably within 0.01 of the whole grammar's.
_LARGEST_ERROR = 0.003


@dataclass(frozen=True, eq=False)
class Prediction:
    """`hypotheses` lists the most probable, and `generalisation` has q and P(yes) for each target.

    Under a fit both are at its MAP, and `generalisation` also has a 90% posterior interval for P(yes).

    `coverage` is the share of the posterior that the hypotheses at hand hold: 1 unless they were
    found by a search, and None if unknown. A fit predicts from those hypotheses alone. Without a fit, q and
    the posterior are those of the whole grammar.

    If `people_differ`, `generalisation` is their mean, and all else is for the central learner.
    """

    examples: tuple[int, ...]
    grammar: str
    alpha: float
    lapse: float
    guess: float
    hypotheses: pd.DataFrame
    generalisation: pd.DataFrame
    coverage: float | None = None
    negatives: tuple[int, ...] = ()
    size_exponent: float = 1.0
    prior_exponent: float = 1.0
    slope: float = 1.0
    people_differ: bool = False

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        ax: Any = None,
        labels: Mapping[str, str] | None = None,
        width: str | float | None = None,
    ) -> "Figure":
        """Return a figure of the best hypotheses and the generalisation. The arguments are as for a fit's."""
        from lotfit.report.figures import plot
        from lotfit.report.learner import prediction_figure

        return plot(partial(prediction_figure, prediction=self), path, ax, labels, width, is_wide=True)


def predict(
    weighted: WeightedModel,
    given: str | int | Iterable[int],
    denied: str | int | Iterable[int] | None,
    top: int,
) -> Prediction:
    """May queue a search for the examples."""
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    model, estimates = weighted.model, weighted.estimates
    examples = with_negatives(model.universe.read_stimulus(given), denied, model.universe.size)
    model.evidence.check([examples], model.universe.size, model.central_learner(estimates).values)
    space, coverage, remainder = weighted.measured_space_for(examples)
    learner = model.central_learner(estimates)
    curve = generalisation(Predictor.in_space(model, [examples], space.terms), estimates, _drawn(weighted))
    best = best_hypotheses(space, learner, examples, top)
    if weighted.fit or coverage is None:
        _warn_of_coverage(coverage, learner.values["prior_exponent"])
    elif remainder:
        # A fit's weights belong to its space, but a grammar's own weights are a prior over all its trees.
        q, error = remainder.whole_q(curve["q"].to_numpy())
        curve = curve.assign(q=q, p_yes=model.responding.p_yes(q, learner.values))
        best["posterior"] *= remainder.coverage
        _warn_of_error(error)
    values: dict[str, Any] = {name: learner.values.get(name, usual) for name, usual in DEFAULTS.items()}
    return Prediction(
        examples=positives(examples),
        grammar=model.grammar.name,
        hypotheses=best,
        generalisation=curve,
        coverage=coverage,
        negatives=negatives(examples),
        people_differ=model.population.needs_participants,
        **values,
    )


def _warn_of_coverage(coverage: float | None, prior_exponent: float) -> None:
    if coverage is None and prior_exponent != 1:
        log.warning(
            "Warning: The coverage is unknown, since no search can measure it under a prior exponent. "
            "q is that of the hypotheses at hand."
        )
    elif coverage is None:
        log.warning(
            "Warning: The coverage is unknown, since the fit measured it only under its own alpha and "
            "size exponent."
        )
    elif coverage < MIN_COVERAGE:
        log.warning(
            "Warning: The coverage is low. The fit's hypotheses hold only %.0f%% of the posterior for these "
            "examples, so q may be far from that of the whole grammar. A fit with --refine has it all.",
            100 * coverage,
        )


def _warn_of_error(error: float) -> None:
    if error > _LARGEST_ERROR:
        log.warning(
            "Warning: The chains mixed slowly for these examples, so q has a standard error of up to %.3f. "
            "See whether another --search-seed agrees.",
            error,
        )


def _drawn(weighted: WeightedModel) -> list[np.ndarray]:
    if weighted.fit is None:
        return []
    draws = thinned(weighted.fit.drawn_for_model(), _INTERVAL_DRAWS)
    # What has been set by hand no longer has the MAP's value, and stays as it was set.
    model, fitted = weighted.model, weighted.fit.model
    is_set = weighted.estimates != model.estimates_from(fitted, weighted.fit.arrays()["map_values"])
    return [np.where(is_set, weighted.estimates, model.estimates_from(fitted, each)) for each in draws]
