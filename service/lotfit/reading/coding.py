"""Say how the responses were read, and notice signs that they were mistaken."""

from collections.abc import Iterator, Sequence

import numpy as np

from lotfit.model.responses import ResponseTable
from lotfit.model.sequences import Sequences
from lotfit.model.trials import negatives, positives
from lotfit.model.universe.objects import Objects
from lotfit.reading.part import Part
from lotfit.reading.scale import Scale
from lotfit.text import counted, joined, listed

_REMEDY = "If so, name them with --yes VALUE --no VALUE, and import them under a new name."


def describe_coding(parts: Sequence[Part], table: ResponseTable, scale: Scale | None) -> str:
    coding = _describe_ratings(table, scale) if scale else _describe_answers(parts, table)
    if isinstance(table.universe, Objects):
        return f"{coding} {_describe_objects(table.universe.sequences)}"
    if having := sum(bool(negatives(stimulus)) for stimulus in table.stimuli):
        coding += f" Read negative examples in {having:,} of {counted(len(table.stimuli), 'example set')}."
    return coding


def _describe_objects(sequences: Sequences) -> str:
    features = (
        f"{each.name} ({listed(each.values, 6)}{', in order' * each.ordered})" for each in sequences.features
    )
    noes, yeses = (int((sequences.shown.label == label).sum()) for label in (0, 1))
    return (
        f"Of {counted(len(sequences.scene), 'object')}, {yeses:,} are labelled yes and {noes:,} no. "
        f"The features are {joined(features)}."
    )


def doubts_about_coding(table: ResponseTable, scale: Scale | None) -> Iterator[str]:
    return _doubts_about_ratings(table, scale) if scale else _doubts_about_answers(table)


def _describe_answers(parts: Sequence[Part], table: ResponseTable) -> str:
    answers = {text: answer for part in parts for text, answer in part.answers.items()}
    yes, no = (listed(sorted(text for text in answers if answers[text] == side), 6) for side in (1, 0))
    layout = "lists of targets" if parts[0].holds_trials else "counts"
    coding = (
        f"{yes or 'no value'} as yes and {no or 'no value'} as no" if answers else f"the rows as {layout}"
    )
    return f"Read {coding}: {_mean(table):.1%} of the responses are yes."


def _describe_ratings(table: ResponseTable, scale: Scale) -> str:
    ratings = table.rows["yes"]
    lowest, highest, mean = (_shown(each, scale) for each in (ratings.min(), ratings.max(), _mean(table)))
    return (
        f"Read the responses as ratings on the scale {scale}: they run from {lowest} to {highest}, "
        f"and their mean is {mean}."
    )


def _doubts_about_answers(table: ResponseTable) -> Iterator[str]:
    if (share := _mean(table)) in (0, 1):
        yield (
            f"Warning: All the responses are the same ({'yes' if share else 'no'}). "
            f"Their values may be keys or buttons that mean something else. {_REMEDY}"
        )
    if means := _if_examples_fare_worse(table):
        yield (
            f"Warning: {_expected_yeses(table)} got fewer yeses ({means[0]:.1%}) than the "
            f"other targets ({means[1]:.1%}). Yes and no may be swapped, as when 0 is the Yes button. "
            f"{_REMEDY}"
        )


def _doubts_about_ratings(table: ResponseTable, scale: Scale) -> Iterator[str]:
    ratings = table.rows["yes"]
    if ratings.min() == ratings.max():
        yield f"Warning: All the ratings are the same ({_shown(ratings.min(), scale)})."
        return
    if ratings.isin([0, 1]).all():
        yield (
            "Warning: Every rating is at an end of the scale. If these are answers of yes and no, "
            "import them under a new name without --scale."
        )
    if means := _if_examples_fare_worse(table):
        yield (
            f"Warning: {_expected_yeses(table)} got a lower mean rating "
            f"({_shown(means[0], scale)}) than the other targets ({_shown(means[1], scale)}). The scale may "
            "be reversed. If so, recode the ratings so that high means yes, and import them under a new name."
        )


def _expected_yeses(table: ResponseTable) -> str:
    return "Targets that are " + (
        "labelled yes" if isinstance(table.universe, Objects) else "among the examples"
    )


def _shown(rescaled: float, scale: Scale) -> str:
    # Rounding hides the error of rescaling, which would show 0 as 1e-17.
    return f"{round(scale.original(rescaled), 9) + 0.0:.4g}"


def _if_examples_fare_worse(table: ResponseTable) -> tuple[float, float] | None:
    """Return the mean responses to the examples and to the other targets, if the first is the lower."""
    shown = _is_an_example(table)
    if not shown.any() or shown.all():
        return None
    examples, others = _mean(table, shown), _mean(table, ~shown)
    return (examples, others) if examples < others else None


def _mean(table: ResponseTable, rows: np.ndarray | slice = slice(None)) -> float:
    """The share of yes, or the mean rescaled rating."""
    yes, total = (table.rows[name].to_numpy()[rows].sum(dtype=np.float64) for name in ("yes", "total"))
    return float(yes / total)


def _is_an_example(table: ResponseTable) -> np.ndarray:
    """Say for each row whether its target is one of its positive examples, and not also a negative one.

    An object counts as one if it is labelled yes.
    """
    if isinstance(table.universe, Objects):
        sequences = table.universe.sequences
        labels = sequences.shown.label[sequences.objects_of(table.stimuli)]
        return labels[table.rows["stimulus"], table.rows["target"] - 1] == 1
    holds = np.zeros((len(table.stimuli), table.universe.targets + 1), bool)
    for row, stimulus in zip(holds, table.stimuli, strict=True):
        row[list(positives(stimulus))] = True
        row[list(negatives(stimulus))] = False
    return holds[table.rows["stimulus"], table.rows["target"]]
