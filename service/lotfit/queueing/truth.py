"""What a simulation or a recovery draws from: the true model, and the trials to answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.population.covariates import Covariate
from lotfit.model.questions import trials_of
from lotfit.model.responses import ResponseTable
from lotfit.model.universe import Universe
from lotfit.query.covariates import read_covariates
from lotfit.queueing.experiments import GivenDesign, TrialSource, refuse_reading_options
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.reading.primitives import PrimitiveSource
from lotfit.specs.settings import FitSettings, SimulationSettings, read_settings
from lotfit.store.results.fits import StoredFit

# The trials and the responses each have a random stream of their own.
TRIALS, RESPONSES = range(2)


def generator(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


@dataclass(frozen=True)
class Truth:
    """A fit's MAP, or a grammar that may have been given `weights`."""

    source: WeightedModel
    origin: TrialSource
    design: GivenDesign | None
    weights: dict[str, float] | None = None

    @classmethod
    def of_grammar(
        cls,
        session: Session,
        grammar: Grammar,
        weights: Mapping[str, float] | None,
        origin: TrialSource,
        settings: Mapping[str, Any],
    ) -> Self:
        """The answers are ratings if those of the trials' dataset are."""
        asked = read_settings(FitSettings, settings)
        design = _design_of(origin, grammar.universe, is_made_up=True)
        data = None if origin.like is None else session.filtered(origin.like, origin.exclude)
        grammar = (
            data.applied(grammar)
            if data
            else applied_to(grammar, design.universe, design.origin)
            if design
            else grammar
        )
        source = WeightedModel.of_grammar(
            session, grammar, weights, asked, bool(data and data.table.are_ratings)
        )
        if design and design.has_open_choices:
            source = source.with_likely_outputs()
        return cls(source, origin, design, {key: float(weights[key]) for key in weights} if weights else None)

    @classmethod
    def of_fit(
        cls, session: Session, fit: StoredFit, origin: TrialSource, primitives: PrimitiveSource | None = None
    ) -> Self:
        """The trials are the fit's own, unless others are asked for."""
        if origin.like is None and origin.participants is None and origin.design is None:
            exclude = fit.settings.exclude if origin.exclude is None else origin.exclude
            origin = origin._replace(like=fit.detail.dataset, exclude=exclude)
        source = WeightedModel.of_fit(session, fit, primitives)
        if design := _design_of(origin, fit.model.universe):
            source = design.shown_to(source)
        if origin.like is not None:
            data = session.filtered(origin.like, origin.exclude)
            source = source.shown(data.table.universe, f"The dataset {data.dataset.name!r}")
        return cls(source, origin, design)

    @property
    def fit_name(self) -> str | None:
        return self.source.fit.name if self.source.fit else None

    @property
    def trial_settings(self) -> dict[str, Any]:
        return {"like": self.origin.like, **(self.design.settings if self.design else {})}

    def trials(self, seed: int, covariates: Sequence[str]) -> ResponseTable:
        """Return the trials, with every response still no, and with the covariates as attributes."""
        table = self._unanswered(seed, covariates)
        if self.source.model.responding.gives_ratings and table.rows["total"].max() > 1:
            raise InputError("The model gives ratings, so it cannot take its trials from counts.")
        kind = float if self.source.model.responding.gives_ratings else np.int32
        return replace(table, rows=table.rows.astype({"yes": kind}))

    def _unanswered(self, seed: int, covariates: Sequence[str]) -> ResponseTable:
        (like, exclude, participants, *_), design, model = self.origin, self.design, self.source.model
        if like is not None and participants is not None:
            raise InputError(
                "The design comes from a dataset here, so the number of participants cannot be chosen."
            )
        if like is None and exclude:
            raise InputError("Exclusion rules need a dataset to apply to. Name one to take the design from.")
        if like is None:
            count = read_settings(SimulationSettings, {"participants": participants}).participants
            fitted, rng = self.source.fit.stimuli() if self.source.fit else (), generator(seed, TRIALS)
            if design:
                design.check_size(count)
                drawn = trials_of(model.universe, design.questions, design.sets_each, count, rng)
            else:
                drawn = model.universe.draw_experiment(count, rng, fitted)
            table = ResponseTable.made_up(model.universe, *drawn)
            if not covariates:
                return table
            if not set(covariates) <= {covariate.attribute for covariate in model.covariates}:
                raise InputError(
                    "Made-up participants have no covariates. Take the trials from a dataset, with --like."
                )
            wanted = [covariate for covariate in model.covariates if covariate.attribute in covariates]
            return _described(table, wanted, model.stand_ins(count, rng))
        data = self.source.session.filtered(like, exclude, covariates)
        kept = data.selection.kept
        table = replace(data.table.unanswered(kept), universe=model.universe)
        return _described(
            table, read_covariates(data.table, kept, covariates, model.covariates), table.participants
        )


def _design_of(origin: TrialSource, universe: Universe, is_made_up: bool = False) -> GivenDesign | None:
    if origin.design is None:
        refuse_reading_options(origin.reading, universe)
    elif origin.like is not None:
        raise InputError("Take the trials from --design or from --like, but not from both.")
    return GivenDesign.read(
        origin.design, origin.sets_per_participant, universe, is_made_up, **origin.reading
    )


def _described(table: ResponseTable, covariates: Sequence[Covariate], people: Sequence[str]) -> ResponseTable:
    """Give the table's participants the covariates of these people, in order."""
    if not covariates:
        return table
    by_person = pd.DataFrame(
        {covariate.attribute: [covariate.values[name] for name in people] for covariate in covariates}
    )
    return replace(table, attributes=by_person.take(table.rows["participant"]).reset_index(drop=True))
