"""Refine a searched space: add the best trees found under the fitted weights, until the estimates settle."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logsumexp

from lotfit.model.beliefs import Learner
from lotfit.model.extensions import members_from_words
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.trials import Stimulus
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.mode import Mode
from lotfit_workers.inference.posterior import Whitened
from lotfit_workers.inference.search.found import Found

# Refinement has settled when a round moves no estimate by more than this many standard errors.
SETTLED = 0.5

_CHUNK_ELEMENTS = 2_000_000
_MERGE_AT = 300_000


class Merit:
    """Scores trees by the log of their posterior probability summed over the stimuli.

    Each stimulus's posterior is normalised by its marginal likelihood within `space`.
    """

    def __init__(self, space: Space, learner: Learner, stimuli: Sequence[Stimulus]) -> None:
        self._universe, self._values, self._stimuli = space.grammar.universe, learner.values, stimuli
        self._probabilities = space.grammar.probabilities(learner.theta)
        mass = space.terms.extension_mass(learner.theta)
        evidence = [
            logsumexp(self._log_likelihoods(space.terms.words[part]), axis=1, b=mass[part])
            for part in self._parts(len(mass))
        ]
        # Without noise, a held-out stimulus may be impossible under every hypothesis of the space. Use 0 for
        # its log evidence, since dividing by an evidence of zero would give infinite or NaN scores.
        self._log_evidence = np.nan_to_num(logsumexp(evidence, axis=0), neginf=0.0)[:, None]

    def _parts(self, extensions: int) -> list[np.ndarray]:
        return np.array_split(np.arange(extensions), extensions * len(self._stimuli) // _CHUNK_ELEMENTS + 1)

    def _log_likelihoods(self, words: np.ndarray) -> np.ndarray:
        members = members_from_words(words, self._universe.size)
        return self._universe.evidence.log_likelihoods(members, self._stimuli, self._values)

    def __call__(self, found: Found) -> np.ndarray:
        words, extension = unique_rows(found.words)
        reach = [
            logsumexp(self._log_likelihoods(words[part]) - self._log_evidence, axis=0)
            for part in self._parts(len(words))
        ]
        return found.log_prior(self._probabilities) + np.concatenate(reach)[extension]


def grow(first: Space, candidates: Iterable[Found], merit: Merit, size: int) -> Space:
    """Return the first space together with the `size` best of the candidates."""
    return Found.union([Found.of_space(first), _shortlist(candidates, merit, size)]).to_space(first.grammar)


def largest_shift(
    before: np.ndarray,
    mode: Mode,
    likelihood: Likelihood,
    layout: Components,
    people: int,
    rng: np.random.Generator,
) -> float:
    """Return the largest change of any estimate from `before` to the new MAP, in standard errors.

    The standard errors are clustered by participant if there are enough `people`. Otherwise they come from
    the normal approximation to the posterior.
    """
    if clustering := cluster(likelihood, layout, mode.geometry, people):
        errors = clustering.standard_error[len(layout.model.population.derived) :]
    else:
        density = Whitened(likelihood, layout, mode.geometry)
        errors = layout.estimates(density.components(rng.standard_normal((1000, density.dimensions)))).std(
            axis=0
        )
    return float((np.abs(mode.map_values - before) / np.maximum(errors, 1e-12)).max(initial=0))


def _shortlist(parts: Iterable[Found], merit: Merit, size: int) -> Found:
    """Return the `size` best trees of all the parts, without holding them all at once."""
    pending: list[tuple[Found, np.ndarray]] = []
    for part in parts:
        pending.append((part, merit(part)))
        if sum(len(merits) for _, merits in pending[1:]) > _MERGE_AT:
            pending = [_best(pending, size)]
    return _best(pending, size)[0]


def _best(scored: list[tuple[Found, np.ndarray]], size: int) -> tuple[Found, np.ndarray]:
    rows = np.unique(np.concatenate([found.digests for found, _ in scored]), return_index=True)[1]
    merits = np.concatenate([each for _, each in scored])
    if len(rows) > size:
        rows = np.sort(rows[np.argpartition(-merits[rows], size)[:size]])
    return Found.rows_of([found for found, _ in scored], rows), merits[rows]
