"""Grammars: how they are built from their text, their checks and their trees."""

from lotfit.model.grammar.checks import is_searched
from lotfit.model.grammar.grammar import Grammar
from lotfit.model.grammar.texts import applied_to

__all__ = ["Grammar", "applied_to", "is_searched"]
