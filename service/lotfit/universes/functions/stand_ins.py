"""The columns with which to check a grammar of functions that has no dataset yet."""

from collections.abc import Collection

from lotfit.model.language.arithmetic import FUNCTIONS
from lotfit.model.language.statements import Statements
from lotfit.model.language.syntax import within
from lotfit.model.sequences import Feature
from lotfit.model.values import written
from lotfit.universes.functions.language import WORDS, bound_names
from lotfit.universes.functions.lists import LISTS, VISITS


def named_columns(statements: Statements, primitives: Collection[str]) -> tuple[str, ...]:
    """Every name that means nothing else is taken for a column."""
    known = {*statements.nonterminals, *statements.definitions, *primitives, *WORDS, *bound_names(statements)}
    known.update(name for definition in statements.definitions.values() for name in definition.parameters)
    names: list[str] = []
    for family in statements.families():
        taken = known | {index for index, _ in family.indices}
        for form, word, parts, _ in within(family.body):
            if form == "name" and word not in taken:
                names.append(word)
            if (form, word) == ("call", "input"):
                names += [part.word for part in parts if part.form == "text"]
    return tuple(dict.fromkeys(names))


def list_column(statements: Statements, primitives: Collection[str]) -> Feature | None:
    """Return a column of lists of objects if the grammar needs one.

    If it speaks of objects, as in color(x), any unknown function of one argument is taken for a feature.
    """
    bound = bound_names(statements)
    known = {*statements.definitions, *primitives, *FUNCTIONS, *LISTS, *VISITS, "input"}
    unknown = []
    listings = set()
    for family in statements.families():
        taken = known | {index for index, _ in family.indices}
        listings |= {given.word for _, given in family.indices}
        calls = (part for part in within(family.body) if part.form == "call" and len(part.parts) == 1)
        unknown += [call for call in calls if call.word not in taken]
    has_objects = listings & {"features", "ordered_features"} or any(
        call.parts[0].word in bound for call in unknown
    )
    if not (has_objects or "list_inputs" in listings):
        return None
    features = {call.word for call in unknown if has_objects}
    scenes = [[dict.fromkeys(sorted(features) or ["size"], value)] for value in (1, 2)]
    return Feature("items", tuple(written(tuple(scene)) for scene in scenes), False)
