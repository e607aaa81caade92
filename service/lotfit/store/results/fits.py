"""Read a finished fit."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.parameters import Label
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Space
from lotfit.model.stimuli import Stimulus
from lotfit.query.checks import check_fit
from lotfit.query.draws import to_frame, to_wide
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import Grids
from lotfit.specs.base import Key
from lotfit.specs.details import RequestDetail
from lotfit.specs.fit import FitNotes, FitSpec, Sampling, StoredFitSettings
from lotfit.store.data.content import load_grammar, load_observations
from lotfit.store.database import Database
from lotfit.store.deletion import unless_deleted
from lotfit.store.packing import Arrays, float_array, unpack
from lotfit.store.results.computations import load_draws, request_arrays
from lotfit.store.results.spaces import load_space
from lotfit.store.results.views import read_view
from lotfit.store.sql import read_frame

Read = TypeVar("Read", bound=Callable)

_GRID_COLUMNS = ("yes", "total", "p_initial", "p_map", "p_mean", "p_q05", "p_q95")

_SUMMARY = """
SELECT * FROM public.rule_estimates WHERE fit = %(fit)s
UNION ALL
SELECT fit, NULL, parameter, initial, map, mean, sd, q05, q95, r_hat, ess_bulk, ess_tail,
    clustered_se, clustered_q05, clustered_q95, flag, position, NULL, NULL, NULL
