"""A grammar with weights, and the space that it needs for given examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from numbers import Real
from typing import Any, Self

import numpy as np

from lotfit import planning
from lotfit.errors import InputError
from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.learner import FITTED, Noise, generalise
from lotfit.model.responses import ExampleSet
from lotfit.model.space import Space
from lotfit.options import FitSettings, read_settings
from lotfit.session import Session
from lotfit.store import names, requests, results, spaces
from lotfit.store.requests import Computation, Request, StoredJob
from lotfit.studies import Search


def queue_search(
    session: Session, grammar: Grammar, job: Computation, name: str | None = None, dataset: Any = None
) -> Search:
    settings = {f"search_{key}": job.spec[key] for key in ("steps", "keep", "seed") if key in job.spec}
    default_name = f"{dataset.name if dataset else 'examples'}/{grammar.name}/search"
    request = Request("search", job, name, default_name, settings, dataset and dataset.id, grammar.name)
    return Search(session, requests.submit(session.database, request))


def theta_from_weights(grammar: Grammar, weights: Mapping[str, float]) -> np.ndarray:
    """Weights replace those in the grammar's file. A rule goes by its name, or as Nonterminal.name."""
    values = np.array([grammar.rules[index].weight for index in grammar.fitted_rules])
    for key, weight in weights.items():
        matches = [
            at for at, (head, rule) in enumerate(grammar.fitted_labels) if key in (rule, f"{head}.{rule}")
        ]
        if not matches:
            known = [rule for _, rule in grammar.fitted_labels]
            raise names.not_found("fitted rule", key, known, f"lotfit grammar check {grammar.name}")
        if len(matches) > 1:
            raise InputError(
                f"Several rules are named {key!r}. Write it as {grammar.fitted_labels[matches[0]][0]}.{key}."
            )
        if not isinstance(weight, Real) or not 1e-100 <= float(weight) <= 1e100:
            raise InputError(f"The weight of {key} is {weight!r}, but should be a positive number.")
        values[matches[0]] = weight
    for span in grammar.fitted_slices:
        values[span] /= values[span].sum()
    return values


@dataclass(frozen=True, eq=False)
class Learner:
    """For a fit, `space_id` is its space, and `seen` the examples that it was searched for, sorted."""

    session: Session
    grammar: Grammar
    theta: np.ndarray
    noise: Noise
    settings: FitSettings
    space_id: int | None = None
    seen: frozenset[ExampleSet] = field(default_factory=frozenset)

    @classmethod
    def of_grammar(
        cls, session: Session, grammar: Grammar, weights: Mapping[str, float] | None, settings: FitSettings
    ) -> Self:
        theta = theta_from_weights(grammar, weights or {})
        return cls(session, grammar, theta, Noise(), settings.completed(grammar)).with_noise(settings.noise)

    @classmethod
    def of_fit(cls, session: Session, detail: Any) -> Self:
        """Take a finished fit at its MAP."""
        with session.database.connection() as connection:
            grammar = spaces.load_grammar_text(connection, detail.spec["grammar"], detail.grammar)
            values = results.load_request_arrays(connection, detail.id)["map_values"]
            query = "SELECT examples FROM lotfit_private.prediction_detail WHERE job_id = %s"
            seen = frozenset(
                tuple(sorted(row.examples)) for row in connection.execute(query, [detail.job_id])
            )
        settings = settings_of(detail)
        theta, noise = split_values(values, settings)
        return cls(session, grammar, theta, noise, settings, detail.space_id, seen)

    def with_noise(self, given: Mapping[str, Any]) -> Self:
        """Replace alpha, lapse or guess by those that are given and not None."""
        checked = read_settings(FitSettings, dict(given)).noise
        changes: dict[str, Any] = {name: checked[name] for name, value in given.items() if value is not None}
        if FITTED in changes.values():
            raise InputError("Nothing is fitted here, so alpha, lapse and guess must be numbers.")
        return replace(self, noise=self.noise._replace(**changes))

    def has_seen(self, examples: ExampleSet) -> bool:
        return not is_searched(self.grammar) or tuple(sorted(examples)) in self.seen

    def own_job(self) -> StoredJob | None:
        """Return the job that made the fit's space."""
        query = "SELECT key FROM lotfit_private.space_detail WHERE id = %s"
        return StoredJob(self.session.database.row(query, [self.space_id]).key) if self.space_id else None

    def search_job(self, example_sets: Sequence[ExampleSet]) -> Computation:
        """Search as the fit did, or would: under the initial weights, unless it was refined."""
        if not self.settings.refine:
            return planning.space_job(self.grammar, example_sets, self.settings)
        settings = planning.refining_search(self.settings).model_copy(update={"alpha": self.noise.alpha})
        return planning.space_job(self.grammar, example_sets, settings, self.theta)

    def space_for(self, example_sets: Sequence[ExampleSet]) -> Space:
        """Return the fit's space, if there is one, with what a search finds if any of these sets is new."""
        if self.space_id is None and not is_searched(self.grammar):
            return Space.enumerate(self.grammar)
        ids = [] if self.space_id is None else [self.space_id]
        if not all(map(self.has_seen, example_sets)):
            ids.append(queue_search(self.session, self.grammar, self.search_job(example_sets)).wait().space)
        with self.session.database.connection() as connection:
            return reduce(Space.union, [spaces.load_space(connection, each, self.grammar) for each in ids])

    def p_yes(self, example_sets: Sequence[ExampleSet]) -> np.ndarray:
        """Return P(yes) with shape (sets, domain). Sets that the fit has seen keep its own predictions."""
        q = np.empty((len(example_sets), self.grammar.domain))
        seen = np.array([tuple(sorted(examples)) in self.seen for examples in example_sets])
        for rows in (np.flatnonzero(seen), np.flatnonzero(~seen)):
            if chosen := [example_sets[row] for row in rows.tolist()]:
                q[rows] = generalise(self.space_for(chosen).terms, self.theta, self.noise.alpha, chosen)
        return self.noise.p_yes(q)


def settings_of(detail: Any) -> FitSettings:
    return FitSettings(**{name: value for name, value in detail.settings.items() if name != "exclude"})


def split_values(values: np.ndarray, settings: FitSettings) -> tuple[np.ndarray, Noise]:
    """Split a vector of θ followed by the fitted noise parameters."""
    fitted = [name for name, value in settings.noise.items() if value == FITTED]
    rules = len(values) - len(fitted)
    noise: dict[str, Any] = {**settings.noise, **dict(zip(fitted, values[rules:].tolist(), strict=True))}
    return values[:rules], Noise(**noise)
