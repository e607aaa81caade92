"""Turn a fit's finished chains into the rows that are stored."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from lotfit.model.metrics import constant_log_scores, score_cells
from lotfit.model.space.size_limit import sequences_beyond_limit
from lotfit.query.draws import thinned
from lotfit.query.learning import leading_hypotheses
from lotfit.specs.fit import BeyondLimit, FitNotes, FitSpec
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection
from lotfit.store.packing import Arrays, pack
from lotfit.store.queue.finishing import Outcome
from lotfit.store.results.warnings import store_warnings
from lotfit_workers.inference.drawing import Generalising
from lotfit_workers.inference.estimates import (
    PREDICTION_DRAWS,
    Estimate,
    posterior_predictions,
    shortfall,
    summarise_draws,
    with_use,
)
from lotfit_workers.inference.fitting import COMPLETION, generator, unprefixed
from lotfit_workers.inference.flags import flags_of
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.limit import rule_uses
from lotfit_workers.jobs.shared import inputs, participants
from lotfit_workers.jobs.shared.task import Task

# The prefixes under which a fit's arrays say how its draws generalise, and how they would over participants.
CHOSEN, BY_PARTICIPANT = "chosen_", "by_participant_"
_LEADERS = 3
# What needs fewer than all the draws takes about so many of each chain.
_THINNED_DRAWS = 1000


class Sampled:
    """`chains` has each chain's last state. Arrays of draws have shape (chains, draws, estimates)."""

    def __init__(self, task: Task, spec: FitSpec, arrays: Arrays, chains: list[Arrays]) -> None:
        self._task, self._spec, self._arrays, self.chains = task, spec, arrays, chains
        self.fitted = inputs.fitted(task, spec, arrays)
        self.model = self.fitted.layout.model
        self._map_values = arrays["map_values"]
        self._generalising = Generalising.of_arrays(unprefixed(CHOSEN, arrays))
        self._draws, self._sums = self._drawn(self._generalising)
        self._reported = self.model.population.reported(self._draws)
        self._step = max(self._draws.shape[1] // _THINNED_DRAWS, 1)
        self._posterior = self._drawn(self._generalising._replace(widening=None), self._step)[0]

    @property
    def divergences(self) -> int:
        return int(sum(chain["statistics"][:, 2].sum() for chain in self.chains))

    @cached_property
    def estimates(self) -> list[Estimate]:
        clustered = self._reported if self._spec.intervals == "participants" else None
        if arrays := unprefixed(BY_PARTICIPANT, self._arrays):
            clustered = self.model.population.reported(
                self._drawn(Generalising.of_arrays(arrays), self._step)[0]
            )
        flags = flags_of(self.fitted.layout, self._posterior, self._generalising.stretches.is_at_limit)
        return summarise_draws(self.fitted.layout, self._reported, self._map_values, flags, clustered)

    def outcome(self) -> Outcome:
        task, spec, model, data = self._task, self._spec, self.model, self.fitted.data
        space = inputs.space(task, spec, inputs.own_space_id(task))
        centre, grids = model.central_learner(self._map_values), self._grids()
        records = {
            "chain": list(self._chain_records()),
            "draw": list(self._draw_records()),
            "estimate": [estimate.record() for estimate in self._with_uses()],
            "prediction": [
                {
                    "position": at,
                    "examples": list(stimulus.code),
                    **{name: grid[at] for name, grid in grids.items()},
                }
                for at, stimulus in enumerate(data.stimuli)
            ],
            "score": list(self._scores(grids)),
            "participant_estimate": participants.own_estimates(task, spec, self.chains),
            "participant_class": participants.classes(task, spec, self.fitted.likelihood, self._draws),
            "held_hypothesis": participants.held_hypotheses(task, spec, self._map_values),
        }
        if data.universe.sequences:
            records["leading_hypothesis"] = leading_hypotheses(space, centre, data.stimuli, _LEADERS).to_dict(
                "records"
            )
        elif space.is_summed:
            records["summed_prior_at_map"] = [{"log_priors": space.log_prior(centre.theta)}]
        hidden = sequences_beyond_limit(space, data.stimuli)
        notes = FitNotes(
            shortfall=shortfall(self.fitted.likelihood, self._posterior),
            beyond_limit=BeyondLimit(nodes=model.grammar.max_nodes, sequences=hidden) if hidden else None,
        )

        def write(connection: Connection) -> None:
            for table, rows in records.items():
                copy_records(connection, table, rows, computation_id=task.claim.computation_id)
            store_warnings(connection, task.claim.computation_id, data, notes)

        return Outcome(write=write, notes=notes)

    def _drawn(self, generalising: Generalising, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return every `step`th draw, and for each rule its nonterminal's sum of λ."""
        draws, sums = [], []
        for number, chain in enumerate(self.chains):
            rng = generator(self._spec.seed, COMPLETION, number)
            own = generalising.draws(self.fitted.density, self.fitted.layout, chain["positions"][::step], rng)
            draws.append(self.model.population.aligned(own[0], self._map_values))
            sums.append(own[1])
        return np.array(draws), np.array(sums)

    def _chain_records(self) -> Iterator[dict[str, Any]]:
        for number, state in enumerate(self.chains):
            acceptance, evaluations, diverged = state["statistics"].T
            yield {
                "chain": number,
                "draws": len(diverged),
                "divergences": int(diverged.sum()),
                "acceptance": float(acceptance.mean()),
                "evaluations": float(evaluations.mean()),
                "state": pack(state),
            }

    def _draw_records(self) -> Iterator[dict[str, Any]]:
        for number, (values, sums) in enumerate(zip(self._reported, self._sums, strict=True)):
            for at, own in enumerate(values.T):
                weight = own * sums[:, at] if at < sums.shape[1] else None
                yield {"chain": number, "position": at, "value": own, "weight": weight}

    def _with_uses(self) -> list[Estimate]:
        """A rule that is at the limit on recursion, in any class, gets the central learner's use of it."""
        model, estimates = self.model, self.estimates.copy()
        is_at_limit = self._generalising.stretches.is_at_limit
        if limited := {model.labels[at].nonterminal for at in np.flatnonzero(is_at_limit)}:
            thetas = thinned(self._reported, PREDICTION_DRAWS)[:, : len(model.grammar.fitted_rules)]
            for at, uses in enumerate(rule_uses(self.fitted.terms, thetas, model.grammar.fitted_slices).T):
                if estimates[at].nonterminal in limited:
                    estimates[at] = with_use(estimates[at], uses)
        return estimates

    def _grids(self) -> dict[str, np.ndarray]:
        likelihood = self.fitted.likelihood
        yes, total = self.fitted.data.counts
        return {
            "yes": yes,
            "total": total,
            "p_initial": likelihood.predict(self.model.initial_estimates),
            "p_map": likelihood.predict(self._map_values),
            **posterior_predictions(likelihood, self._draws, yes.shape),
        }

    def _scores(self, grids: dict[str, np.ndarray]) -> Iterator[dict[str, Any]]:
        data = self.fitted.data
        choices, cells = data.universe.choices, data.cells
        constant = constant_log_scores(choices, data.hits, data.total, data.total > 0)
        for stage, joint in zip(("initial", "map"), self._log_probabilities(), strict=True):
            p = data.in_cells(grids[f"p_{stage}"])
            scores = score_cells(choices, p, cells.hits, cells.total, joint, data.are_ratings)
            yield {"stage": stage, **scores, "baseline": float(constant.sum() / data.total.sum())}

    def _log_probabilities(self) -> Iterator[float | None]:
        """Yield that of all the data at the initial estimates and at the MAP, unless the cells give it."""
        points = np.array([self.model.initial_estimates, self._map_values])
        if self.model.is_binomial:
            yield from (None, None)
            return
        likelihood = self.fitted.likelihood.whole
        if likelihood.is_abridged:
            yield from likelihood.unabridged(points).sum(axis=1).tolist()
            return
        if not likelihood.is_exact:
            # The fit's own must keep its focus.
            likelihood = make_likelihood(self.model, self.fitted.terms, self.fitted.data).whole
        for estimates in points:
            likelihood.focus(estimates[None])
            yield float(likelihood.value(estimates))
