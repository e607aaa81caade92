"""Queue a fit, or one that goes on from an earlier fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lotfit.messages import log
from lotfit.model.grammar import Grammar
from lotfit.queueing.session import Session
from lotfit.specs.base import Key, Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.fit import StoredFitSettings, plan_fit
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit


def fit_request(
    session: Session,
    dataset: str,
    exclude: Sequence[str],
    grammar: Grammar,
    settings: FitSettings,
    name: str | None,
    shorter: Key | None = None,
) -> Request:
    """Check everything, and store nothing. `shorter` is a finished fit whose chains this one continues."""
    read = partial(session.filtered, dataset, exclude, settings.covariate)
    if grammar.universe.shapes_rules:
        grammar = settings.grammar_to_fit(read().applied(grammar))
    settings = settings.completed(grammar)
    data = read()
    model, observations = data.model(settings, grammar), data.observations
    settings = settings.for_data(observations)
    model.check_data(observations)
    model.rehearse()
    return Request(
        kind="fit",
        plan=lambda planner: plan_fit(planner, model, observations, settings, shorter),
        settings=StoredFitSettings.of(settings, data.rules),
        name=name,
        default_name=f"{data.dataset.name}/{grammar.name}",
        dataset_id=data.dataset.id,
        grammar=grammar.name,
        exclusions=data.selection.removals.to_dict("records"),
    )


def queue_extension(session: Session, fit: StoredFit, draws: int | None, name: str | None) -> RequestDetail:
    """The fit is done, or has failed to converge. One that was to converge may then go on as far again."""
    sampling = fit.sampling
    longer = sampling.draws + (draws or sampling.draws)
    changes = {"draws": longer, "target_accept": sampling.target_accept, "max_draws": None}
    if sampling.max_draws and not draws:
        changes["max_draws"] = max(2 * longer, sampling.max_draws)
    shorter = fit.detail.key if fit.detail.state == "done" else None
    extension = _queue_child(session, fit, changes, name, "extended", shorter)
    if extension.algorithm_version != fit.detail.algorithm_version:
        log.warning(
            "%r has algorithm version %d, so its chains cannot go on. %r is fitted from the start instead.",
            *(fit.name, fit.detail.algorithm_version, extension.name),
        )
    return extension


def queue_refinement(session: Session, fit: StoredFit, rounds: int | None, name: str | None) -> RequestDetail:
    changes = {"refine": True, "refine_rounds": fit.settings.refine_rounds if rounds is None else rounds}
    return _queue_child(session, fit, changes, name, "refined")


def _queue_child(
    session: Session,
    parent: StoredFit,
    changes: dict[str, Any],
    name: str | None,
    suffix: str,
    shorter: Key | None = None,
) -> RequestDetail:
    settings = read_settings(FitSettings, parent.settings.without_exclusions().model_dump() | changes)
    dataset, exclude = str(parent.detail.dataset), parent.settings.exclude
    request = fit_request(session, dataset, exclude, parent.model.grammar, settings, name, shorter)
    child = replace(request, default_name=f"{parent.name}-{suffix}", parent_id=parent.detail.id)
    return submit(session.database, child)