FROM public.parameter_estimates WHERE fit = %(fit)s ORDER BY position
"""

_LABELS = """
SELECT nonterminal, name, class AS class_, term FROM lotfit_private.estimate_detail
WHERE computation_id = %s ORDER BY position
"""

_PREDICTIONS = "FROM lotfit_private.prediction_detail WHERE computation_id = %s ORDER BY position"


def _whole(read: Read) -> Read:
    """Make a method raise NotFoundError if the fit is deleted while it reads."""

    @wraps(read)
    def checked(fit: "StoredFit", *arguments: Any) -> Any:
        with unless_deleted(fit._database, "job", fit.detail.id):
            return read(fit, *arguments)

    return cast(Read, checked)


class StoredFit:
    """A fit in the store, as `FitResults`. Its name, settings and model can be read before it finishes."""

    def __init__(
        self,
        database: Database,
        detail: RequestDetail,
        filtered: Callable[[str, Sequence[str]], FilteredDataset],
    ) -> None:
        self._database = database
        self.detail = detail
        self._filtered = filtered
        self.name = detail.name
        self.kind = detail.kind

    @cached_property
    def settings(self) -> StoredFitSettings:
        return StoredFitSettings.model_validate(self.detail.settings)

    @cached_property
    @_whole
    def model(self) -> Model:
        with self._database.connection() as connection:
            grammar = load_grammar(connection, self.spec.grammar, self.detail.grammar, self.spec.data)
        return self.spec.model(grammar)

    @_whole
    def record(self) -> Mapping[str, Any]:
        query = """
            SELECT * FROM public.fits JOIN public.spaces USING (space)
            LEFT JOIN public.space_errors USING (fit) WHERE fit = %s
        """
        return self._database.row(query, [self.name])._asdict()

    @_whole
    def data(self) -> FilteredDataset:
        assert self.detail.dataset is not None, "every fit has one"
        return self._filtered(self.detail.dataset, self.settings.exclude)

    @_whole
    def summary(self) -> pd.DataFrame:
        return read_frame(self._database, _SUMMARY, {"fit": self.name}).drop(columns=["fit", "position"])

    def drawn_estimates(self) -> np.ndarray:
        return self._drawn("value", self.model.population.size)

    def drawn_reported(self) -> np.ndarray:
        """Return the draws of the summary's estimates, and after them those of the population's."""
        return self._drawn("value", len(self.model.reported_labels))

    def drawn_for_model(self) -> np.ndarray:
        """Return the draws of the model's own vector of estimates."""
        return self.drawn_reported()[..., len(self.model.population.derived) :]

    @_whole
    def labels(self) -> list[Label]:
        """Name the entries of `drawn_reported`. Unlike the model's labels, these number classes by size."""
        return [Label(*row) for row in self._database.rows(_LABELS, [self.detail.computation_id])]

    @_whole
    def population(self) -> pd.DataFrame:
        estimates = read_view(self._database, self.model.population.views[0], fit=self.name)
        has_no_terms = "class" in estimates and estimates["term"].isna().all()
        return estimates.drop(columns="term") if has_no_terms else estimates

    @_whole
    def participants(self) -> pd.DataFrame:
        return read_view(self._database, self.model.population.views[1], fit=self.name)

    @_whole
    def participant_hypotheses(self) -> pd.DataFrame:
        held = read_view(self._database, "participant_hypotheses", fit=self.name)
        unused = ["examples", "negatives"] if self.model.universe.sequences else ["sequence", "trial"]
        return self.model.universe.with_names(held.drop(columns=unused))

    @_whole
    def trial_hypotheses(self) -> pd.DataFrame:
        return read_view(self._database, "trial_hypotheses", fit=self.name)

    @_whole
    def observations(self) -> Observations:
        with self._database.connection() as connection:
            return load_observations(connection, self.spec.data)

    @_whole
    def space(self) -> Space:
        with self._database.connection() as connection:
            return load_space(connection, self.detail.space_id, self.model.grammar)

    def checks(self) -> pd.DataFrame:
        data = self.observations()
        terms = self.space().terms
        return check_fit(Predictor.in_space(self.model, data.stimuli, terms), self.drawn_for_model(), data)

    def drawn_weights(self) -> np.ndarray:
        """Return λ with shape (chains, draws, rules). The rules are the first of the estimates."""
        return self._drawn("weight", len(self.model.grammar.fitted_rules))

    def draws(self) -> pd.DataFrame:
        return to_frame(self.summary(), self.drawn_estimates(), self.drawn_weights())

    def wide_draws(self) -> pd.DataFrame:
        return to_wide(self.labels(), self.drawn_reported(), self.drawn_weights())

    @_whole
    def stimuli(self) -> list[Stimulus]:
        rows = self._database.rows(f"SELECT examples {_PREDICTIONS}", [self.detail.computation_id])
        return [self.model.evidence.stimulus.of_code(row.examples) for row in rows]

    @_whole
    def grids(self) -> Grids:
        columns = ", ".join(f"array_send({name}) AS {name}" for name in _GRID_COLUMNS)
        rows = self._database.rows(f"SELECT {columns} {_PREDICTIONS}", [self.detail.computation_id])
        grids = {name: np.array([float_array(getattr(row, name)) for row in rows]) for name in _GRID_COLUMNS}
        return Grids(self.stimuli(), grids)

    @_whole
    def predictions(self) -> pd.DataFrame:
        predictions = read_view(self._database, self.model.universe.predictions_view, fit=self.name)
        if "choice" not in predictions or not (names := self.model.universe.input_names):
            return self.model.universe.with_names(predictions)
        # JSON in PostgreSQL does not keep the order of the columns.
        inputs = [{name: values[name] for name in names} for values in predictions["input"]]
        return predictions.assign(input=inputs).drop(columns=["mean_rating", "examples", "negatives"])

    @_whole
    def scores(self) -> pd.DataFrame:
        return read_view(self._database, "fit_summaries", fit=self.name)

    @_whole
    def chains(self) -> pd.DataFrame:
        return read_view(self._database, "fit_chains", fit=self.name)

    @_whole
    def coverage(self) -> pd.DataFrame:
        return self.model.universe.with_names(read_view(self._database, "fit_coverage", fit=self.name))

    @_whole
    def hypotheses(self) -> pd.DataFrame:
        return read_view(self._database, "hypotheses", space=self.detail.space_id)

    @_whole
    def warnings(self) -> list[str]:
        return read_view(self._database, "fit_warnings", fit=self.name)["warning"].tolist()

    def arrays(self) -> Arrays:
        """Return the MAP as `map_values`, and with enough participants what `difference` needs."""
        return request_arrays(self._database, self.detail.id)

    @_whole
    def exclusions(self) -> pd.DataFrame:
        return read_view(self._database, "exclusions", fit=self.name)

    @_whole
    def space_key(self) -> Key:
        """Return the key of the computation that made the fit's space."""
        query = "SELECT key FROM lotfit_private.space_detail WHERE id = %s"
        return self._database.row(query, [self.detail.space_id]).key

    @cached_property
    def spec(self) -> FitSpec:
        return FitSpec.model_validate(self.detail.spec)

    @cached_property
    def sampling(self) -> Sampling:
        """What the chains were last run with."""
        return FitNotes.model_validate(self.detail.notes).sampling or self.spec.sampling

    @_whole
    def diverged(self) -> np.ndarray:
        """Say of each draw whether its transition diverged, with shape (chains, draws)."""
        query = "SELECT chain, state FROM lotfit_private.diverging_chain WHERE computation_id = %s"
        diverged = np.zeros((self.sampling.chains, self.sampling.draws), bool)
        for row in self._database.rows(query, [self.detail.computation_id]):
            diverged[row.chain] = unpack(row.state)["statistics"][:, 2]
        return diverged

    @_whole
    def _drawn(self, column: str, estimates: int) -> np.ndarray:
        shape = self.sampling.chains, self.sampling.draws, estimates
        with self._database.connection() as connection:
            return load_draws(connection, self.detail.computation_id, shape, column)
