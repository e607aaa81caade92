"""Queue a fit, or one that goes on from an earlier fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lotfit.messages import log
from lotfit.model.grammar import Grammar
from lotfit.query.filtered import FilteredDataset
from lotfit.queueing.session import Session
from lotfit.specs.base import Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.fit import Shorter, StoredFitSettings, plan_fit
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit


def queue_fit(
    session: Session,
    dataset: str,
    exclude: Sequence[str],
    grammar: Grammar,
    settings: FitSettings,
    name: str | None,
) -> RequestDetail:
    """A refined fit is queued together with the unrefined one, as its parent."""
    read = partial(session.filtered, dataset, exclude, settings.covariate)
    if grammar.objects:
        grammar = settings.grammar_to_fit(read().applied(grammar))
    settings = settings.completed(grammar)
    data, unrefined = read(), settings.model_copy(update={"refine": False})
    if not settings.refine or settings.model(grammar).space.is_complete:
        return submit(session.database, _request(data, grammar, unrefined, name))
    usual_rounds = {"refine_rounds": FitSettings().refine_rounds}
    parent = _request(data, grammar, unrefined.model_copy(update=usual_rounds), None)
    refined = _request(data, grammar, settings, name)
    return submit(
        session.database, replace(refined, first=parent, default_name=f"{parent.default_name}-refined")
    )


def queue_extension(session: Session, fit: StoredFit, draws: int | None, name: str | None) -> RequestDetail:
    assert fit.settings.draws, "stored settings are completed"
    changes = {"draws": fit.settings.draws + (draws or fit.settings.draws)}
    extension = _queue_child(
        session, fit, changes, name, "extended", Shorter(fit.detail.key, fit.spec.refine)
    )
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
    shorter: Shorter | None = None,
) -> RequestDetail:
    grammar, inherited = parent.model.grammar, parent.settings.without_exclusions().model_dump()
    settings = read_settings(FitSettings, inherited | changes).completed(grammar)
    data = session.filtered(str(parent.detail.dataset), parent.settings.exclude, settings.covariate)
    request = _request(data, grammar, settings, name, shorter)
    child = replace(request, default_name=f"{parent.name}-{suffix}", parent_id=parent.detail.id)
    return submit(session.database, child)


def _request(
    data: FilteredDataset,
    grammar: Grammar,
    settings: FitSettings,
    name: str | None,
    shorter: Shorter | None = None,
) -> Request:
    model, observations = data.model(settings, grammar), data.observations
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
