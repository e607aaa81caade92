"""Space: which extensions are there, and what prior mass has each under θ?"""

from collections.abc import Sequence

from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.space.base import SpaceMethod
from lotfit.model.space.enumerated import Enumerated
from lotfit.model.space.searched import Searched
from lotfit.model.space.whole import Whole, needs_limit


def space_method(grammar: Grammar, vary: Sequence[str] = ()) -> SpaceMethod:
    """`vary` names what varies by person."""
    if not grammar.universe.has_search:
        return Whole(grammar, needs_limit(grammar, vary))
    return Searched(grammar) if is_searched(grammar) else Enumerated(grammar)
