"""Where the trials of a simulation, a recovery or a power analysis come from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from lotfit.errors import InputError
from lotfit.model.questions import Question
from lotfit.model.universe import Universe
from lotfit.reading.designs import read_questions
from lotfit.reading.limits import MAX_ROWS
from lotfit.reading.options import Table
from lotfit.specs.design import Dealing
from lotfit.specs.settings import read_settings
from lotfit.text import counted

ONLY_NUMBERS = "A design is a table of example sets and targets, so it is only for numbers."


class TrialSource(NamedTuple):
    """The trials of the dataset `like`, or else so many `participants` in a `design` or a made-up one."""

    like: str | None = None
    exclude: Sequence[str] | None = None
    participants: int | None = None
    design: Table | None = None
    sets_per_participant: int | None = None


class GivenDesign(NamedTuple):
    """A user's table of stimuli, of whose sets each participant sees `sets_each`."""

    origin: str
    questions: list[Question]
    sets_each: int

    @classmethod
    def read(cls, table: Table | None, sets_per_participant: int | None, universe: Universe) -> Self | None:
        if table is None:
            if sets_per_participant is not None:
                raise InputError("--sets-per-participant divides up a design, so give --design too.")
            return None
        if universe.sequences:
            raise InputError(ONLY_NUMBERS)
        questions = read_questions(table, universe.size)
        return cls(name_of(table), questions, sets_each(sets_per_participant, len(questions)))

    @property
    def settings(self) -> dict[str, Any]:
        return {"design": self.origin, "sets_per_participant": self.sets_each}

    def check_size(self, participants: int) -> None:
        check_responses(
            participants * self.sets_each * max(len(question.targets) for question in self.questions)
        )


def name_of(table: Table) -> str:
    return Path(table).name if isinstance(table, str | Path) else "DataFrame"


def sets_each(asked: int | None, sets: int) -> int:
    """By default everyone sees every set."""
    each = read_settings(Dealing, {"sets_per_participant": asked}).sets_per_participant or sets
    if each > sets:
        raise InputError(f"sets_per_participant is {each}, but the design has only {counted(sets, 'set')}.")
    return each


def check_responses(responses: int) -> None:
    if responses > MAX_ROWS:
        raise InputError(
            f"That study would have up to {responses:,} responses, and the limit is {MAX_ROWS:,}. "
            "Ask for fewer participants, or a lower --sets-per-participant."
        )
