"""Queue the recovery of known weights from simulated data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.query.covariates import read_covariates
from lotfit.queueing.truth import Truth
from lotfit.specs.base import Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.recovery import RecoverySettings, plan_recovery
from lotfit.specs.settings import STRUCTURE, FitSettings, read_settings
from lotfit.store.queue.submitting import submit

CAVEAT = (
    "A recovery simulates identical people, so it promises too much: real participants differ, which makes "
    "the errors larger and the posterior intervals too narrow. For the mixture grammar and 20 participants, "
    "a recovery gives an error of 0.016 and 90% coverage, where real groups of 20 gave 0.109 and 25%. "
    "To choose a sample size, use `lotfit power`."
)
CAVEAT_WITH_DIFFERENCES = (
    "A recovery simulates people who differ only in the ways that the model allows. Real participants differ "
    "in other ways too, which makes the errors larger. `lotfit check` shows what a fit misses."
)


def caveat(settings: Mapping[str, Any]) -> str:
    return CAVEAT_WITH_DIFFERENCES if settings.get("vary") or settings.get("classes", 1) > 1 else CAVEAT


def queue_recovery(
    truth: Truth, replicates: int, name: str | None, given: Mapping[str, Any]
) -> RequestDetail:
    """With neither a fit nor weights, each replicate draws its true values from the prior."""
    source, grammar = truth.source, truth.source.model.grammar
    origin = {"fit": truth.fit_name, "weights": truth.weights, **truth.trial_settings}
    fitting = _fit_settings(truth, given).model_dump()
    settings = read_settings(RecoverySettings, {**fitting, **origin, "replicates": replicates})
    if settings.refine:
        raise InputError("A recovery simulates and fits in one space, so it cannot refine.")
    table = truth.trials(settings.seed, settings.covariate)
    covariates = read_covariates(
        table, np.ones(len(table.rows), bool), settings.covariate, source.model.covariates
    )
    model, design = settings.model(grammar, table.are_ratings, covariates), Observations.of(table)
    values = model.estimates_from(source.model, source.estimates) if source.fit or truth.weights else None
    if grammar.objects:
        # A worker knows only the design's scenes, and its space for them is most often the fit's anyway.
        model, space = (
            replace(model, grammar=applied_to(grammar, replace(grammar.objects, background=None))),
            None,
        )
    else:
        space = source.fit.space_key() if source.fit and all(map(source.has_seen, design.stimuli)) else None
    request = Request(
        kind="recovery",
        plan=lambda planner: plan_recovery(planner, model, design, settings, values, space),
        settings=settings,
        name=name,
        default_name=f"recovery/{grammar.name}",
        grammar=grammar.name,
    )
    return submit(source.session.database, request)


def _fit_settings(truth: Truth, given: Mapping[str, Any]) -> FitSettings:
    """A fit's own settings are the defaults. If a preset or sampler is named, only its model is kept."""
    source, inherited = truth.source, {}
    if source.fit and (given.get("preset") or given.get("sampler")):
        inherited = source.settings.choices | source.settings.model_dump(include=set(STRUCTURE))
    elif source.fit:
        inherited = {**source.settings.model_dump(), "refine": False}
    chosen = {key: value for key, value in given.items() if value is not None}
    return (
        read_settings(FitSettings, inherited | chosen).fitting_what_varies().completed(source.model.grammar)
    )
