"""Read a paper's table as it stands: proportions or counts, with a row or a column for each choice."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.choices import NO_AND_YES
from lotfit.reading.limits import check_shape
from lotfit.reading.options import Options
from lotfit.reading.roles import Roles
from lotfit.reading.sheet import Column, Sheet, positions_of
from lotfit.reading.values import is_missing, parse_count
from lotfit.text import as_number, listed, quoted

_WHOLES = {
    "proportion": 1,
    "prop": 1,
    "share": 1,
    "p": 1,
    "percentage": 100,
    "percent": 100,
    "pct": 100,
    "%": 100,
}
_KINDS = "|".join([*_WHOLES, "count", "frequency", "freq", "num", "n"])
_OF_A_CHOICE = re.compile(rf"({_KINDS})(?:[ _.(]+|(?<=%))(.+?)\)?|(.+?)[ _.(]+({_KINDS})\)?", re.IGNORECASE)
# As a whole header, n is the total, and p may be a p value.
_ALONE = re.compile(r"proportion|prop|percentage|percent|pct|%|count", re.IGNORECASE)
# How far rounding may take the sum of a cell's shares from 1, for each of them.
_ROUNDING = 0.0051


class _Amounts(NamedTuple):
    """The column `at` says how many gave the `choice`. Its `kind` is a word of its header, if it has one."""

    at: int
    kind: str
    choice: str


def with_counts(sheet: Sheet, options: Options, roles: Roles) -> Sheet:
    """Assign the roles. A published table gets a row for each cell and choice, with the role count."""
    found = roles.candidates(sheet.headers)
    is_possible = roles.has_responses and not (options.scale or options.verbatim or "participant" in found)
    if not is_possible or not (columns := _amount_columns(sheet, options, roles, found)):
        return roles.assign(sheet)
    total = sheet.columns[found["total"][0]] if "total" in found else None
    amounts = np.column_stack([_numbers(sheet, sheet.columns[column.at]) for column in columns])
    is_given = ~np.isnan(amounts).all(axis=1)
    amounts = np.nan_to_num(amounts)
    totals = None if total is None else _totals(sheet, total, is_given)
    # Totals of 1 beside fractions are the sums of the proportions, and no numbers of people.
    has_total = totals is not None and (totals.max(initial=0) > 1 or not (amounts % 1).any())
    whole = _whole(sheet, columns, amounts, has_total)
    choices = [column.choice for column in columns]
    if "response" not in found and (other := _other_choice(choices, options)) and totals is not None:
        amounts = np.column_stack([amounts, ((whole or totals) - amounts[:, 0]).clip(min=0) * is_given])
        choices.append(other)
    used = {column.at for column in columns} | set(found.get("total", ()))
    rest = replace(sheet, columns=[column for at, column in enumerate(sheet.columns) if at not in used])
    counts = amounts if totals is None or not whole else np.round(amounts / whole * totals[:, None])
    check_shape(sheet.name, int(counts.sum()), len(rest.columns))
    long = _long(rest, counts.astype(int), is_given, choices if "response" not in found else [], roles)
    if totals is not None:
        shares = amounts / (whole or np.maximum(totals, 1)[:, None])
        _check_sums(sheet, long, shares, is_given & (totals > 0), sheet.columns[columns[0].at])
        if whole and (np.abs(counts / np.maximum(totals, 1)[:, None] - shares) > _ROUNDING).any():
            long = long.noting(
                f"Warning: In {sheet.name}, some proportions are no whole number of their total, and are "
                "rounded to one."
            )
    return long


def _amount_columns(
    sheet: Sheet, options: Options, roles: Roles, found: dict[str, list[int]]
) -> list[_Amounts]:
    taken = {at for role, own in found.items() if role not in NO_AND_YES for at in own}
    free = {
        at: header
        for at, header in enumerate(sheet.headers)
        if at not in taken and header not in roles.attributes
    }
    alone = [
        _Amounts(at, header.casefold(), "yes") for at, header in free.items() if _ALONE.fullmatch(header)
    ]
    if "response" in found:
        return alone[:1]
    named = options.answers.choices.names or NO_AND_YES
    bare = [
        _Amounts(at, "", name) for name in named for at in positions_of(name, sheet.headers) if at in free
    ]
    marked = [
        _Amounts(at, (match[1] or match[4]).casefold(), match[2] or match[3])
        for at, header in free.items()
        if (match := _OF_A_CHOICE.fullmatch(header))
    ]
    if options.answers.choices.options:
        marked = [column for column in marked if column.choice.casefold() in map(str.casefold, named)]
    columns = bare or [column for column in marked if column.kind == marked[0].kind] or alone[:1]
    are_counts = all(
        column.kind not in _WHOLES
        and not any(
            text.endswith("%") or as_number(text.replace(",", ".")) % 1 > 0
            for text in sheet.columns[column.at].values
        )
        for column in columns
    )
    if not options.universe.takes_choices and (are_counts or {"yes", "no"} <= found.keys() and not bare):
        return []
    if columns == alone[:1] != [] and set(named) != set(NO_AND_YES):
        raise InputError(
            f"{sheet.name} does not say of which choice {quoted(alone[0].kind)} is. Name it in the header, "
            f"as in p_{named[0]}."
        )
    return columns


def _numbers(sheet: Sheet, column: Column) -> np.ndarray:
    def parse(text: str) -> float:
        number = as_number(text.removesuffix("%").strip().replace(",", "."))
        if not (is_missing(text) or 0 <= number < np.inf):
            raise ValueError("is not a proportion, a percentage or a count")
        return number

    return sheet.parse(column, parse, float)


def _totals(sheet: Sheet, column: Column, is_given: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(sheet))
    totals[is_given] = sheet.take(is_given).parse(column.take(is_given), parse_count, float)
    return totals


def _whole(sheet: Sheet, columns: list[_Amounts], amounts: np.ndarray, has_total: bool) -> int:
    """Return what the amounts are shares of: 1, 100, or 0 if they are counts."""
    sources = [sheet.columns[column.at] for column in columns]
    has_signs = any(text.endswith("%") for source in sources for text in source.values)
    whole = 100 if has_signs else _WHOLES.get(columns[0].kind, 0)
    if (
        not columns[0].kind
        and not whole
        and ((amounts % 1).any() or amounts.max(initial=0) <= 1 and has_total)
    ):
        whole = 1
    for source, own in zip(sources, amounts.T, strict=True):
        if (wrong := own > whole if whole else own % 1 > 0).any():
            problem = (
                "is above 1. If these are percentages, write them as 45%" if whole == 1 else "is above 100"
            )
            raise sheet.refusal(source, wrong, problem if whole else "is not a whole number of people")
    may_be_percentages = not columns[0].kind and (np.abs(amounts.sum(axis=1) - 100) <= 1).all()
    if not has_total and (whole or may_be_percentages):
        raise InputError(
            f"{sheet.name} gives {listed(source.header for source in sources)} as proportions, but not how "
            "many people they are of, which decides how much they tell. Add a column n with that number."
        )
    return whole


def _other_choice(choices: list[str], options: Options) -> str | None:
    """Of two choices, a table may give only one."""
    both = options.answers.choices.names or NO_AND_YES
    others = [name for name in both if name.casefold() != choices[0].casefold()]
    return others[0] if len(choices) == len(others) == 1 else None


def _long(sheet: Sheet, counts: np.ndarray, is_given: np.ndarray, choices: list[str], roles: Roles) -> Sheet:
    """Return a row for each cell and choice. Without `choices`, the sheet has that already."""
    long = sheet.take(np.arange(len(sheet)).repeat(counts.shape[1]))
    if choices:
        given = Column.of("response", np.where(is_given[:, None], choices, "").ravel().tolist())
        long = replace(long, columns=[*long.columns, given])
    chosen = {role: header for role, header in roles.chosen.items() if role != "total"}
    return (
        replace(roles, chosen=chosen)
        .assign(long)
        .with_values("count", Column.of("the counts", list(map(str, counts.ravel()))))
    )


def _check_sums(sheet: Sheet, long: Sheet, shares: np.ndarray, is_given: np.ndarray, source: Column) -> None:
    """A table that left out some answers would overstate the rest. One that lists a cell twice may stand."""
    if shares.shape[1] > 1:
        cell = np.arange(len(sheet))
    else:
        keys = {
            role: column.keys for role, column in long.by_role.items() if role not in ("response", "count")
        }
        cell = pd.DataFrame(keys).groupby(list(keys)).ngroup().to_numpy()
    sums = np.bincount(cell, shares.sum(axis=1))[cell]
    slack = _ROUNDING * shares.shape[1] * np.bincount(cell)[cell]
    wanted = 1 if shares.shape[1] > 1 else np.maximum(sums.round(), 1)
    if (wrong := is_given & (np.abs(sums - wanted) > slack)).any():
        raise sheet.refusal(
            source,
            wrong,
            f"and the other answers to its question make {sums[wrong][0]:.0%} of the total. Give every "
            "choice, and write percentages as 45%",
        )
