"""Give participants new ids, in the data and in all that names them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.responses import ResponseTable
from lotfit.model.universe.objects import Objects
from lotfit.query.exclusion_syntax import with_new_ids
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import FitResults
from lotfit.specs.details import DatasetDetail
from lotfit.text import natural_key

# The other entries of an import's provenance may hold ids, as the names of its files often do.
_HARMLESS = ("skipped", "scale", "yes", "no", "rt_unit", "features", "lotfit_version")


class Aliases:
    """New ids in the old ones' order, on which ties in typicality and the order of sums depend.

    A person who is in several datasets has one new id. With `keep`, every id stays as it is.
    """

    def __init__(self, tables: Sequence[ResponseTable], keep: bool) -> None:
        self._own_sequences = {name for table in tables for name in _personal_sequences(table)}
        old = sorted(self._own_sequences.union(*(table.participants for table in tables)), key=natural_key)
        new = old if keep else [f"anon{place:0{len(str(len(old)))}}" for place in range(1, len(old) + 1)]
        self._new, self._keep = dict(zip(old, new, strict=True)), keep

    def table(self, table: ResponseTable) -> ResponseTable:
        renamed = replace(table, participants=tuple(self._new[each] for each in table.participants))
        if not (isinstance(table.universe, Objects) and self._are_ids(table.universe.sequences.names)):
            return renamed
        sequences = table.universe.sequences
        return replace(
            renamed,
            universe=Objects(replace(sequences, names=tuple(self._new[each] for each in sequences.names))),
        )

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = [name for name in ("participant", "sequence") if name in frame]
        own = [name for name in named if name == "participant" or self._are_ids(frame[name].unique())]
        return frame.assign(**{name: frame[name].map(self._new) for name in own})

    def _are_ids(self, sequences: Iterable[str]) -> bool:
        """Where each participant has a sequence of their own, it bears their id."""
        return self._own_sequences.issuperset(sequences)

    def rules(self, texts: Iterable[str], table: ResponseTable) -> list[str]:
        roles = {"participant", *(["sequence"] if _personal_sequences(table) else [])} - set(table.attributes)
        return [with_new_ids(rule, self._new, roles) for rule in parse_rules(list(texts))]

    def provenance(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self._keep:
            return dict(given)
        shown = {key: given[key] for key in _HARMLESS if key in given}
        if truth := given.get("simulated"):
            guessers = [self._new[each] for each in truth["random_participants"]]
            return shown | {"simulated": {**truth, "random_participants": guessers}}
        return shown | {"files": [{"sha256": each["sha256"]} for each in given.get("files", ())]}


def _personal_sequences(table: ResponseTable) -> Sequence[str]:
    """Return the names of the sequences, if every response is to the one that bears its participant's id."""
    if not (isinstance(table.universe, Objects) and table.participants):
        return ()
    seen = table.universe.stimulus_columns(table.stimuli)["sequence"].to_numpy()[table.rows["stimulus"]]
    is_personal = (seen == np.array(table.participants, object)[table.rows["participant"]]).all()
    return table.universe.sequences.names if is_personal else ()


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
