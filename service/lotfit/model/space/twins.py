"""Which rules have the same effect on every tree, so that data speak only to the sum of their weights?"""

from collections import Counter
from collections.abc import Callable, Hashable

from lotfit.model.grammar.operations import CHILD, Operation
from lotfit.model.grammar.rules import Rule

_SYMMETRIC = {"union", "intersection", "plus", "times", "min", "max", "gcd", "equal", "unequal"}
_SYMMETRIC |= {"and", "or", "iff"}


def effect(rule: Rule, constant: Callable[[Operation], Hashable]) -> Hashable:
    """Return a key for the body. `constant` gives one for the value of a part that has no child in it."""
    uses: Counter[int] = Counter()

    def count(operation: Operation) -> None:
        uses.update([operation.value] if operation.name == CHILD else [])
        for argument in operation.arguments:
            count(argument)

    def key(operation: Operation) -> Hashable:
        if operation.name == CHILD:
            # Children of one nonterminal can change places, unless a definition uses one of them twice.
            return rule.children[operation.value], operation.value if uses[operation.value] > 1 else None
        if all(part.name != CHILD for part in operation.walk()):
            return operation.kind, constant(operation)
        keys = list(map(key, operation.arguments))
        return operation.name, frozenset(keys) if operation.name in _SYMMETRIC else tuple(keys)

    count(rule.operation)
    return tuple(sorted(rule.children)), key(rule.operation)
