"""The universe of functions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from lotfit.model.language import syntax
from lotfit.model.language.lowering import Lowering
from lotfit.model.language.statements import Statements
from lotfit.universes.functions import experiment
from lotfit.universes.functions.language import LISTS, FunctionLowering
from lotfit.universes.sequential import Sequential


@dataclass(frozen=True, eq=False)
class Functions(Sequential):
    """An input has a value in each of some columns, and a grammar names those columns."""

    name = "functions"
    suitable_grammar = "a grammar that begins 'universe functions'"
    usual_grammars = ("arithmetic",)
    option = "inputs"
    takes_choices = True
    figures = "choices", "learning"
    stands_in_well = False

    @classmethod
    def standing_in(cls, statements: Statements, primitives: Collection[str]) -> Self:
        """Every name that means nothing else is taken for a column of small whole numbers."""
        known = {*statements.nonterminals, *statements.definitions, *primitives, "choices", "inputs"}
        known.update(name for definition in statements.definitions.values() for name in definition.parameters)
        names: list[str] = []
        for family in statements.families():
            indices = {index for index, _ in family.indices}
            names += [name for name in syntax.names(family.body) if name not in known | indices]
            names += _read_by_name(family.body)
        return cls(*experiment.made_up(tuple(dict.fromkeys(names)) or ("a", "b")))

    def lowering(self) -> Lowering:
        return FunctionLowering(LISTS, features=self.features, choices=self.choices.options)


def _read_by_name(expression: syntax.Expression) -> list[str]:
    """Return the columns that are named as in input("arm length")."""
    own = [
        part.word for part in expression.parts if expression[:2] == ("call", "input") and part.form == "text"
    ]
    return own + [name for part in expression.parts for name in _read_by_name(part)]
