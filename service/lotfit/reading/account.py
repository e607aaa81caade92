"""Say what an import left out, and whom a fit might. No sentence here names a participant or a file."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import product

from lotfit.model.responses import ResponseTable
from lotfit.reading.part import Part, holds_trials
from lotfit.reading.values import cell_text
from lotfit.specs.platforms import DOUBTFUL
from lotfit.text import counted


def account_of_rows(parts: Sequence[Part]) -> Iterator[str]:
    left_out = [account for part in parts for account in part.sheet.left_out]
    for reason in dict.fromkeys(account.reason for account in left_out):
        alike = [account for account in left_out if account.reason == reason]
        people = counted(len({name for account in alike for name in account.ids}), "participant")
        yield f"Left out {counted(sum(account.rows for account in alike), 'row')} {reason.format(people)}."
    if skipped := sum(len(part.skipped) for part in parts):
        shown = " What they show is still shown." if parts[0].mentions else ""
        yield f"Skipped {counted(skipped, 'row')} with no response.{shown}"


def remarks_on_participants(table: ResponseTable, parts: Sequence[Part]) -> Iterator[str]:
    if holds_trials(parts[0].sheet) and not table.participants:
        yield (
            "There is no participant column, so nothing can be computed by participant. "
            "If a column holds ids, name it with --column participant=HEADER."
        )
    for (name, values), (header, marks, what) in product(table.attributes.items(), DOUBTFUL):
        distinct = values.unique() if str(name).rpartition(".")[2].casefold() == header else ()
        found = [value for value in distinct if cell_text(value).casefold() in marks]
        if table.participants and found:
            people = counted(table.rows["participant"][values.isin(found)].nunique(), "participant")
            rule = shlex.quote(f"drop:{name}={','.join(sorted(map(cell_text, found)))}")
            yield f"Kept {people} who {what}. To leave them out of a fit, give --exclude {rule}."
