"""Say how the responses were read, and notice signs that yes and no were mistaken."""

from collections.abc import Iterator, Sequence

import numpy as np

from lotfit.model.responses import ResponseTable
from lotfit.reading.part import Part
from lotfit.text import listed

_REMEDY = "If so, recode them as yes and no, and import them under a new name."


def describe_coding(parts: Sequence[Part], table: ResponseTable) -> str:
    answers = {text: answer for part in parts for text, answer in part.answers.items()}
    yes, no = (listed(sorted(text for text in answers if answers[text] == side), 6) for side in (1, 0))
    coding = f"{yes or 'no value'} as yes and {no or 'no value'} as no" if answers else "the rows as counts"
    return f"Read {coding}: {_share_of_yes(table):.1%} of the responses are yes."


def doubts_about_coding(table: ResponseTable) -> Iterator[str]:
    if (share := _share_of_yes(table)) in (0, 1):
        yield (
            f"Warning: All the responses are the same ({'yes' if share else 'no'}). "
            f"Their values may be keys or buttons that mean something else. {_REMEDY}"
        )
    shown = _is_an_example(table)
    if shown.any() and not shown.all():
        examples, others = _share_of_yes(table, shown), _share_of_yes(table, ~shown)
        if examples < others:
            yield (
                f"Warning: Targets that are among the examples got fewer yeses ({examples:.1%}) than the "
                f"other targets ({others:.1%}). Yes and no may be swapped, as when 0 is the Yes button. "
                f"{_REMEDY}"
            )


def _share_of_yes(table: ResponseTable, rows: np.ndarray | slice = slice(None)) -> float:
    yes, total = (table.rows[name].to_numpy()[rows].sum(dtype=np.int64) for name in ("yes", "total"))
    return float(yes / total)


def _is_an_example(table: ResponseTable) -> np.ndarray:
    """Say for each row whether its target is one of its examples."""
    holds = np.zeros((len(table.stimuli), table.universe.targets + 1), bool)
    for row, examples in zip(holds, table.stimuli, strict=True):
        row[list(examples)] = True
    return holds[table.rows["stimulus"], table.rows["target"]]
