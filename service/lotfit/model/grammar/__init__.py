"""Grammars: their file format, their checks and their trees."""

from lotfit.model.grammar.checks import is_searched
from lotfit.model.grammar.loading import PAPER_GRAMMARS, built_in_names, grammar_from_text, load_grammar
from lotfit.model.grammar.rules import Grammar

__all__ = ["PAPER_GRAMMARS", "Grammar", "built_in_names", "grammar_from_text", "is_searched", "load_grammar"]
