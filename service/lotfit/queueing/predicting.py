"""Get a model ready to predict, which may take a search for stimuli that its space has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import FITTED
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Space
from lotfit.model.trials import Stimulus
from lotfit.queueing.searches import queue_search
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.specs.fit import Refining
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.store.queue.requests import request_detail
from lotfit.store.results.fits import StoredFit
from lotfit.store.results.spaces import load_space
from lotfit.text import joined


@dataclass(frozen=True, eq=False)
class WeightedModel:
    """A model with a value for each estimate: a fit's MAP, or a grammar's weights."""

    session: Session
    model: Model
    estimates: np.ndarray
    settings: FitSettings
    fit: StoredFit | None = None

    @classmethod
    def of_grammar(
        cls, session: Session, grammar: Grammar, weights: Mapping[str, float] | None, settings: FitSettings
    ) -> Self:
        model = settings.model(grammar)
        return cls(session, model, model.estimates_with(weights or {}), settings.completed(grammar))

    @classmethod
    def of_fit(cls, session: Session, fit: StoredFit) -> Self:
        return cls(session, fit.model, fit.arrays()["map_values"], fit.settings.without_exclusions(), fit)

    def fixing(self, given: Mapping[str, Any]) -> Self:
        """Set the named parameters that are among these settings, and are not None."""
        checked, names = read_settings(FitSettings, given), list(self.model.choices)
        values = {name: getattr(checked, name) for name in names if given.get(name) is not None}
        if FITTED in values.values():
            raise InputError(f"Nothing is fitted here, so {joined(names)} must be numbers.")
        model = self.model.fixing(values)
        return replace(self, model=model, estimates=model.estimates_from(self.model, self.estimates))

    def has_seen(self, stimulus: Stimulus) -> bool:
        """Whether the hypotheses for this stimulus can be had without a search."""
        return self.model.space.is_complete or self.model.evidence.canonical(stimulus) in self._seen

    def space_for(self, stimuli: Sequence[Stimulus]) -> Space:
        """Return the fit's space, if there is one. For new stimuli, queue a search and add what it finds."""
        if self.fit is None and (whole := self.model.space.build()) is not None:
            return whole
        ids = [self.fit.detail.space_id] if self.fit else []
        if not all(map(self.has_seen, stimuli)):
            ids.append(self._search(stimuli))
        with self.session.database.connection() as connection:
            return reduce(Space.union, [load_space(connection, each, self.model.grammar) for each in ids])

    def predictor(self, stimuli: Sequence[Stimulus]) -> Predictor:
        """Stimuli that the fit has seen keep its own space, and so its predictions. May queue a search."""
        seen = np.array(list(map(self.has_seen, stimuli)))
        groups = [rows for rows in (np.flatnonzero(seen), np.flatnonzero(~seen)) if len(rows)]
        spaces = [(self.space_for([stimuli[row] for row in rows.tolist()]).terms, rows) for rows in groups]
        return Predictor(self.model, stimuli, spaces)

    def p_yes(self, stimuli: Sequence[Stimulus]) -> np.ndarray:
        """Return shape (stimuli, targets). May queue a search."""
        return self.predictor(stimuli).p_yes(self.estimates)

    @cached_property
    def _seen(self) -> set[Stimulus]:
        return set(map(self.model.evidence.canonical, self.fit.stimuli() if self.fit else ()))

    def _search(self, stimuli: Sequence[Stimulus]) -> int | None:
        """Search as the fit did, or would: under the initial weights, unless it was refined."""
        session, settings = self.session, self.settings
        if settings.refine:
            size = Refining.of(settings)
            settings = settings.model_copy(update={"search_steps": size.steps, "search_keep": size.keep})
            search = queue_search(session, self.model, stimuli, settings, self.estimates)
        else:
            search = queue_search(session, settings.model(self.model.grammar), stimuli, settings)
        if search.state != "done":
            log.info("These examples need a search for hypotheses, which is queued as %r.", search.name)
        wait_for(session, [search.name], timeout=None, progress=True)
        return request_detail(session.database, search.id).space_id
