"""Calls that wait for the value of a variable, as `x + 2` does in `map(x + 2, items)`.

Such a call is a value like any other until the variable is bound. So the variable may stand for anything that
a grammar can put in a list, and no domain has to be set for it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lotfit.model.language.operations import Primitive

Call = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Pending:
    """A call with these codes, or without a `primitive`, the variable itself."""

    variables: frozenset[str]
    primitive: Primitive | None = None
    arguments: Call = ()


class PendingCalls:
    """`by_code` has every pending value so far. `call` returns the codes of the results of some calls."""

    def __init__(self, call: Callable[[Primitive, Sequence[Call]], list[int]]) -> None:
        self._call = call
        self.by_code: dict[int, Pending] = {}

    def waiting(self, primitive: Primitive, call: Call) -> Pending | None:
        """Return None if the call can be made now."""
        variables: frozenset[str] = frozenset()
        for place, code in enumerate(call):
            if argument := self.by_code.get(code):
                is_bound = primitive.visits and not place
                variables |= argument.variables - {primitive.binds} if is_bound else argument.variables
        return Pending(variables, primitive, call) if variables else None

    def bound(self, variable: str, pairs: Sequence[tuple[int, int]]) -> list[int]:
        """Return the code of the first of each pair, once the variable is the second."""
        known: dict[tuple[int, int], int] = {}
        alike = defaultdict(list)
        for pair in dict.fromkeys(pairs):
            body = self.by_code.get(pair[0])
            if body is None or variable not in body.variables:
                known[pair] = pair[0]
            elif body.primitive is None:
                known[pair] = pair[1]
            else:
                alike[body.primitive, len(body.arguments)].append(pair)
        for (primitive, arity), own in alike.items():
            columns = []
            for place in range(arity):
                given = [(self.by_code[body].arguments[place], item) for body, item in own]
                is_hidden = primitive.binds == variable and not place
                columns.append([code for code, _ in given] if is_hidden else self.bound(variable, given))
            known.update(zip(own, self._call(primitive, list(zip(*columns, strict=True))), strict=True))
        return [known[pair] for pair in pairs]
