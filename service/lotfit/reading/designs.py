"""Read a table of example sets and targets: a design, or the candidates for one."""

from typing import NamedTuple

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.example_sets import Domain
from lotfit.model.questions import Question
from lotfit.model.stimuli import ExampleSet, distinct_in_order
from lotfit.reading.files import read_table
from lotfit.reading.limits import MAX_DESIGN_ROWS, MAX_DESIGN_SETS, check_limit
from lotfit.reading.options import Table
from lotfit.reading.other_columns import ANY_TARGET, OtherColumns
from lotfit.reading.roles import Roles
from lotfit.reading.stimuli import read_cells, read_stimuli
from lotfit.text import listed

_DESIGN = Roles(["examples", "target"], ["negatives"], remedy="A design has the headers examples and target.")
_CANDIDATES = Roles(["examples"], ["target", "negatives"], remedy="Candidates have the header examples.")


class ExampleSets(NamedTuple):
    questions: list[Question]
    others: OtherColumns


def read_example_sets(table: Table, domain: Domain, *, needs_targets: bool = True) -> ExampleSets:
    """The questions do not depend on the order of the rows. A row that is repeated is asked again."""
    if not isinstance(table, Table):
        raise InputError(f"Give the example sets as a file or a DataFrame, not {type(table).__name__}.")
    roles = _DESIGN if needs_targets else _CANDIDATES
    sheet = roles.assign(read_table(table, "The DataFrame", roles))
    check_limit(sheet.name, len(sheet), MAX_DESIGN_ROWS, "rows")
    if unused := [column.header for column in sheet.spare.values() if column.header]:
        log.info(
            "%s: only examples, negatives and target say what is shown, and not %s.",
            sheet.name,
            listed(unused),
        )
    if not len(sheet):
        raise InputError(f"{sheet.name} lists no example sets.")
    sheet.check_storable()
    if "target" in sheet.roles:
        stimuli, columns = read_cells(sheet, domain)
        stimulus, target = columns["stimulus"], columns["target"]
    else:
        stimuli, stimulus = read_stimuli(sheet, domain)
        target = np.full(len(sheet), ANY_TARGET)
    cells = [(stimuli[at], own) for at, own in zip(stimulus.tolist(), target.tolist(), strict=True)]
    targets: dict[ExampleSet, list[int]] = {shown: [] for shown in distinct_in_order(stimuli)}
    check_limit(sheet.name, len(targets), MAX_DESIGN_SETS, "example sets")
    for shown, own in cells:
        targets[shown] += [own] * (own != ANY_TARGET)
    keys = {cell: at for at, cell in enumerate(cells)}
    others = OtherColumns.of(sheet, np.array([keys[cell] for cell in cells]), keys)
    return ExampleSets([Question(shown, tuple(sorted(own))) for shown, own in targets.items()], others)
