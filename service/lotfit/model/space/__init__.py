"""Space: which extensions are there, and what prior mass has each under θ?"""

from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.enumerated import Enumerated
from lotfit.model.space.searched import Searched
from lotfit.model.space.whole import Whole


def space_method(grammar: Grammar) -> SpaceMethod:
    if grammar.objects:
        return Whole(grammar)
    return Searched(grammar) if is_searched(grammar) else Enumerated(grammar)
