"""What an import would store."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import pandas as pd

from lotfit.reading.part import holds_trials
from lotfit.reading.responses import Reading

_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class DryRun:
    """`roles` names the columns that play each role, and `rows` holds the first rows as they were read.

    `yes` and `no` are the values taken for each. `skipped` counts the rows without a response, the first of
    which are at `skipped_at`, and `left_out` those that `where` or a rule of the import left out.
    """

    participants: int
    responses: int
    roles: dict[str, list[str]]
    attributes: list[str]
    rows: pd.DataFrame
    yes: list[str]
    no: list[str]
    coding: str
    skipped: int
    skipped_at: list[str]
    left_out: int
    notes: list[str]
    example_sets: int | None = None
    sequences: int | None = None

    @classmethod
    def of(cls, reading: Reading) -> Self:
        table = reading.table
        parts = reading.parts
        roles: dict[str, list[str]] = {}
        for role, header in dict.fromkeys(pair for part in parts for pair in part.headers.items()):
            roles.setdefault(role, []).append(header)
        answers = {text: answer for part in parts for text, answer in part.answers.items()}
        skipped = (part.sheet.cite(row) for part in parts for row in part.skipped)
        facts = table.universe.facts(len(table.stimuli))
        return cls(
            participants=len(table.participants),
            responses=int(table.rows["total"].sum()),
            example_sets=facts.get("example_sets"),
            sequences=facts.get("sequences"),
            roles=roles,
            attributes=list(reading.stored_table.attributes),
            rows=_first_rows(reading),
            yes=sorted(text for text, answer in answers.items() if answer),
            no=sorted(text for text, answer in answers.items() if not answer),
            coding=reading.coding,
            skipped=reading.skipped,
            skipped_at=list(islice(skipped, _ROWS_SHOWN)),
            left_out=sum(account.rows for part in parts for account in part.sheet.left_out),
            notes=list(reading.notes),
        )


def _first_rows(reading: Reading) -> pd.DataFrame:
    table = reading.table
    rows = table.rows.head(_ROWS_SHOWN)
    cells = table.universe.cell_columns(table.stimuli, rows["stimulus"].to_numpy(), rows["target"].to_numpy())
    for name in {"examples", "negatives"} & set(cells):
        cells[name] = cells[name].map(lambda numbers: list(numbers) or None)
    shown = {
        "participant": [table.participants[at] if at >= 0 else None for at in rows["participant"]],
        "trial": rows["trial"],
        **dict(cells.items()),
    }
    if table.are_ratings:
        shown["rating"] = rows["yes"]
    elif holds_trials(reading.parts[0].sheet) or "count" in reading.parts[0].sheet.roles:
        shown["response"] = rows["yes"].map(table.universe.choices.names.__getitem__)
    else:
        shown |= {"yes": rows["yes"], "total": rows["total"]}
    return pd.DataFrame({**shown, "rt_ms": rows["rt_ms"]}).dropna(axis=1, how="all")
