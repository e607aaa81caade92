"""Give participants new ids, in the data and in all that names them."""

import re
import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from lotfit.bundling.identifying import IdFinder, Owners, identifying_values, sequence_owners
from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.responses import ResponseTable
from lotfit.model.sequences import Sequences
from lotfit.model.stimuli import Scene
from lotfit.query.exclusion_rules import Rule, Subgroup
from lotfit.query.exclusion_syntax import with_new_ids
from lotfit.query.exclusions import apply_rules, parse_rules, tied_at_a_cut
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import FitResults
from lotfit.reading.values import cell_text
from lotfit.specs.details import DatasetDetail
from lotfit.text import natural_key, quoted

# The other entries of an import's provenance may hold ids, as its notes and the names of its files often do.
_HARMLESS = (
    "skipped",
    "scale",
    "yes",
    "no",
    "rt_unit",
    "features",
    "inputs",
    "choices",
    "sessions",
    "waves",
    "message",
    "lotfit_version",
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|["](?:[^"\\]|\\.)*["]"""
_LISTED = re.compile(rf"(?<!\w)(?:{_QUOTED})(?:, (?:{_QUOTED}))*")
_EMBEDDED = re.compile(r"base64,[\w+/=]+")
_REMEDY = "or give --keep-ids."


class Use(NamedTuple):
    """What the jobs of a bundle make of a table. `rules` has the exclusions of each fit."""

    table: ResponseTable
    rules: Sequence[Sequence[Rule]] = ()
    covariates: Collection[str] = ()
    holdouts: Collection[str] = ()

    @property
    def measured(self) -> set[str]:
        """The attributes whose values matter, and not only which of them are equal."""
        subgroups = (rule for rules in self.rules for rule in rules if isinstance(rule, Subgroup))
        ranged = {rule.name for rule in subgroups if any(".." in value for value in rule.values)}
        return {*self.covariates, *ranged}


class Aliases:
    """New ids in a random order, and new names for the sequences and the attributes' values that identify.

    A person who is in several datasets has one new id. With `keep_ids`, everything stays as it is.
    """

    def __init__(self, uses: Sequence[Use], keep_ids: bool, keep_attributes: bool) -> None:
        self._keep = keep_ids
        hidden = [] if keep_ids else [use for use in uses if use.table.participants]
        self._new = _new_ids(hidden)
        self._finder = IdFinder(self._new.keys() - set(self._new.values()))
        self._sequences = self._named(self._own_sequences([use.table for use in hidden]))
        found: dict[str, Owners] = {}
        for use in hidden:
            for name in map(str, use.table.attributes):
                may_be_other_id = not (keep_attributes or name in use.measured)
                if owners := identifying_values(use.table, name, self._finder, may_be_other_id):
                    found[name] = found.get(name, {}) | owners
        for name in (name for use in hidden for name in found if name in {*use.measured, *use.holdouts}):
            raise InputError(
                f"The attribute {quoted(name)} identifies participants, and a job depends on its values. "
                f"Name participants in a rule, or hold out participants, in its place, {_REMEDY}"
            )
        self._attributes = {name: self._named(owners) for name, owners in found.items()}

    def _own_sequences(self, tables: Sequence[ResponseTable]) -> Owners:
        """A sequence that is one person's, or nobody's, may be named after them in any way."""
        owned = [sequence_owners(table) for table in tables]
        names = {
            name for table in tables if table.universe.sequences for name in table.universe.sequences.names
        }
        suspect = {*names.difference(*owned), *filter(self._finder.first_in, names)}
        return dict.fromkeys(suspect) | {name: one for owners in owned for name, one in owners.items() if one}

    def _named(self, owners: Owners) -> dict[str, str]:
        """Name a value after its owner's new id, with a number if there are several."""
        stems = {text: self._new[owner] if owner else "hidden" for text, owner in owners.items()}
        sizes = Counter(stems.values())
        numbers: Counter[str] = Counter()
        names = {}
        for text in _shuffled(stems):
            numbers[stem := stems[text]] += 1
            names[text] = f"{stem}-{numbers[stem]}" if sizes[stem] > 1 else stem
        return names

    def table(self, table: ResponseTable) -> ResponseTable:
        """The rows follow the new ids. The sequences stay in their places, by which a fit knows them."""
        if sequences := table.universe.sequences:
            names = tuple(self._sequences.get(name, name) for name in sequences.names)
            table = _with_sequences(table, replace(sequences, names=names))
        if self._keep or not table.participants:
            return table
        people, place = np.unique([self._new[name] for name in table.participants], return_inverse=True)
        rows = table.rows.assign(participant=place.astype(np.int32)[table.rows["participant"]])
        attributes = table.attributes.copy()
        for name in self._attributes.keys() & set(attributes):
            texts = attributes[name].map(cell_text, "ignore")
            if texts.isin(self._attributes[name]).any():
                attributes[name] = _replaced(texts, self._attributes[name])
        order = np.argsort(rows["participant"].to_numpy(), kind="stable")
        rows, attributes = (frame.take(order).reset_index(drop=True) for frame in (rows, attributes))
        return replace(table, participants=tuple(people.tolist()), rows=rows, attributes=attributes)

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        renamings = {"participant": self._new, "sequence": self._sequences}
        named = {
            name: _replaced(frame[name], new) for name, new in renamings.items() if new and name in frame
        }
        if not named:
            return frame
        return frame.assign(**named).sort_values(list(named), kind="stable", key=_ranks, ignore_index=True)

    def text(self, text: str) -> str:
        """Rename the sequences that a warning lists."""
        new = {quoted(old): quoted(name) for old, name in self._sequences.items()}

        def renamed(listing: re.Match[str]) -> str:
            names = re.findall(_QUOTED, listing[0])
            if new.keys().isdisjoint(names):
                return listing[0]
            return ", ".join(sorted((new.get(name, name) for name in names), key=natural_key))

        return _LISTED.sub(renamed, text)

    def rules(self, texts: Iterable[str], table: ResponseTable) -> list[str]:
        if self._keep:
            return list(texts)
        built_in = {"participant": self._new, "sequence": self._sequences}
        by_column = built_in | {str(name): self._attributes.get(str(name), {}) for name in table.attributes}
        return [with_new_ids(rule, self._new, by_column) for rule in parse_rules(list(texts))]

    def provenance(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self._keep:
            return dict(given)
        shown = {key: given[key] for key in _HARMLESS if key in given}
        if truth := given.get("simulated"):
            guessers = sorted(self._new[name] for name in truth["random_participants"])
            return shown | {"simulated": {**truth, "random_participants": guessers}}
        return shown | {
            "files": [
                {"sha256": digest} for digest in sorted(file["sha256"] for file in given.get("files", ()))
            ]
        }

    def check(self, folder: Path) -> None:
        """Refuse a bundle that has an id where none can be replaced."""
        # A figure's bytes are compressed, and its words are in the other files too.
        for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pdf"):
            if not self._keep and (name := self._finder.first_in(_EMBEDDED.sub("", path.read_text("utf-8")))):
                raise InputError(
                    f"The bundle's {path.relative_to(folder)} would hold the id {quoted(name)}. Take it out "
                    f"of the names of datasets, jobs, columns, grammars and features' values, {_REMEDY}"
                )


def in_order_of_names(table: ResponseTable) -> ResponseTable:
    """Return the table as an import would make it, with the sequences in the order of their new names."""
    if not (old := table.universe.sequences):
        return table
    shown = np.column_stack(old.shown)
    shown[:, 0] = _ranks(pd.Series(old.names)).to_numpy()[old.shown.sequence]
    order = np.argsort(shown[:, 0], kind="stable")
    new = Sequences.of(old.features, sorted(old.names, key=natural_key), shown[order], old.codes[order])
    moved = new.scene[np.argsort(order)][old.inputs_of(table.stimuli)[:, 0]]
    scenes, stimulus = np.unique(moved, return_inverse=True)
    rows = table.rows.assign(stimulus=stimulus.astype(np.int32)[table.rows["stimulus"]])
    return replace(_with_sequences(table, new), stimuli=tuple(map(Scene, scenes.tolist())), rows=rows)


def _with_sequences(table: ResponseTable, sequences: Sequences) -> ResponseTable:
    return replace(table, universe=table.universe.of_dataset(0, table.universe.choices, sequences))


def _new_ids(uses: Sequence[Use]) -> dict[str, str]:
    """Those who tie at a cut in typicality keep their order among themselves, since it decides who is cut."""
    people = _shuffled({name for use in uses for name in use.table.participants})
    tied = {name for use in uses for rules in use.rules for name in tied_at_a_cut(use.table, rules)}
    in_order = iter(sorted(tied, key=natural_key))
    width = len(str(len(people)))
    return {
        next(in_order) if name in tied else name: f"anon{at:0{width}}" for at, name in enumerate(people, 1)
    }


def _shuffled(texts: Collection[str]) -> list[str]:
    return secrets.SystemRandom().sample(list(texts), len(texts))


def _replaced(texts: pd.Series, new: Mapping[str, str]) -> pd.Series:
    return texts.map(lambda text: new.get(text, text), "ignore").astype("str")


def _ranks(texts: pd.Series) -> pd.Series:
    return texts.map({text: at for at, text in enumerate(sorted(texts.dropna().unique(), key=natural_key))})


class _Renamed:
    """Any table that a fit's method returns has its participants renamed, so a new method cannot leak ids."""

    def __init__(self, fit: FitResults, aliases: Aliases, data: FilteredDataset) -> None:
        self._fit, self._aliases, self._data = fit, aliases, data

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._fit, name)

        def renamed() -> Any:
            result = member()
            return self._aliases.frame(result) if isinstance(result, pd.DataFrame) else result

        return renamed if callable(member) else member

    @cached_property
    def model(self) -> Model:
        model = self._fit.model
        return replace(model, grammar=applied_to(model.grammar, self._data.table.universe))

    def data(self) -> FilteredDataset:
        return self._data

    def exclusions(self) -> pd.DataFrame:
        return self._data.selection.removals

    def warnings(self) -> list[str]:
        return list(map(self._aliases.text, self._fit.warnings()))

    def record(self) -> Mapping[str, Any]:
        record = self._fit.record()
        return {**record, "settings": {**record["settings"], "exclude": self._data.rules}}


def as_published(
    fit: FitResults, aliases: Aliases, dataset: DatasetDetail, table: ResponseTable
) -> FitResults:
    """Return the fit as if it had been made of `table`, which has the new ids."""
    rules = aliases.rules(fit.record()["settings"]["exclude"], table)
    shown = dataset._replace(provenance=aliases.provenance(dataset.provenance))
    data = FilteredDataset(shown, rules, table, apply_rules(table, parse_rules(rules)))
    return cast(FitResults, _Renamed(fit, aliases, data))
