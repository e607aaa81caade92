"""Give participants new ids, in the data and in all that names them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import pandas as pd

from lotfit.model.responses import ResponseTable
from lotfit.query.exclusion_syntax import with_new_ids
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import FitResults
from lotfit.specs.details import DatasetDetail
from lotfit.text import natural_key

# The other entries of an import's provenance may hold ids, as the names of its files often do.
_HARMLESS = ("skipped", "scale", "yes", "no", "rt_unit", "lotfit_version")


class Aliases:
    """New ids in the old ones' order, on which ties in typicality and the order of sums depend.

    A person who is in several datasets has one new id. With `keep`, every id stays as it is.
    """

    def __init__(self, ids: Iterable[str], keep: bool) -> None:
        old = sorted(set(ids), key=natural_key)
        new = old if keep else [f"anon{place:0{len(str(len(old)))}}" for place in range(1, len(old) + 1)]
        self._new, self._keep = dict(zip(old, new, strict=True)), keep

    def table(self, table: ResponseTable) -> ResponseTable:
        return replace(table, participants=tuple(self._new[each] for each in table.participants))

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        return (
            frame.assign(participant=frame["participant"].map(self._new)) if "participant" in frame else frame
        )

    def rules(self, texts: Iterable[str], table: ResponseTable) -> list[str]:
        return [with_new_ids(rule, self._new, list(table.attributes)) for rule in parse_rules(list(texts))]

    def provenance(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self._keep:
            return dict(given)
        shown = {key: given[key] for key in _HARMLESS if key in given}
        if truth := given.get("simulated"):
            guessers = [self._new[each] for each in truth["random_participants"]]
            return shown | {"simulated": {**truth, "random_participants": guessers}}
        return shown | {"files": [{"sha256": each["sha256"]} for each in given.get("files", ())]}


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
