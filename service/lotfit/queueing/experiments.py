"""Where the trials of a simulation, a recovery or a power analysis come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from lotfit.errors import InputError
from lotfit.model.questions import Question, questions_of
from lotfit.model.universe import Universe
from lotfit.queueing.predicting import WeightedModel
from lotfit.reading.designs import read_example_sets
from lotfit.reading.labelled import read_labelled
from lotfit.reading.limits import MAX_ROWS
from lotfit.reading.options import Table
from lotfit.reading.other_columns import OtherColumns
from lotfit.specs.design import Dealing
from lotfit.specs.settings import read_settings
from lotfit.text import counted


class TrialSource(NamedTuple):
    """The trials of the dataset `like`, or else so many `participants` in a `design` or a made-up one."""

    like: str | None = None
    exclude: Sequence[str] | None = None
    participants: int | None = None
    design: Table | None = None
    sets_per_participant: int | None = None
    # The options with which a design of sequences is read.
    reading: Mapping[str, Any] = {}


class GivenDesign(NamedTuple):
    """A user's table of stimuli, of whose sets each participant sees `sets_each`."""

    origin: str
    questions: list[Question]
    sets_each: int
    universe: Universe
    others: OtherColumns
    has_open_choices: bool = False

    @classmethod
    def read(
        cls,
        table: Table | None,
        sets_per_participant: int | None,
        universe: Universe,
        is_made_up: bool = False,
        **reading: Any,
    ) -> Self | None:
        """The arguments after `universe` are those of `read_labelled`."""
        if table is None:
            if sets_per_participant is not None:
                raise InputError("--sets-per-participant divides up a design, so give --design too.")
            return None
        are_open = False
        if universe.sequences:
            universe, is_asked, are_open, others = read_labelled(table, universe, is_made_up, **reading)
            assert universe.sequences
            if not (questions := questions_of(universe.sequences, is_asked)):
                raise InputError(f"No row of {name_of(table)} is asked.")
        else:
            refuse_reading_options(reading, universe)
            questions, others = read_example_sets(table, universe.vocabulary)
        return cls(
            name_of(table),
            questions,
            sets_each(sets_per_participant, len(questions)),
            universe,
            others,
            are_open,
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {"design": self.origin, "sets_per_participant": self.sets_each}

    def shown_to(self, source: WeightedModel) -> WeightedModel:
        if not self.universe.sequences:
            return source
        source = source.shown(self.universe, self.origin)
        return source.with_likely_outputs() if self.has_open_choices else source

    def check_size(self, participants: int) -> None:
        check_responses(
            participants * self.sets_each * max(len(question.targets) for question in self.questions)
        )


def refuse_reading_options(reading: Mapping[str, Any], universe: Universe) -> None:
    if unused := [name for name, value in reading.items() if value not in (None, {}, [], ())]:
        flag = unused[0].replace("columns", "column")
        raise InputError(f"--{flag} is for a file of labelled inputs, and none of {universe.name} is given.")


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
