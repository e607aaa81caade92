"""Space: which extensions are there, and what prior mass has each under θ?"""

from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.enumerated import Enumerated
from lotfit.model.space.searched import Searched


def space_method(grammar: Grammar) -> SpaceMethod:
    return Searched(grammar) if is_searched(grammar) else Enumerated(grammar)
