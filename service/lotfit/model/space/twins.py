"""Which rules have the same effect on every tree, so that data speak only to the sum of their weights?"""

from collections import Counter
from collections.abc import Hashable

from lotfit.model.language.evaluation import Evaluator
from lotfit.model.language.operations import CHILD, SET, Operation, Rule
from lotfit.model.language.statements import located

_SYMMETRIC = {"union", "intersection", "times", "min", "max", "gcd", "equal", "unequal", "and", "or", "iff"}


def effect(rule: Rule, evaluator: Evaluator, sums_commute: bool = True) -> Hashable:
    """Return a key for the rule's body. A sum of lists or of texts depends on their order."""
    steps = rule.operation.steps(within_constants=False)
    uses = Counter(argument for step in steps if step.has_child for argument in step.arguments)
    symmetric = _SYMMETRIC | {"plus"} if sums_commute else _SYMMETRIC

    def key(operation: Operation) -> Hashable:
        if operation.form == CHILD:
            # Children of one nonterminal can change places, unless a definition uses one of them twice.
            return rule.children[operation.value], operation.value if is_shared else None
        if not operation.has_child:
            (array,) = evaluator.for_family(operation, [rule])
            return operation.kind == SET, evaluator.content(array)
        keys = list(map(key, operation.arguments))
        is_symmetric = operation.name in symmetric and operation.value.takes
        return operation.value, frozenset(keys) if is_symmetric else tuple(keys)

    is_shared = any(count > 1 and step.has_child for step, count in uses.items())
    with located(rule.place):
        return tuple(sorted(rule.children)), key(rule.operation)
