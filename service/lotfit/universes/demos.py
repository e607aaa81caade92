"""The simulated experiment that `lotfit demo` analyzes in each universe."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Demo(NamedTuple):
    """`truth` has the arguments of the simulation. The rules that it does not weigh keep their weights."""

    truth: dict[str, Any]
    grammars: Sequence[str]


# Roughly what the paper found.
_OF_NUMBERS = {
    **{"math": 2, "even": 14, "multiples_of_11": 8, "multiples_of_5": 7, "odd": 5},
    **{"multiples_of_3": 4, "squares": 3, "primes": 3, "powers_of_2": 2},
}
_OF_OBJECTS = {"and": 1.5, "or": 0.5, "color_blue": 4, "color_green": 3, "color_yellow": 3, "shape_circle": 2}
_OF_FUNCTIONS = {"plus": 1.5, "minus": 0.3, "times": 0.7, "const_1": 2}

DEMOS = {
    "numbers": Demo(
        {"grammar": "independent", "random_participants": 31, "weights": _OF_NUMBERS},
        ("mixture", "independent", "compositional"),
    ),
    "objects": Demo(
        {"grammar": "boolean", "participants": 200, "random_participants": 10, "weights": _OF_OBJECTS},
        ("conjunctions", "boolean"),
    ),
    "functions": Demo(
        {"grammar": "arithmetic", "participants": 200, "random_participants": 10, "weights": _OF_FUNCTIONS},
        ("arithmetic",),
    ),
}
