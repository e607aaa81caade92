"""Read a table of example sets and targets: a design, or the candidates for one."""

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.example_sets import Domain
from lotfit.model.questions import Question
from lotfit.model.stimuli import ExampleSet, distinct_in_order
from lotfit.reading.files import read_table
from lotfit.reading.limits import MAX_DESIGN_ROWS, MAX_DESIGN_SETS, check_limit
from lotfit.reading.options import Table
from lotfit.reading.roles import Roles
from lotfit.reading.stimuli import read_cells, read_stimuli
from lotfit.text import listed

_DESIGN = Roles(["examples", "target"], ["negatives"], remedy="A design has the headers examples and target.")
_CANDIDATES = Roles(["examples"], ["target", "negatives"], remedy="Candidates have the header examples.")


def read_questions(table: Table, domain: Domain, *, needs_targets: bool = True) -> list[Question]:
    """The result does not depend on the order of the rows. A row that is repeated is asked again."""
    if not isinstance(table, Table):
        raise InputError(f"Give the example sets as a file or a DataFrame, not {type(table).__name__}.")
    roles = _DESIGN if needs_targets else _CANDIDATES
    sheet = roles.assign(read_table(table, "The DataFrame", roles))
    check_limit(sheet.name, len(sheet), MAX_DESIGN_ROWS, "rows")
    if unused := [column.header for column in sheet.spare.values() if column.header]:
        log.info("%s: only examples, negatives and target are read, and not %s.", sheet.name, listed(unused))
    if not len(sheet):
        raise InputError(f"{sheet.name} lists no example sets.")
    sheet.check_storable()
    targets: dict[ExampleSet, list[int]] = {}
    if "target" in sheet.roles:
        stimuli, cells = read_cells(sheet, domain)
        for row in np.argsort(cells["target"], kind="stable"):
            targets.setdefault(stimuli[cells["stimulus"][row]], []).append(int(cells["target"][row]))
    else:
        stimuli, _ = read_stimuli(sheet, domain)
    distinct = distinct_in_order(stimuli)
    check_limit(sheet.name, len(distinct), MAX_DESIGN_SETS, "example sets")
    return [Question(shown, tuple(targets.get(shown, ()))) for shown in distinct]
