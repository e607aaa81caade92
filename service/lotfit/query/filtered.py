"""A dataset after exclusions."""

from dataclasses import dataclass
from functools import cached_property

from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.observations import Observations
from lotfit.model.responses import ResponseTable
from lotfit.query.covariates import model_of
from lotfit.query.exclusions import Selection
from lotfit.specs.details import DatasetDetail
from lotfit.specs.settings import FitSettings


@dataclass(frozen=True, eq=False)
class FilteredDataset:
    """`table` is the whole dataset, and `selection` says what the `rules` kept of it."""

    dataset: DatasetDetail
    rules: list[str]
    table: ResponseTable
    selection: Selection

    @cached_property
    def observations(self) -> Observations:
        return Observations.of(self.table, self.selection.kept)

    def model(self, settings: FitSettings, grammar: Grammar) -> Model:
        """Return the model that these settings mean here. The table must hold the covariates' values."""
        return model_of(settings, self.applied(grammar), self.table, self.selection.kept)

    def applied(self, grammar: Grammar) -> Grammar:
        """Return the grammar for these data, or refuse it."""
        return applied_to(grammar, self.table.universe, f"The dataset {self.dataset.name!r}")
