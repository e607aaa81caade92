"""What the learner makes of a set of examples, or of a whole design."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.example_sets import named, parse_examples, with_negatives
from lotfit.model.parameters import DEFAULTS
from lotfit.model.predictor import Predictor
from lotfit.model.stimuli import ExampleSet
from lotfit.model.universe import Universe
from lotfit.query.draws import thinned
from lotfit.query.learning import best_hypotheses, final_hypotheses, generalisation, with_columns_for_inputs
from lotfit.query.warnings import MIN_COVERAGE
from lotfit.queueing.experiments import refuse_reading_options
from lotfit.queueing.predicting import WeightedModel
from lotfit.reading.designs import ExampleSets, read_example_sets
from lotfit.reading.labelled import Labelled, read_labelled
from lotfit.reading.other_columns import OtherColumns
from lotfit.writing.spreadsheet import save_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Shown = ExampleSet | ExampleSets | Labelled

_INTERVAL_DRAWS = 200
_FILE = re.compile(r"\.(csv|tsv|txt|json|xlsx|xlsm|gz)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Prediction:
    """`hypotheses` lists the most probable, and `generalisation` has q and P(yes) for each target.

    Under a fit both are at its MAP, and `generalisation` also has a 90% interval for P(yes).

    `coverage` is the share of the posterior that the hypotheses at hand hold: 1 unless they are those of
    the paper's search, and None if unknown.

    If `people_differ`, `generalisation` is their mean, and all else is for the central learner.

    For a file of inputs, `generalisation` has a row for each, given the labels of earlier trials, or with
    choices other than yes and no, a row for each `choice`. `hypotheses` are those after all the labels.
    `p_correct` is the chance of answering with the label. If the file has several sequences, both tables have
    a column `sequence`, and for a file of example sets, `examples`. The file's other columns are kept.
    """

    examples: tuple[Any, ...]
    grammar: str
    alpha: float
    lapse: float
    guess: float  # NaN if there are more than two choices
    hypotheses: pd.DataFrame
    generalisation: pd.DataFrame
    coverage: float | None = None
    negatives: tuple[Any, ...] = ()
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
        by: str | None = None,
        block: int | str | None = None,
    ) -> "Figure":
        """Return a figure of the best hypotheses and the generalisation. The arguments are as for a fit's.

        Several sequences give learning curves instead, and so does `by` or `block`.
        """
        from lotfit.report.figures import plot
        from lotfit.report.learner import prediction_drawing

        return plot(prediction_drawing(self, by, block), path, ax, labels, width, is_wide=True)


def read_examples(
    given: Any, denied: Any, universe: Universe, reading: Mapping[str, Any], is_made_up: bool = False
) -> Shown:
    """`reading` and `is_made_up` are as for `read_labelled`."""
    if universe.sequences:
        if denied:
            raise InputError("The labels come from the file, so there are no negatives to give.")
        return read_labelled(given, universe, is_made_up, **reading)
    refuse_reading_options(reading, universe)
    if isinstance(given, pd.DataFrame | Path) or isinstance(given, str) and _FILE.search(given):
        if denied:
            raise InputError("A file of example sets has its negatives in a column of that name.")
        return read_example_sets(given, universe.vocabulary, needs_targets=False)
    return with_negatives(parse_examples(given, universe.vocabulary), denied, universe.vocabulary)


def predict(
    weighted: WeightedModel, shown: Shown, top: int, out: str | os.PathLike[str] | None
) -> Prediction:
    """May queue a search for the examples."""
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    if isinstance(shown, Labelled):
        weighted = weighted.shown(shown.universe, "The file") if weighted.fit else weighted
        prediction = _of_sequences(weighted.with_likely_outputs() if shown.are_open else weighted, shown, top)
    elif isinstance(shown, ExampleSets):
        prediction = _of_example_sets(weighted, shown, top)
    else:
        prediction = _of_examples(weighted, shown, top)
    if out is not None:
        save_csv(with_columns_for_inputs(prediction.generalisation), Path(out))
    return prediction


def _of_examples(weighted: WeightedModel, examples: ExampleSet, top: int) -> Prediction:
    universe = weighted.model.universe
    learner = weighted.model.central_learner(weighted.estimates)
    universe.evidence.check([examples], universe.inputs, learner.values)
    space = weighted.space_for([examples])
    coverage = weighted.coverage(examples)
    cells = np.zeros(universe.targets, int), np.arange(universe.targets)
    predictor = Predictor.in_space(weighted.model, [examples], space.terms)
    curve = generalisation(predictor, weighted.estimates, _drawn(weighted), cells)
    best = best_hypotheses(space, learner, examples, top)
    _warn_of_coverage(coverage)
    return Prediction(
        named(examples.examples, universe.vocabulary),
        hypotheses=universe.with_names(best),
        generalisation=curve.drop(columns=["examples", "negatives"], errors="ignore"),
        coverage=coverage,
        negatives=named(examples.negatives, universe.vocabulary),
        **_described(weighted),
    )


def _of_example_sets(weighted: WeightedModel, design: ExampleSets, top: int) -> Prediction:
    """A set without targets of its own is asked about all."""
    universe = weighted.model.universe
    learner = weighted.model.central_learner(weighted.estimates)
    stimuli: list[Any] = [question.examples for question in design.questions]
    universe.evidence.check(stimuli, universe.inputs, learner.values)
    asked = [question.targets or range(1, universe.targets + 1) for question in design.questions]
    cells = np.arange(len(asked)).repeat(list(map(len, asked))), np.concatenate(asked) - 1
    spaces = weighted.spaces(stimuli)
    best = {
        at: best_hypotheses(space, learner, stimuli[at], top)
        for space, rows in spaces
        for at in rows.tolist()
    }
    ranked = universe.with_names(pd.concat(dict(sorted(best.items()))))
    sets = universe.stimulus_columns(stimuli).take(ranked.index.get_level_values(0)).set_axis(ranked.index)
    predictor = Predictor(weighted.model, stimuli, [(space.terms, rows) for space, rows in spaces])
    _warn_of_coverage(coverage := 1.0 if weighted.holds_whole_grammar else None)
    return Prediction(
        examples=(),
        hypotheses=pd.concat([sets, ranked], axis=1).reset_index(drop=True),
        generalisation=_rows(weighted, predictor, cells, design.others),
        coverage=coverage,
        **_described(weighted),
    )


def _of_sequences(weighted: WeightedModel, shown: Labelled, top: int) -> Prediction:
    model = weighted.model
    sequences = model.universe.sequences
    assert sequences, "the model has been shown the file"
    space = weighted.space_for(sequences.stimuli)
    predictor = Predictor.in_space(model, sequences.stimuli, space.terms)
    return Prediction(
        examples=(),
        hypotheses=final_hypotheses(space, model.universe, model.central_learner(weighted.estimates), top),
        generalisation=_rows(weighted, predictor, (sequences.scene, sequences.target - 1), shown.others),
        coverage=1.0,
        **_described(weighted),
    )


def _rows(weighted: WeightedModel, predictor: Predictor, cells: tuple, others: OtherColumns) -> pd.DataFrame:
    rows = generalisation(predictor, weighted.estimates, _drawn(weighted), cells)
    stimulus, target = (index.repeat(weighted.model.universe.choices.bits) for index in cells)
    own = others.at(predictor.stimuli, stimulus, target + 1)
    return rows.join(own.drop(columns=rows.columns, errors="ignore"))


def _described(weighted: WeightedModel) -> dict[str, Any]:
    model = weighted.model
    values = model.central_learner(weighted.estimates).values
    named = {name: values.get(name, usual) for name, usual in DEFAULTS.items()}
    if model.universe.choices.guess.parts:
        named["guess"] = np.nan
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
    return [np.where(is_set, weighted.estimates, model.estimates_from(fitted, draw)) for draw in draws]
