"""Grammars: their file format, their checks and their trees."""

from lotfit.model.grammar.checks import is_searched
from lotfit.model.grammar.rules import Grammar
from lotfit.model.grammar.texts import applied_to, grammar_from_text

__all__ = ["Grammar", "applied_to", "grammar_from_text", "is_searched"]
