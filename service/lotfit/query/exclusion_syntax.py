"""Parse exclusion rules. They are written KIND:ARGUMENT, in characters that need no quoting in a shell."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from lotfit.errors import InputError
from lotfit.query.exclusion_rules import (
    LeastTypical,
    NamedParticipants,
    ParticipantBounds,
    Rule,
    Subgroup,
    TimeBounds,
)
from lotfit.specs.platforms import DEBUG_PREFIX
from lotfit.text import natural_key, quoted

FORMS = {
    "typicality": "typicality:31, typicality:5% or typicality:below=-350",
    "rt": "rt:below=200,above=10000 (milliseconds)",
    "yes-rate": "yes-rate:below=5%,above=95%",
    "trials": "trials:below=100",
    "participants": "participants:p07,p12",
    "keep": "keep:condition=A,B or keep:age=18..30",
    "drop": "drop:condition=A,B or drop:age=..17",
}
AMOUNT = re.compile(r"-?([0-9]{1,12}(\.[0-9]{1,15})?|\.[0-9]{1,15})")


def parse_rules(texts: Sequence[str]) -> tuple[Rule, ...]:
    return tuple(map(_parse_rule, [texts] if isinstance(texts, str) else texts))


def with_new_ids(rule: Rule, new_id: Mapping[str, str], by_column: Mapping[str, Mapping[str, str]]) -> str:
    """Return the text of the same rule for renamed participants, and renamed values of some columns."""
    if isinstance(rule, NamedParticipants):
        # An id that the data lack is that of a debug session.
        ids = [new_id.get(name, DEBUG_PREFIX) for name in rule.ids]
        return _parse_rule(f"participants:{_spell_list(ids)}").text
    if isinstance(rule, Subgroup) and (new := by_column.get(rule.name)):
        values = [new.get(value, value) for value in rule.values]
        return subgroup_text(rule.name, values, rule.keep)
    return rule.text


def subgroup_text(name: str, values: Sequence[str], keep: bool = True) -> str:
    return _subgroup("keep" if keep else "drop", f"{name}={_spell_list(values)}").text


def _parse_rule(text: str) -> Rule:
    kind, _, argument = str(text).partition(":")
    kind = kind.strip().lower().replace("_", "-")
    if kind not in FORMS:
        forms = "; ".join(FORMS.values())
        raise InputError(f"{quoted(str(text))} is not an exclusion rule. Rules look like {forms}.")
    try:
        return _build(kind, argument.strip())
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"Cannot read the rule {quoted(text)}: {error}. Write it like {FORMS[kind]}."
        ) from None


def _build(kind: str, argument: str) -> Rule:
    if not argument:
        raise ValueError("it needs a colon and something after it")
    if kind == "participants":
        ids = _parse_list(argument)
        return NamedParticipants(f"{kind}:{_spell_list(ids)}", ids)
    if kind in ("keep", "drop"):
        return _subgroup(kind, argument)
    if kind == "typicality" and "=" not in argument:
        return _least_typical(argument)
    return _bounded(kind, argument)


def _subgroup(kind: str, argument: str) -> Rule:
    name, equals, listing = (piece.strip() for piece in argument.partition("="))
    if not (name and equals):
        raise ValueError("it needs ATTRIBUTE=VALUE")
    values = _parse_list(listing)
    return Subgroup(f"{kind}:{name}={_spell_list(values)}", name, values, keep=kind == "keep")


def _least_typical(argument: str) -> Rule:
    if argument.endswith("%"):
        share = _parse_share(argument)
        return LeastTypical(f"typicality:{_spell(share * 100)}%", Fraction(share), is_share=True)
    count = _parse_amount(argument)
    if count < 0 or count % 1:
        raise ValueError(f"{argument} is neither a number of participants nor a percentage")
    return LeastTypical(f"typicality:{_spell(count)}", Fraction(count), is_share=False)


def _bounded(kind: str, argument: str) -> Rule:
    bounds: dict[str, Decimal] = {}
    for piece in argument.split(","):
        side, _, amount = (part.strip() for part in piece.lower().partition("="))
        if side not in ("below", "above") or side in bounds:
            raise ValueError("it takes below=, above= or one of each")
        bounds[side] = _parse_bound(kind, amount)
    below = float(bounds.get("below", -math.inf))
    above = float(bounds.get("above", math.inf))
    if below > above:
        raise ValueError("below= exceeds above=, so it would remove everything")
    spelled = {
        side: f"{_spell(at * 100)}%" if kind == "yes-rate" else _spell(at) for side, at in bounds.items()
    }
    text = f"{kind}:" + ",".join(f"{side}={spelled[side]}" for side in ("below", "above") if side in bounds)
    return TimeBounds(text, below, above) if kind == "rt" else ParticipantBounds(text, below, above, kind)


def _parse_bound(kind: str, text: str) -> Decimal:
    if kind == "yes-rate":
        return _parse_share(text)
    amount = _parse_amount(text)
    if kind == "typicality" and amount > 0:
        raise ValueError("typicality is a log probability, so it is never positive")
    if kind != "typicality" and amount < 0:
        raise ValueError(f"{text} is negative")
    return amount


def _parse_share(text: str) -> Decimal:
    share = _parse_amount(text[:-1]) / 100 if text.endswith("%") else _parse_amount(text)
    if not 0 <= share <= 1:
        raise ValueError(f"{text} is not between 0% and 100%")
    return share


def _parse_amount(text: str) -> Decimal:
    if not AMOUNT.fullmatch(text.strip()):
        raise ValueError(f"{quoted(text)} is not a plain number")
    return Decimal(text)


def _spell(amount: Decimal) -> str:
    return f"{amount.normalize():f}" if amount else "0"


def _parse_list(text: str) -> tuple[str, ...]:
    """Return the distinct values of a comma-separated list, sorted. Double quotes protect a comma."""
    values = {value.strip() for value in next(csv.reader([text], skipinitialspace=True, strict=True))}
    if not values or "" in values:
        raise ValueError("it has an empty value (a missing attribute is written NA)")
    return tuple(sorted(values, key=natural_key))


def _spell_list(values: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue().removesuffix("\r\n")
