"""Say how the responses were read, and notice signs that they were mistaken."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED
from lotfit.model.responses import ResponseTable
from lotfit.model.sequences import Sequences
from lotfit.reading.answers import Answers
from lotfit.reading.choices import ChosenAnswers
from lotfit.reading.part import Part, holds_trials
from lotfit.reading.scale import Scale
from lotfit.reading.sheet import Space
from lotfit.text import counted, joined, listed

_REMEDY = "If so, name them with --yes VALUE --no VALUE, and import them under a new name."
_SPACE_BAR = "If the space bar is an answer, give --yes space or --no space."


def describe_coding(parts: Sequence[Part], table: ResponseTable, answers: Answers) -> str:
    sequences = table.universe.sequences
    if isinstance(answers, ChosenAnswers) and sequences:
        labelled = int((sequences.shown.label != UNLABELLED).sum())
        return (
            f"Read the responses as {counted(len(answers.choices), 'choice')}: {answers.described()}. "
            f"Of {counted(len(sequences.scene), 'input')} shown, {labelled:,} are labelled. "
            f"The inputs are {_describe_features(sequences)}."
        )
    coding = _describe_ratings(table, answers.scale) if answers.scale else _describe_answers(parts, table)
    if sequences:
        labels = Counter(sequences.shown.label.tolist())
        return (
            f"{coding} Of {counted(len(sequences.scene), table.universe.noun)}, {labels[1]:,} are labelled "
            f"yes and {labels[0]:,} no. The features are {_describe_features(sequences)}."
        )
    if having := sum(bool(stimulus.negatives) for stimulus in table.stimuli):
        coding += f" Read negative examples in {having:,} of {counted(len(table.stimuli), 'example set')}."
    return coding


def _describe_features(sequences: Sequences) -> str:
    return joined(
        f"{name} ({listed(values, 6 if max(map(len, values)) < 12 else 1)}{', in order' * ordered})"
        for name, values, ordered in sequences.features
    )


def _describe_answers(parts: Sequence[Part], table: ResponseTable) -> str:
    answers = {text: answer for part in parts for text, answer in part.answers.items()}
    yes, no = (listed(sorted(text for text in answers if answers[text] == side), 6) for side in (1, 0))
    layout = "lists of targets" if holds_trials(parts[0].sheet) else "counts"
    coding = f"{yes or 'no value'} as yes and {no or 'no value'} as no"
    coding = coding if answers else f"the rows as {layout}"
    return f"Read {coding}: {_mean(table):.1%} of the responses are yes."


def _describe_ratings(table: ResponseTable, scale: Scale) -> str:
    ratings = table.rows["yes"]
    lowest, highest, mean = (_shown(value, scale) for value in (ratings.min(), ratings.max(), _mean(table)))
    return (
        f"Read the responses as ratings on the scale {scale}: they run from {lowest} to {highest}, "
        f"and their mean is {mean}."
    )


def doubts_about_answers(parts: Sequence[Part], table: ResponseTable, answers: Answers) -> Iterator[str]:
    asked = [part for part in parts if "response" in part.sheet.roles]
    cells = (part.sheet.by_role["response"].at(row) for part in asked for row in part.skipped)
    if spaces := sum(isinstance(text, Space) for text in cells):
        doubt = f"The response is a space in {counted(spaces, 'row')}. {_SPACE_BAR}"
        if _mean(table) in (0, 1) and (answers.are_named or parts[0].sheet.jspsych("response")):
            raise InputError(f"All the responses but spaces are the same. {doubt}")
        yield doubt
    if parts[0].mentions and answers.are_swapped:
        yield "Labels of 1 and 0 mean yes and no, though --yes and --no say the reverse of the responses."
    if (share := _mean(table)) in (0, 1):
        yield (
            f"Warning: All the responses are the same ({'yes' if share else 'no'}). "
            f"Their values may be keys or buttons that mean something else. {_REMEDY}"
        )
    if worse := _if_examples_fare_worse(table):
        which, theirs, others = worse
        yield (
            f"Warning: {which} got fewer yeses ({theirs:.1%}) than the other targets ({others:.1%}). "
            f"Yes and no may be swapped, as when 0 is the Yes button. {_REMEDY}"
        )


def doubts_about_ratings(table: ResponseTable, scale: Scale) -> Iterator[str]:
    ratings = table.rows["yes"]
    if ratings.min() == ratings.max():
        yield f"Warning: All the ratings are the same ({_shown(ratings.min(), scale)})."
        return
    if ratings.isin([0, 1]).all():
        yield (
            "Warning: Every rating is at an end of the scale. If these are answers of yes and no, "
            "import them under a new name without --scale."
        )
    if worse := _if_examples_fare_worse(table):
        which, theirs, others = worse
        yield (
            f"Warning: {which} got a lower mean rating ({_shown(theirs, scale)}) than the other targets "
            f"({_shown(others, scale)}). The scale may be reversed. If so, recode the ratings so that high "
            "means yes, and import them under a new name."
        )


def _shown(rescaled: float, scale: Scale) -> str:
    # Rounding hides the error of rescaling, which would show 0 as 1e-17.
    return f"{round(scale.original(rescaled), 9) + 0.0:.4g}"


def _if_examples_fare_worse(table: ResponseTable) -> tuple[str, float, float] | None:
    """Name the targets that should get a yes, and return their mean and the others', if that is higher."""
    universe = table.universe
    told = universe.evidence.told(table.stimuli, universe.targets)
    shown = told[table.rows["stimulus"], table.rows["target"] - 1] == 1
    if shown.all() or not shown.any() or _mean(table, shown) >= _mean(table, ~shown):
        return None
    which = "labelled yes" if universe.sequences else "among the examples"
    return f"Targets that are {which}", _mean(table, shown), _mean(table, ~shown)


def _mean(table: ResponseTable, rows: np.ndarray | slice = slice(None)) -> float:
    """The share of yes, or the mean rescaled rating."""
    yes, total = (table.rows[name].to_numpy()[rows].sum(dtype=np.float64) for name in ("yes", "total"))
    return float(yes / total)
