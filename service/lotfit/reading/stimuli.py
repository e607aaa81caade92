"""What each row of the number game showed: its examples, any negative examples, and its target."""

from functools import partial

import numpy as np

from lotfit.model.example_sets import (
    Domain,
    join_negatives,
    parse_example_cell,
    parse_negative_cell,
    parse_number_list,
)
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.sheet import Sheet
from lotfit.reading.values import is_missing, parse_whole


def read_cells(sheet: Sheet, domain: Domain) -> tuple[list[ExampleSet], dict[str, np.ndarray]]:
    """Return a list of stimuli, and each row's stimulus and target."""
    example_sets, stimulus = read_stimuli(sheet, domain)
    target = sheet.parse(sheet.by_role["target"], partial(_parse_target, domain=domain), np.int32)
    return example_sets, {"stimulus": stimulus, "target": target}


def read_stimuli(sheet: Sheet, domain: Domain) -> tuple[list[ExampleSet], np.ndarray]:
    """Return a list of stimuli, and each row's index into it."""
    examples = sheet.by_role["examples"]
    negatives = sheet.by_role.get("negatives")
    sets = sheet.parse_distinct(examples, partial(parse_example_cell, domain=domain))
    if negatives is None:
        return list(map(ExampleSet, sets)), examples.codes
    outside = sheet.parse_distinct(negatives, partial(_parse_negatives, domain=domain))
    both = examples.codes.astype(np.int64) * len(outside) + negatives.codes
    pairs, codes = np.unique(both, return_inverse=True)
    stimuli = []
    for code, pair in enumerate(pairs.tolist()):
        try:
            stimuli.append(join_negatives(sets[pair // len(outside)], outside[pair % len(outside)]))
        except ValueError as error:
            raise sheet.refusal(negatives, codes == code, str(error)) from None
    return stimuli, codes


def _parse_target(text: str, domain: Domain) -> int:
    if isinstance(domain, int):
        return parse_whole(text, 1, domain)
    if len(numbers := parse_number_list(text, domain)) != 1:
        raise ValueError("is not the name of one thing")
    return numbers[0]


def _parse_negatives(text: str, domain: Domain) -> tuple[int, ...]:
    try:
        return () if is_missing(text) else parse_negative_cell(text, domain)
    except ValueError as error:
        raise ValueError(f"{error}. If these are not negative examples, give --column negatives=") from None
