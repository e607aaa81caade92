"""Queue the recovery of known weights from simulated data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import Observations
from lotfit.query.covariates import read_covariates
from lotfit.queueing.truth import Truth
from lotfit.specs.base import Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.observations import pack_observations
from lotfit.specs.recovery import RecoverySettings, plan_recovery
from lotfit.specs.settings import MIN_PARTICIPANTS, STRUCTURE, FitSettings, read_settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit


def queue_recovery(
    truth: Truth, replicates: int, name: str | None, given: Mapping[str, Any]
) -> RequestDetail:
    """With neither a fit nor weights, each replicate draws its true values from the prior."""
    source, grammar = truth.source, truth.source.model.grammar
    origin = {"fit": truth.fit_name, "weights": truth.weights, **truth.trial_settings}
    fitting = _fit_settings(truth, given).model_dump()
    settings = read_settings(RecoverySettings, {**fitting, **origin, "replicates": replicates})
    table = truth.trials(settings.seed, settings.covariate)
    covariates = read_covariates(
        table, np.ones(len(table.rows), bool), settings.covariate, source.model.covariates
    )
    model, design = settings.model(grammar, table.are_ratings, covariates), Observations.of(table)
    settings = settings.for_data(design)
    values = model.estimates_from(source.model, source.estimates) if source.fit or truth.weights else None
    pilot = _pilot(truth, settings)
    resampled = pilot is not None and _has_pilots_trials(truth, pilot, design)
    if not (resampled or model.is_binomial and design.participants and design.universe.choices.bits == 1):
        pilot = None
    space = None
    if source.fit and model.space.needs_search and settings.refine == source.settings.refine:
        space = source.fit.space_key() if resampled or all(map(source.has_seen, design.stimuli)) else None
    model.rehearse()
    pilot_key = pilot.detail.key if pilot else None
    request = Request(
        kind="recovery",
        plan=lambda planner: plan_recovery(
            planner, model, design, settings, values, space, pilot_key, resampled
        ),
        settings=settings,
        name=name,
        default_name=f"recovery/{grammar.name}",
        grammar=grammar.name,
    )
    return submit(source.session.database, request)


def _pilot(truth: Truth, settings: FitSettings) -> StoredFit | None:
    """Return the fit whose participants show how people differ, if the replicates are fitted as it was.

    Intervals that take responses as independent are tried on responses that are.
    """
    fit = None if settings.intervals == "independent" else truth.source.fit
    if fit is None or len(fit.observations().participants) < MIN_PARTICIPANTS or not fit.model.labels:
        return None
    is_same_model = settings.named == fit.settings.named and all(
        getattr(settings, name) == getattr(fit.settings, name) for name in (*STRUCTURE, "refine")
    )
    return fit if is_same_model else None


def _has_pilots_trials(truth: Truth, pilot: StoredFit, design: Observations) -> bool:
    if truth.origin.like is None:
        return truth.origin.design is None
    fitted = pilot.observations()
    return pack_observations(design) == pack_observations(replace(fitted, yes=np.zeros_like(fitted.yes)))


def _fit_settings(truth: Truth, given: Mapping[str, Any]) -> FitSettings:
    """A fit's own settings are the defaults. If a preset or sampler is named, its sizes are not kept."""
    source = truth.source
    chosen = {key: value for key, value in given.items() if value is not None}
    if "max_draws" in chosen:
        raise InputError("Every replicate takes the same number of draws, so give draws and not max_draws.")
    inherited = source.settings.model_dump(exclude={"max_draws"}) if source.fit else {}
    if source.fit and ("preset" in chosen or "sampler" in chosen):
        method = () if chosen.get("preset") == "paper" else ("intervals", "refine")
        inherited = source.settings.named | {name: inherited[name] for name in (*STRUCTURE, *method)}
    if (
        source.fit
        and inherited.get("intervals") == FitSettings().for_data(source.fit.observations()).intervals
    ):
        # The fit's data chose them, so the new trials do.
        del inherited["intervals"]
    asked = read_settings(FitSettings, inherited | chosen).fitting_what_varies()
    return asked.completed(source.model.grammar).model_copy(update={"max_draws": None})
