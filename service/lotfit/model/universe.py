"""Universe: what are the inputs, what can be answered, and what can a grammar say? See `lotfit.universes`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from lotfit.model.choices import Choices
from lotfit.model.evidence.base import Evidence
from lotfit.model.example_sets import Domain
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.operations import VALUE, Rule
from lotfit.model.language.statements import Statements
from lotfit.model.limits import MAX_SHOWN
from lotfit.model.sequences import Sequences
from lotfit.model.stimuli import Stimulus
from lotfit.model.trials import Trials

# What a universe is stored as: a JSON object, and arrays of whole numbers.
Stored = tuple[dict[str, Any], dict[str, np.ndarray]]


class Slots(NamedTuple):
    """The cells that can be asked in each of some units, such as sequences. Both arrays are (units, slots).

    `stimulus` has positions among the `stimuli`. `target` is 0 where a unit has no more cells.
    """

    stimuli: Sequence[Stimulus]
    stimulus: np.ndarray
    target: np.ndarray


class Universe(ABC):
    """The inputs of one experiment. After each stimulus, people answer about some inputs, its *targets*.

    Counts and predictions lie on a *grid*, with a row for each stimulus and a column for each bit of each
    target (see `Choices`). If the stimuli are trials of labelled sequences, it has those `sequences`.
    """

    name: ClassVar[str]
    # For messages: a grammar that suits it, and what one input is called.
    suitable_grammar: ClassVar[str]
    noun: ClassVar[str] = "input"
    # The option of an import that names the columns of its inputs. With `takes_choices`, its responses are
    # any values, and its columns are typed. Otherwise they are yes and no.
    option: ClassVar[str] = ""
    takes_choices: ClassVar[bool] = False
    # The most inputs that a trial may show, and the most values that a column of them may have.
    most_targets: ClassVar[int] = 200
    most_values: ClassVar[int] = MAX_SHOWN
    # The kinds of figure that set a fit beside people's answers, stimulus by stimulus.
    figures: ClassVar[tuple[str, ...]] = ()
    # The view that holds a fit's predictions.
    predictions_view: ClassVar[str] = "response_predictions"

    # The settings that its grammars may have, the kind of their start, and the variable that they can bind.
    settings: ClassVar[tuple[str, ...]] = ()
    start_kind: ClassVar[str] = VALUE
    bound_variable: ClassVar[str] = ""
    # Whether a grammar's rules depend on the data, as those for each value of a feature do.
    shapes_rules: ClassVar[bool] = True
    # Whether a hypothesis may have no bit set.
    allows_empty: ClassVar[bool] = True
    # Whether the paper's method applies, in which trees are listed or searched for.
    has_search: ClassVar[bool] = False
    # Whether the inputs that stand in for a dataset's are sure to be of the right types.
    stands_in_well: ClassVar[bool] = True

    choices: Choices
    sequences: Sequences | None

    @property
    @abstractmethod
    def inputs(self) -> int:
        """The number of distinct inputs, on all of which each hypothesis is evaluated."""

    @property
    @abstractmethod
    def targets(self) -> int:
        """The most targets that a stimulus has."""

    @property
    @abstractmethod
    def evidence(self) -> Evidence: ...

    @property
    def language(self) -> str:
        """The universe whose grammars it takes."""
        return self.name

    @property
    def usual_grammars(self) -> tuple[str, ...]:
        """The built-in grammars that `analyze` fits by default."""
        return ()

    @property
    def vocabulary(self) -> Domain:
        """How examples and targets are written."""
        return self.inputs

    @property
    def input_names(self) -> list[str]:
        """The columns that describe an input, if there are any."""
        return [feature.name for feature in self.sequences.features] if self.sequences else []

    @property
    def bindings(self) -> int:
        """The number of values that the `bound_variable` takes."""
        return 1

    @property
    def size(self) -> int:
        """The number of bits in an extension."""
        return self.inputs * self.choices.bits

    @property
    def columns(self) -> int:
        return self.targets * self.choices.bits

    # What grammars need.

    @classmethod
    @abstractmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        """Make up a universe in which to check and try a grammar that has no dataset yet."""

    @abstractmethod
    def lowering(self) -> Lowering: ...

    @abstractmethod
    def variable(self, name: str) -> np.ndarray:
        """Return the variable's values, as objects with the shape (bindings or 1, inputs)."""

    def seen_by(self, rules: Sequence[Rule]) -> Self:
        """Return the universe with the inputs that these rules can tell apart."""
        return self

    def check_rules(self, rules: Sequence[Rule], own_places: Collection[str]) -> None:
        """Refuse rules that must be mistakes. Those that are not at `own_places` are inherited."""
        return

    def check_match(self, other: Self, data: str, grammar: str) -> None:
        """Refuse data in the `other` universe, for a grammar of this one. The texts name the two."""
        return

    def with_choices(self, choices: Choices) -> Self:
        """Return the same stimuli, with these choices, among which are its own."""
        return self

    def beside(self, fitted: Self) -> Self:
        """Return this universe as a fit in the `fitted` one is to see it, or refuse it."""
        return self

    # What the store needs.

    @abstractmethod
    def stored(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def restored(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self: ...

    @classmethod
    @abstractmethod
    def of_dataset(cls, domain: int, choices: Choices, shown: Any) -> Self:
        """`shown` has a dataset's sequences or its `things`, if it has either."""

    @property
    @abstractmethod
    def digest(self) -> Any:
        """What a dataset's hash takes from its universe."""

    @property
    def things(self) -> list[list[str]] | None:
        """The table that names and describes the inputs, with its header, if there is one."""
        return None

    def described_bits(self) -> pd.DataFrame:
        """Say what each bit of an extension stands for, in the columns of the view `space_objects`."""
        return pd.DataFrame()

    def described_extensions(self, members: np.ndarray, briefly: bool) -> dict[str, Any]:
        """Return columns that describe extensions, which are the rows of `members`."""
        return {"share": members.mean(axis=1)}

    # What tables, messages and simulations need.

    @abstractmethod
    def units(self, stimuli: Sequence[Stimulus]) -> list[str]:
        """Return a key for each stimulus's unit, which is held out whole. Like units share a key."""

    @abstractmethod
    def stimulus_columns(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        """Return the columns that name each stimulus in a table. The first names its unit."""

    @abstractmethod
    def target_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        """Return the further columns that name these cells. `stimulus` has positions among the stimuli."""

    @abstractmethod
    def groupings(self, stimuli: Sequence[Stimulus]) -> pd.DataFrame:
        """Return the numbers and names by which users can choose and group stimuli."""

    @abstractmethod
    def describe_cell(self, stimulus: Stimulus, target: int) -> str: ...

    @abstractmethod
    def facts(self, stimuli: int) -> dict[str, Any]:
        """Return the fields of a `Dataset` that describe what it shows, if it has so many stimuli."""

    @abstractmethod
    def draw_experiment(
        self, participants: int, rng: np.random.Generator, like: Sequence[Stimulus] = ()
    ) -> tuple[tuple[Stimulus, ...], Trials]:
        """Make up the stimuli and trials of a typical experiment. It may take after a fit's stimuli."""

    def slots(self, openings: Sequence[Stimulus]) -> Slots:
        """Take the first stimulus of each unit."""
        stimulus, column = np.indices((len(openings), self.targets))
        return Slots(openings, stimulus, column + 1)

    def with_names(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Write the examples and targets of a view's rows as users know them."""
        return frame

    def cell_columns(
        self, stimuli: Sequence[Stimulus], stimulus: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        named = self.stimulus_columns(stimuli).take(stimulus).reset_index(drop=True)
        return pd.concat([named, self.target_columns(stimuli, stimulus, target)], axis=1)
