"""Keep a growing space within a size, by dropping the trees that matter least."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logsumexp

from lotfit.model.extensions import members_from_words
from lotfit.model.learner import example_counts, log_likelihoods
from lotfit.model.space import Space, unique_rows
from lotfit_workers.search.found import Found

_CHUNK_ELEMENTS = 2_000_000
_MERGE_AT = 300_000


class Merit:
    """A tree's log posterior probability, summed over the example sets. `space` sets the evidence."""

    def __init__(
        self, space: Space, theta: np.ndarray, alpha: float, example_sets: Sequence[Sequence[int]]
    ) -> None:
        self._alpha, self._domain = alpha, space.grammar.domain
        self._counts = example_counts(example_sets, self._domain)
        self._probabilities = space.grammar.probabilities(theta)
        mass = space.terms.extension_mass(theta)
        evidence = [
            logsumexp(self._log_likelihoods(space.terms.words[part]), axis=1, b=mass[part])
            for part in self._parts(len(mass))
        ]
        # With alpha 1, a held-out set may have no explanation, and then favours no tree.
        self._log_evidence = np.nan_to_num(logsumexp(evidence, axis=0), neginf=0.0)[:, None]

    def _parts(self, extensions: int) -> list[np.ndarray]:
        return np.array_split(np.arange(extensions), extensions * len(self._counts) // _CHUNK_ELEMENTS + 1)

    def _log_likelihoods(self, words: np.ndarray) -> np.ndarray:
        return log_likelihoods(members_from_words(words, self._domain), self._counts, self._alpha)

    def __call__(self, found: Found) -> np.ndarray:
        words, extension = unique_rows(found.words)
        reach = [
            logsumexp(self._log_likelihoods(words[part]) - self._log_evidence, axis=0)
            for part in self._parts(len(words))
        ]
        return found.log_prior(self._probabilities) + np.concatenate(reach)[extension]


def shortlist(parts: Iterable[Found], merit: Merit, size: int) -> Found:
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
