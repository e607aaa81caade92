"""A rule's body, as a graph of operations."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lotfit.model.language.syntax import Expression
from lotfit.model.values import Value

# The kinds of result. A truth is a value that is always 0 or 1. A set is a truth about each input, which
# cannot stand where a value is expected.
VALUE = "value"
TRUTH = "truth"
SET = "set"

CALL = "call"
CONSTANT = "constant"
CHILD = "child"
INDEX = "index"
VARIABLE = "variable"

# The name of a variable that stands for each item of a list begins so, which keeps it apart from columns.
EACH = "each "


@dataclass(frozen=True, eq=False)
class Primitive:
    """A function that a grammar can call. It has `on_values`, `on_arrays` or both.

    `on_values` takes a list of argument lists, and returns a result for each. It never sees an undefined
    argument unless it `is_lenient`. `on_arrays` takes an `Evaluator` and arrays of that evaluator.
    `takes` has the kind of each argument, or is None for any number of values. A primitive that `binds` a
    variable gives a result that no longer depends on it. If it `visits` a list, which is its second argument,
    its first is worked out with the variable at each item, and it is given the tuple of those results.
    """

    name: str
    takes: tuple[str, ...] | None
    gives: str = VALUE
    on_values: Callable[[list[tuple]], list[Value]] | None = None
    on_arrays: Callable[..., Any] | None = None
    is_lenient: bool = False
    binds: str | None = None
    visits: bool = False


@dataclass(eq=False, slots=True)
class Operation:
    """`value` is the primitive of a call, a constant, the number of a child, or the name of anything else.

    `size` counts the operations that depend on a child, together with their operands.
    """

    form: str
    value: Any
    kind: str = VALUE
    arguments: tuple["Operation", ...] = ()
    has_child: bool = field(init=False)
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.has_child = self.form == CHILD or any(argument.has_child for argument in self.arguments)
        self.size = 1 + sum(argument.size for argument in self.arguments if self.has_child)

    @property
    def name(self) -> str | None:
        return self.value.name if self.form == CALL else None

    def steps(self, within_constants: bool = True) -> list["Operation"]:
        """List the distinct operations, each after its arguments. A *constant part* is one with no child."""
        done: dict[Operation, None] = {}
        pending = [self]
        while pending:
            step = pending[-1]
            arguments = step.arguments if within_constants or step.has_child else ()
            if waiting := [argument for argument in arguments if argument not in done]:
                pending += reversed(waiting)
            else:
                done[pending.pop()] = None
        return list(done)

    def constant_parts(self) -> list["Operation"]:
        return [step for step in self.steps(within_constants=False) if not step.has_child]


class Definition(NamedTuple):
    parameters: tuple[str, ...]
    body: Expression


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """The rules of a family share one `operation`, and differ in the values of its `indices`."""

    nonterminal: str
    name: str
    weight: float
    children: tuple[str, ...]
    operation: Operation
    body: Expression
    indices: Mapping[str, Value]
    place: str


def families_of(rules: Sequence[Rule]) -> list[list[Rule]]:
    families: dict[Operation, list[Rule]] = {}
    for rule in rules:
        families.setdefault(rule.operation, []).append(rule)
    return list(families.values())


def steps_using(variable: str, rule: Rule, nonterminals: Collection[str]) -> set[Operation]:
    """Return the rule's operations that depend on the variable, if these nonterminals do."""
    using: set[Operation] = set()
    for step in rule.operation.steps():
        is_source = step.form == VARIABLE and step.value == variable
        is_source |= step.form == CHILD and rule.children[step.value] in nonterminals
        outside = step.arguments
        if step.form == CALL and step.value.binds == variable:
            outside = outside[1:] if step.value.visits else ()
        if is_source or not using.isdisjoint(outside):
            using.add(step)
    return using


def nonterminals_using(variable: str, rules: Sequence[Rule]) -> set[str]:
    """Return the nonterminals that may depend on the variable, because nothing within them binds it."""
    samples = [family[0] for family in families_of(rules)]
    found: set[str] = set()
    while True:
        more = {rule.nonterminal for rule in samples if rule.operation in steps_using(variable, rule, found)}
        if more == found:
            return found
        found = more


def item_variables(rules: Sequence[Rule]) -> list[str]:
    """Return the variables of these rules that stand for each item of a list."""
    steps = [step for family in families_of(rules) for step in family[0].operation.steps()]
    return sorted({step.value for step in steps if step.form == VARIABLE and step.value.startswith(EACH)})
