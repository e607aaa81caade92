"""Queue the making of a hypothesis space."""

from collections.abc import Callable, Sequence

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.stimuli import Stimulus
from lotfit.queueing.session import Session
from lotfit.specs.base import Key, Planner, Request
from lotfit.specs.details import DatasetDetail, RequestDetail
from lotfit.specs.settings import FitSettings
from lotfit.specs.space import SearchSettings, plan_space
from lotfit.store.queue.submitting import submit


def queue_search(
    session: Session,
    model: Model,
    stimuli: Sequence[Stimulus],
    settings: FitSettings,
    estimates: np.ndarray | None = None,
    *,
    name: str | None = None,
    dataset: DatasetDetail | None = None,
    then: Callable[[Planner, Key], Key] = lambda _, search: search,
) -> RequestDetail:
    """`then` may plan a further computation that builds on the search, for the same job to wait for."""
    model.rehearse()
    shown = settings.model_dump(include=set(SearchSettings.model_fields)) if model.space.needs_search else {}
    request = Request(
        kind="search",
        plan=lambda planner: then(planner, plan_space(planner, model, stimuli, settings, estimates)),
        settings=SearchSettings(**shown),
        name=name,
        default_name=f"{dataset.name if dataset else 'examples'}/{model.grammar.name}/search",
        dataset_id=dataset.id if dataset else None,
        grammar=model.grammar.name,
    )
    return submit(session.database, request)
