"""Get a model ready to predict, which may take a search for stimuli that its space has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar, applied_to
from lotfit.model.grammar.texts import rebuilt
from lotfit.model.parameters import DEFAULTS, FITTED, Beta, Label
from lotfit.model.predictor import Predictor
from lotfit.model.responses import ResponseTable
from lotfit.model.space.hypotheses import Space
from lotfit.model.space.summed import SummedSpace
from lotfit.model.space.whole import Whole
from lotfit.model.stimuli import ExampleSet, Stimulus
from lotfit.model.sum_errors import check_sum
from lotfit.model.universe import Universe
from lotfit.query.covariates import read_covariates
from lotfit.queueing.searches import queue_search
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.reading.primitives import PrimitiveSource, with_primitives
from lotfit.specs.base import Key, Planner
from lotfit.specs.design import FitWithSpaces
from lotfit.specs.details import RequestDetail
from lotfit.specs.observations import pack_universe
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.specs.space import plan_space, plan_summing
from lotfit.store.queue.requests import request_detail
from lotfit.store.results.fits import StoredFit
from lotfit.store.results.spaces import load_space
from lotfit.store.results.views import read_view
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
        cls,
        session: Session,
        grammar: Grammar,
        weights: Mapping[str, float] | None,
        settings: FitSettings,
        of_ratings: bool = False,
    ) -> Self:
        """A number for a parameter that varies is its centre."""
        grammar = settings.grammar_to_fit(grammar)
        completed = settings.fitting_what_varies().completed(grammar)
        model = completed.model(grammar, of_ratings)
        centres = {
            name: value
            for name, value in settings.named.items()
            if name in model.vary and not isinstance(value, str)
        }
        return cls(session, model, model.estimates_with(weights or {}), completed).fixing(centres)

    @classmethod
    def of_fit(cls, session: Session, fit: StoredFit, primitives: PrimitiveSource | None = None) -> Self:
        """New inputs need the fit's `primitives` again."""
        model = fit.model
        if primitives is not None:
            model = replace(model, grammar=with_primitives(model.grammar, primitives, fit.name))
        return cls(session, model, fit.arrays()["map_values"], fit.settings.without_exclusions(), fit)

    def fixing(self, given: Mapping[str, Any]) -> Self:
        """Set the named parameters that are among these settings, and are not None.

        One that varies goes on varying, about this centre.
        """
        checked = read_settings(FitSettings, given)
        values = {name: getattr(checked, name) for name in DEFAULTS if given.get(name) is not None}
        if fitted := [name for name, value in values.items() if value == FITTED]:
            needed = "numbers" if fitted[1:] else "a number"
            raise InputError(f"Nothing is fitted here, so {joined(fitted)} must be {needed}.")
        model = self.model.fixing(values)
        model.check()
        estimates = model.estimates_from(self.model, self.estimates)
        probabilities = [
            parameter.name for parameter in model.parameters if isinstance(parameter.prior, Beta)
        ]
        for name in (name for name in model.vary if isinstance(values.get(name), float)):
            if name in probabilities and values[name] in (0, 1):
                raise InputError(f"{name} varies in log odds, so its centre must lie between 0 and 1.")
            estimates[[label._replace(class_=None) == Label(None, name) for label in model.labels]] = values[
                name
            ]
        return replace(self, model=model, estimates=estimates)

    def shown(self, universe: Universe, data: str) -> Self:
        """Return the model for data in this universe, or refuse them. `data` names them, for the message."""
        grammar = self.model.grammar
        if self.fit and universe.name == grammar.universe.name:
            universe = universe.beside(grammar.universe)
        model = replace(self.model, grammar=applied_to(grammar, universe, data))
        if universe.choices != grammar.universe.choices and model.fitted_names != self.model.fitted_names:
            raise InputError(f"{data} has choices that are new to the fit, which has no guess for them.")
        return replace(self, model=model)

    def with_likely_outputs(self) -> Self:
        """Add to the choices what the learner may well answer, so that it is not taken as undefined."""
        space = self.model.space
        if not isinstance(space, Whole) or self.model.named["guess"] == FITTED:
            return self
        universe = self.model.universe.with_choices(space.with_likely_outputs())
        return replace(self, model=replace(self.model, grammar=rebuilt(self.model.grammar, universe)))

    def among(self, table: ResponseTable, kept: np.ndarray) -> Self:
        """Return the model for these participants, whose covariates the table must hold."""
        covariates = read_covariates(table, kept, self.settings.covariate, self.model.covariates)
        model = replace(self.model, covariates=covariates)
        return replace(self, model=model, estimates=model.estimates_from(self.model, self.estimates))

    @property
    def searches_under_given_weights(self) -> bool:
        theta = self.model.central_learner(self.estimates).theta
        is_initial = np.allclose(theta, self.model.grammar.initial_theta, rtol=1e-12, atol=0)
        return not (self.fit or is_initial) and self.model.space.needs_search

    @property
    def has_whole_space(self) -> bool:
        # Only a summed space can be whole, so no other is loaded to find out.
        summed = self._fits_space if self._is_summed else None
        return not self.model.space.needs_search or summed is not None and summed.is_complete

    @property
    def holds_whole_grammar(self) -> bool:
        """Whether `space_for` stands for every tree, and not only for those of the paper's search."""
        return not self.model.space.needs_search or self._is_summed

    def has_seen(self, stimulus: Stimulus) -> bool:
        """Whether the hypotheses for this stimulus can be had without a search."""
        return self.has_whole_space or self.model.evidence.canonical(stimulus) in self._seen

    def space_for(self, stimuli: Sequence[Stimulus]) -> Space:
        """Return the fit's space, if any. For new stimuli, queue a search, and add or sum what it finds."""
        space = self._space_for(stimuli)
        space.check(self.model.named)
        return space

    def _space_for(self, stimuli: Sequence[Stimulus]) -> Space:
        if not self._has_fits_inputs and (whole := self._built) is not None:
            if stimuli and isinstance(whole, SummedSpace):
                check_sum(whole, stimuli, self.model.central_learner(self.estimates))
            return whole
        if self._fits_space is not None and all(map(self.has_seen, stimuli)):
            return self._fits_space
        if self._is_summed:
            return self._space_of(self._search(stimuli, then=partial(plan_summing, model=self.model)))
        return self._with_fits_space(self._search(stimuli))

    def plan(self, stimuli: Sequence[Stimulus]) -> Callable[[Planner], FitWithSpaces]:
        """Return the plan of a fit's `space_for`, for a job to wait for."""
        assert self.fit, "a job plans only from a fit"
        fit = self.fit.detail.key
        if self.model.universe.digest == self.fit.model.universe.digest:
            spaces = self._plan_spaces(stimuli)
            return lambda planner: FitWithSpaces(fit=fit, spaces=spaces(planner))
        self.model.rehearse()
        grammar = self.model.grammar
        return lambda planner: FitWithSpaces(
            fit=fit,
            spaces=[],
            grammar=planner.content(grammar.stored()),
            shown=planner.content(pack_universe(grammar.universe)),
        )

    def _plan_spaces(self, stimuli: Sequence[Stimulus]) -> Callable[[Planner], list[Key]]:
        assert self.fit
        own, unseen = self.fit.space_key(), [stimulus for stimulus in stimuli if not self.has_seen(stimulus)]
        (model, settings, estimates), is_summed = self._search_inputs(), self._is_summed

        def plan(planner: Planner) -> list[Key]:
            if not unseen:
                return [own]
            search = plan_space(planner, model, stimuli if is_summed else unseen, settings, estimates)
            return [plan_summing(planner, search, model)] if is_summed else [own, search]

        return plan

    def coverage(self, stimulus: Stimulus) -> float | None:
        """Return the share of the posterior that `space_for` holds, or None if that was not measured."""
        if self.holds_whole_grammar:
            return 1.0
        if self.model.central_learner(self.estimates).values["prior_exponent"] != 1:
            # Chains move between trees, and cannot know the whole prior mass of a tree's extension.
            return None
        if self.fit:
            return self._stored_coverage(stimulus) if self.has_seen(stimulus) else None
        chains = read_view(self.session.database, "search_chains", space=self._search([stimulus]).space_id)
        return float(chains["coverage"].iloc[0])

    def spaces(self, stimuli: Sequence[Stimulus]) -> list[tuple[Space, np.ndarray]]:
        """Return each space with the positions of the stimuli that it serves. May queue a search.

        Stimuli that the fit has seen keep its own space, and so its predictions.
        """
        seen = np.array(list(map(self.has_seen, stimuli)))
        groups = [rows for rows in (np.flatnonzero(seen), np.flatnonzero(~seen)) if len(rows)]
        return [(self.space_for([stimuli[row] for row in rows.tolist()]), rows) for rows in groups]

    def predictor(self, stimuli: Sequence[Stimulus]) -> Predictor:
        return Predictor(self.model, stimuli, [(space.terms, rows) for space, rows in self.spaces(stimuli)])

    def predict(self, stimuli: Sequence[Stimulus]) -> np.ndarray:
        """Return a grid. May queue a search."""
        return self.predictor(stimuli).predict(self.estimates)

    def _stored_coverage(self, stimulus: Stimulus) -> float | None:
        """The fit measured it at its MAP, which says nothing of other values of the evidence's parameters."""
        assert self.fit, "only a fit has seen stimuli"
        at_map, model = WeightedModel.of_fit(self.session, self.fit), self.model
        now, then = (
            model.evidence_values(weighted.model.central_learner(weighted.estimates))
            for weighted in (self, at_map)
        )
        if now != then:
            return None
        stored, canonical = self.fit.coverage(), model.evidence.canonical
        shown = zip(stored["examples"], stored["negatives"], strict=True)
        alike = [canonical(ExampleSet(*numbers)) == canonical(stimulus) for numbers in shown]
        return float(stored["coverage_map"][alike].mean())

    @property
    def _has_fits_inputs(self) -> bool:
        """A sampled space serves only the sequences that it was made for."""
        own = self.model.universe
        fitted = self.fit.model.universe if self.fit else None
        if not fitted or (own.size, own.choices, own.things) != (fitted.size, fitted.choices, fitted.things):
            return False
        return own.digest == fitted.digest or bool(self._fits_space and self._fits_space.is_complete)

    @cached_property
    def _built(self) -> Space | None:
        return self.model.space.build()

    @cached_property
    def _seen(self) -> set[Stimulus]:
        return set(map(self.model.evidence.canonical, self.fit.stimuli() if self.fit else ()))

    @cached_property
    def _fits_space(self) -> Space | None:
        return self.fit.space() if self.fit else None

    @property
    def _is_summed(self) -> bool:
        return bool(self.settings.refine) and (self._fits_space is None or self._fits_space.is_summed)

    def _space_of(self, search: RequestDetail) -> Space:
        with self.session.database.connection() as connection:
            return load_space(connection, search.space_id, self.model.grammar)

    def _with_fits_space(self, search: RequestDetail) -> Space:
        found = self._space_of(search)
        return found if self._fits_space is None else self._fits_space.union(found)

    def _search_inputs(self) -> tuple[Model, FitSettings, np.ndarray | None]:
        """An unrefined fit searched under the initial weights. Otherwise, search under those at hand."""
        if self._is_summed or self.searches_under_given_weights:
            return self.model, self.settings, self.estimates
        return self.settings.model(self.model.grammar), self.settings, None

    def _search(self, stimuli: Sequence[Stimulus], **options: Any) -> RequestDetail:
        model, settings, estimates = self._search_inputs()
        search = queue_search(self.session, model, stimuli, settings, estimates, **options)
        if search.state != "done":
            log.info("These examples need a search for hypotheses, which is queued as %r.", search.name)
        wait_for(self.session, [search.name], timeout=None, progress=True)
        return request_detail(self.session.database, search.id)
