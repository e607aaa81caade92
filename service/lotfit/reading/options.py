"""How a user asked for their files to be read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.example_sets import Domain
from lotfit.model.limits import DEFAULT_DOMAIN, MAX_DOMAIN, MAX_FEATURES, MIN_DOMAIN
from lotfit.model.sequences import SERIES_INPUTS
from lotfit.model.universe import Universe
from lotfit.reading.answers import SPACE_BAR, Answers
from lotfit.reading.choices import ChosenAnswers, judgements
from lotfit.reading.scale import Scale, read_scale
from lotfit.reading.sheet import UNSTORABLE, Sheet, trimmed
from lotfit.reading.values import cell_text
from lotfit.universes import UNIVERSES

Table: TypeAlias = str | Path | pd.DataFrame
Source: TypeAlias = Table | Sequence[str | Path]
Where: TypeAlias = Mapping[str, Any] | str | Sequence[str]

_ALLOWED = {"rt_unit": ("s", "ms"), "sessions": ("first", "last", "separate", "merge")}
TABLES = ("items", "attributes", "things")
# The entries of a dataset's provenance that say how its files were read.
RECORDED = (
    "columns",
    "scale",
    "where",
    "yes",
    "no",
    "features",
    "inputs",
    "series",
    "choices",
    "verbatim",
    *TABLES,
    *_ALLOWED,
)


@dataclass(frozen=True, eq=False)
class Options:
    """`where` has the values that are wanted in each of some columns. `features` describe each input."""

    universe: type[Universe]
    columns: Mapping[str, str]
    scale: Scale | None
    where: Mapping[str, Sequence[str]]
    answers: Answers
    features: tuple[str, ...]
    domain: Domain
    rt_unit: str | None = None
    items: Table | None = None
    attributes: Table | None = None
    things: Table | None = None
    series: str | None = None
    sessions: str | None = None
    verbatim: bool = False
    # Whether even a lone file that has no ids is one participant's.
    files_are_people: bool = False

    @classmethod
    def of(
        cls,
        *,
        universe: type[Universe] | None = None,
        domain: int = DEFAULT_DOMAIN,
        yes: Any = None,
        no: Any = None,
        choices: Any = None,
        **given: Any,
    ) -> Self:
        """Check the arguments of `Lab.import_data`. They settle the universe, unless it is known."""
        if not isinstance(domain, Integral) or not MIN_DOMAIN <= domain <= MAX_DOMAIN:
            raise InputError(f"The domain is a whole number, {MIN_DOMAIN} to {MAX_DOMAIN}, not {domain!r}.")
        for name, allowed in _ALLOWED.items():
            if given.get(name) not in (None, *allowed):
                raise InputError(f"--{name.replace('_', '-')} should be {' or '.join(allowed)}.")
        for name in TABLES:
            if not isinstance(table := given.get(name), Table | None):
                raise InputError(f"--{name} takes one file or DataFrame, not {type(table).__name__}.")
        given["columns"] = given.get("columns") or {}
        given["scale"] = read_scale(given.get("scale"))
        given["where"] = _read_where(given.get("where"))
        if given.get("series") is not None:
            if (
                not (isinstance(given["series"], str) and given["series"].strip())
                or given.get("inputs") is not None
            ):
                raise InputError(
                    "--series takes the one column that holds each series, in place of --inputs."
                )
            if given.get("items") is not None:
                raise InputError("--series needs a row for each response, so it cannot go with --items.")
            given["inputs"] = SERIES_INPUTS
        things = given.get("things")
        columns = {kind: given.pop(kind.option, None) for kind in UNIVERSES.values()}
        named = [kind for kind in columns if columns[kind] is not None or kind is universe]
        if named[1:]:
            raise InputError(
                f"--{named[1].option} is for {named[1].name}, and cannot go with {named[0].name}."
            )
        universe = (named or list(columns))[0]
        if universe.option and domain != DEFAULT_DOMAIN:
            raise InputError(f"--domain is for numbers, and cannot go with --{universe.option}.")
        answers = Answers(_texts(yes, SPACE_BAR), _texts(no, SPACE_BAR), given["scale"])
        if universe.takes_choices:
            if answers.scale or answers.are_named and (choices is not None or given.get("series")):
                raise InputError(
                    f"With --{universe.option}, responses are --choices. Leave out --yes, --no and --scale."
                )
            answers = judgements(answers.yes, answers.no) if answers.are_named else ChosenAnswers.of(choices)
        elif choices is not None:
            raise InputError(
                "--choices are the outputs of a function, so name its --inputs or its --series too."
            )
        features = _read_features(columns[universe] if things is None else None, universe.option)
        return cls(
            things=things, universe=universe, domain=int(domain), answers=answers, features=features, **given
        )

    def settled(self, sheets: Sequence[Sheet]) -> Self:
        """Fill in what depends on the values in the files."""
        return replace(self, answers=self.answers.settled(sheets))

    def record(self) -> dict[str, Any]:
        """The options in JSON's types, without the tables. Those that were not given are left out."""
        given = {
            "scale": list(self.scale or ()),
            "where": {column: list(values) for column, values in self.where.items()},
            **self.answers.record(),
            "rt_unit": self.rt_unit,
            self.universe.option: [] if self.series else list(self.features),
            "series": self.series,
            "sessions": self.sessions,
            "verbatim": self.verbatim,
        }
        return {"columns": dict(self.columns), **{name: value for name, value in given.items() if value}}


def _texts(given: Any, space: str = "") -> list[str]:
    """Return one value or several as distinct texts, spelt as a table's cells are."""
    if given is None:
        return []
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    texts = sorted({space if text == " " else trimmed(text) for text in map(cell_text, values)})
    if UNSTORABLE.search("".join(texts)):
        raise InputError(f"The values {texts!r} are not UTF-8 text.")
    return texts


def _read_features(given: str | Sequence[str] | None, option: str) -> tuple[str, ...]:
    if given is None:
        return ()
    names = tuple(str(name).strip() for name in (given.split(",") if isinstance(given, str) else given))
    if not names or "" in names or len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"--{option} takes distinct columns, as in shape,color,size, not {given!r}.")
    if len(names) > MAX_FEATURES:
        raise InputError(f"--{option} names {len(names)} columns, and the limit is {MAX_FEATURES}.")
    return names


def _read_where(given: Where | None) -> dict[str, list[str]]:
    if isinstance(given, Mapping):
        return {str(column).strip(): _texts(values) or [""] for column, values in given.items()}
    wanted: dict[str, list[str]] = {}
    for text in [given] if isinstance(given, str) else given or ():
        column, equals, value = str(text).partition("=")
        if not (column.strip() and equals):
            raise InputError(f"--where takes COLUMN=VALUE, such as task=judge, not {text!r}.")
        wanted.setdefault(column.strip(), []).append(value)
    return _read_where(wanted)
