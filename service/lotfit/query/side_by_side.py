"""Several fits beside one another: those that a user names, the groups of one, or a sweep."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import pandas as pd

from lotfit.errors import InputError
from lotfit.model.parameters import Label
from lotfit.query import cautions, description
from lotfit.query.draws import column_name
from lotfit.query.results import FitResults
from lotfit.query.wording import Labels
from lotfit.text import listed

MOST_MOVED = 4
SCORES = {"log_score": "Log score", "r2_cells": "R² of cells"}
_NUMBERS = ["mean", "sd", "q05", "q95", "flag"]


class Estimate(NamedTuple):
    """`by_fit` has a row for each fit, which is empty if the fit has no such estimate."""

    label: Label
    by_fit: pd.DataFrame


@dataclass(frozen=True, eq=False)
class SideBySide:
    """`settings` says in words what sets each fit apart. `failures` tell of any that are left out."""

    fits: Sequence[FitResults]
    settings: Sequence[Mapping[str, Any]]
    failures: Sequence[str] = ()

    @classmethod
    def of(cls, fits: Sequence[FitResults]) -> Self:
        return cls(fits, [{}] * len(fits))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each estimate of each fit, with the fit's `place`, and a `label` and a name."""
        frames = []
        for place, fit in enumerate(self.fits):
            summary, population = fit.summary(), fit.population()
            labels = pd.Series(fit.labels(), dtype=object)
            numbers = pd.DataFrame(
                [*summary[_NUMBERS].values, *population[_NUMBERS].values], columns=_NUMBERS
            )
            named = {"estimate": labels.map(column_name), **dict(summary[["nonterminal", "rule"]].items())}
            frames.append(numbers.assign(place=place, label=labels, **named))
        return pd.concat(frames, ignore_index=True).astype(dict.fromkeys(_NUMBERS[:-1], float))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each fit's scores at its MAP."""
        rows = [fit.scores().query("stage == 'map'") for fit in self.fits]
        return pd.concat(rows, ignore_index=True)[["responses", *SCORES, "noise_ceiling"]]

    @cached_property
    def _records(self) -> list[Mapping[str, Any]]:
        return [fit.record() for fit in self.fits]

    def summary(self) -> pd.DataFrame:
        fits = pd.DataFrame(self.settings).assign(fit=[fit.name for fit in self.fits])
        places = self.estimates["place"]
        parts = fits.take(places), self.estimates[["estimate", *_NUMBERS]], self.scores.take(places)
        return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)

    def names(self, labels: Labels) -> list[str]:
        """Name each fit by its settings, if it has any."""
        return [
            labels.text(", ".join(map(labels.group, own, own.values())) or fit.name)
            for fit, own in zip(self.fits, self.settings, strict=True)
        ]

    def named(self, name: str) -> list[Estimate]:
        """A rule needs no nonterminal. If grammars put it in different ones, it is still one estimate."""
        estimates = self.estimates
        bare = estimates["label"].map(lambda label: column_name(label._replace(nonterminal=None)))
        found = estimates[(estimates["estimate"] == name) | (bare == name)]
        if len(found) and found["place"].is_unique:
            return [self._across(found)]
        return [self._across(own) for _, own in found.groupby("estimate", sort=False)]

    def chosen(self, names: str | Iterable[str] = ()) -> list[Estimate]:
        """Return the estimates with these names, or else those whose means move furthest."""
        estimates, found = self.estimates, []
        for name in dict.fromkeys([names] if isinstance(names, str) else names):
            if not (matching := self.named(name)):
                known = listed(estimates["estimate"].unique()) or "none"
                raise InputError(f"There is no estimate {name!r}. There are {known}.")
            found += matching
        if found:
            return found
        kept = estimates[estimates["estimate"].isin(without_mirrors(estimates["label"].unique()))]
        own = kept.groupby("estimate", sort=False)
        moves = own["mean"].max() - own["mean"].min()
        return [self._across(own.get_group(name)) for name in moves.nlargest(MOST_MOVED).index]

    def _across(self, rows: pd.DataFrame) -> Estimate:
        first, *others = rows["label"].unique()
        by_fit = rows.set_index("place").reindex(range(len(self.fits)))
        return Estimate(first._replace(nonterminal=None) if others else first, by_fit)

    def interval_note(self, labels: Labels) -> str:
        kinds: dict[str, list[str]] = {}
        for record, name in zip(self._records, self.names(labels), strict=True):
            kinds.setdefault(record["intervals"], []).append(name)
        if len(kinds) == 1:
            return description.interval_note(*kinds)
        return " ".join(
            f"90% intervals {description.GENERALISING[kind]}: {'; '.join(kinds[kind])}." for kind in kinds
        )

    def score_notes(self) -> list[str]:
        notes = ["Scores are at the MAP, on the responses that were fitted."]
        if len({(record["dataset"], *record["settings"]["exclude"]) for record in self._records}) > 1:
            notes.append("Those of different responses do not say which model is better.")
        return notes + description.score_notes(fit.model for fit in self.fits)

    def warnings(self) -> list[str]:
        return [*self.failures, *cautions.warnings_of(self.fits)]


def without_mirrors(labels: Iterable[Label]) -> list[str]:
    """Name the estimates, but of a nonterminal's two rules only the first, since they add up to 1."""
    alike: dict[Any, list[Label]] = {}
    for label in labels:
        alike.setdefault(label._replace(name="") if label.nonterminal else label, []).append(label)
    return [column_name(label) for own in alike.values() for label in (own[:1] if len(own) == 2 else own)]
