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
from lotfit.model.sequences import Sequences
from lotfit.model.trials import negatives, positives
from lotfit.model.universe.example_sets import parse_examples, with_negatives
from lotfit.model.universe.objects import Objects
from lotfit.query.draws import thinned
from lotfit.query.learning import best_hypotheses, final_hypotheses, generalisation
from lotfit.query.warnings import MIN_COVERAGE
from lotfit.queueing.predicting import WeightedModel
from lotfit.reading.labelled import read_labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Prediction:
    """`hypotheses` lists the most probable, and `generalisation` has q and P(yes) for each target.

    Under a fit both are at its MAP, and `generalisation` also has a 90% interval for P(yes).

    `coverage` is the share of the posterior that the hypotheses at hand hold: 1 unless they are those of
    the paper's search, and None if unknown.

    If `people_differ`, `generalisation` is their mean, and all else is for the central learner.

    For objects, `generalisation` has a row for each, given the labels of earlier trials. `hypotheses` are
    those after all the labels, and `examples` is empty.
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
    decay: float = 0.0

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
    given: Any,
    denied: str | int | Iterable[int] | None,
    top: int,
    reading: Mapping[str, Any],
) -> Prediction:
    """May queue a search for the examples. `reading` has the options for a file of objects."""
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    if objects := weighted.model.grammar.objects:
        if denied:
            raise InputError("Objects take their labels from the file, so there are no negatives to give.")
        features = [feature.name for feature in objects.sequences.features]
        return _of_objects(weighted, read_labelled(given, **{**reading, "features": features}), top)
    if unused := [name for name, value in reading.items() if value not in (None, {}, [], ())]:
        flag = unused[0].replace("columns", "column")
        raise InputError(f"--{flag} is for a file of objects, but this grammar is of numbers.")
    model, estimates = weighted.model, weighted.estimates
    examples = with_negatives(parse_examples(given, model.universe.size), denied, model.universe.size)
    model.evidence.check([examples], model.universe.size, model.central_learner(estimates).values)
    space = weighted.space_for([examples])
    coverage = weighted.coverage(examples)
    learner = model.central_learner(estimates)
    grids = generalisation(Predictor.in_space(model, [examples], space.terms), estimates, _drawn(weighted))
    curve = pd.DataFrame(
        {"target": np.arange(model.universe.size) + 1, **{name: row for name, (row,) in grids.items()}}
    )
    best = best_hypotheses(space, learner, examples, top)
    _warn_of_coverage(coverage)
    shown: dict[str, Any] = {"examples": positives(examples), "negatives": negatives(examples)}
    return Prediction(
        hypotheses=best, generalisation=curve, coverage=coverage, **shown, **_described(weighted)
    )


def _of_objects(weighted: WeightedModel, sequences: Sequences, top: int) -> Prediction:
    weighted, stimuli = weighted.shown(Objects(sequences), "The file"), sequences.stimuli
    model, space, cells = weighted.model, weighted.space_for(stimuli), (sequences.scene, sequences.target - 1)
    grids = generalisation(
        Predictor.in_space(model, stimuli, space.terms), weighted.estimates, _drawn(weighted)
    )
    objects = model.universe.cell_columns(stimuli, sequences.scene, sequences.target).drop(columns="sequence")
    assert model.grammar.objects, "it is of objects"
    return Prediction(
        examples=(),
        hypotheses=final_hypotheses(
            space, model.grammar.objects, model.central_learner(weighted.estimates), top
        ),
        generalisation=objects.assign(**{name: grid[cells] for name, grid in grids.items()}),
        coverage=1.0,
        **_described(weighted),
    )


def _described(weighted: WeightedModel) -> dict[str, Any]:
    model = weighted.model
    values = model.central_learner(weighted.estimates).values
    named = {name: values.get(name, usual) for name, usual in DEFAULTS.items()}
    return {"grammar": model.grammar.name, "people_differ": model.population.needs_participants, **named}


def _warn_of_coverage(coverage: float | None) -> None:
    if coverage is None or coverage < MIN_COVERAGE:
        log.warning(
            "Warning: The paper's search holds %s of the posterior for these examples, so q may be far from "
            "that of the whole grammar. Leave out --no-refine or --preset paper to have it all.",
            "an unknown share" if coverage is None else f"only {coverage:.0%}",
        )


def _drawn(weighted: WeightedModel) -> list[np.ndarray]:
    if weighted.fit is None:
        return []
    draws = thinned(weighted.fit.drawn_for_model(), _INTERVAL_DRAWS)
    # What has been set by hand no longer has the MAP's value, and stays as it was set.
    model, fitted = weighted.model, weighted.fit.model
    is_set = weighted.estimates != model.estimates_from(fitted, weighted.fit.arrays()["map_values"])
    return [np.where(is_set, weighted.estimates, model.estimates_from(fitted, each)) for each in draws]
