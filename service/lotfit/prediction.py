"""What the learner makes of one set of examples."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.predictor import Predictor
from lotfit.query.draws import thinned
from lotfit.query.learning import best_hypotheses, generalisation
from lotfit.queueing.predicting import WeightedModel

_INTERVAL_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Prediction:
    """`hypotheses` lists the most probable, and `generalisation` has q and P(yes) for each target.

    Under a fit both are at its MAP, and `generalisation` also has a 90% posterior interval for P(yes).
    """

    examples: tuple[int, ...]
    grammar: str
    alpha: float
    lapse: float
    guess: float
    hypotheses: pd.DataFrame
    generalisation: pd.DataFrame

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the best hypotheses and the generalisation to a file whose name ends in .pdf, .png or .svg."""
        from lotfit.report.plots import plot_prediction

        plot_prediction(self, path)


def predict(weighted: WeightedModel, given: str | int | Iterable[int], top: int) -> Prediction:
    """May queue a search for the examples."""
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    model, estimates = weighted.model, weighted.estimates
    examples = model.universe.read_stimulus(given)
    space, learner = weighted.space_for([examples]), model.central_learner(estimates)
    curve = generalisation(Predictor.in_space(model, [examples], space.terms), estimates, _drawn(weighted))
    values = (learner.values[name] for name in ("alpha", "lapse", "guess"))
    return Prediction(
        examples, model.grammar.name, *values, best_hypotheses(space, learner, examples, top), curve
    )


def _drawn(weighted: WeightedModel) -> list[np.ndarray]:
    if weighted.fit is None:
        return []
    draws = thinned(weighted.fit.drawn_estimates(), _INTERVAL_DRAWS)
    return [weighted.model.estimates_from(weighted.fit.model, each) for each in draws]
