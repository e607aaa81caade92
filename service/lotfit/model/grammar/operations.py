"""A rule's body as a graph of primitives, with everything constant worked out in advance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lotfit.model.grammar import primitives
from lotfit.model.grammar.primitives import SET

CONSTANT, CHILD = "constant", "child"
# Only a `source`: whether a number lies in a list of ranges. Its value says if each is a single number.
AMONG = "among"


@dataclass(frozen=True, eq=False, slots=True)
class Operation:
    """A primitive applied to `arguments`, a constant with its `value`, or the child numbered `value`.

    For a set written as a list or a range, `spans` holds the (first, last) of each range as written, before
    clipping to the domain. If a value may have grown too large on the way, `source` is the operation before
    it was worked out or rewritten, for `overflow` to check.
    """

    name: str
    kind: str
    arguments: tuple["Operation", ...] = ()
    value: Any = None
    spans: tuple[tuple["Operation", "Operation"], ...] = ()
    source: "Operation | None" = None

    def evaluate(self, children: Sequence[Any], domain: int, ceiling: int) -> Any:
        if self.name == CONSTANT:
            return self.value
        if self.name == CHILD:
            return children[self.value]
        values = [argument.evaluate(children, domain, ceiling) for argument in self.arguments]
        return primitives.apply(self.name, values, domain, ceiling)

    def uses_x(self, child_uses_x: Callable[[int], bool]) -> bool:
        if self.kind == SET:
            return False
        if self.name == CHILD:
            return child_uses_x(self.value)
        return np.ndim(self.value) > 0 or any(argument.uses_x(child_uses_x) for argument in self.arguments)

    def walk(self) -> list["Operation"]:
        """List the distinct operations, each after its arguments."""
        found = [operation for argument in self.arguments for operation in argument.walk()]
        return list(dict.fromkeys([*found, self]))

    def size(self) -> int:
        return 1 + sum(argument.size() for argument in self.arguments)
