"""Under `sample`, list the few hypotheses that could have given a person's answers to an example set.

Those answers are a *sitting*. Its probability is a sum over all hypotheses, but nearly all of them disagree
with so many answers that they add almost nothing. The sitting's *shortlist* leaves those out.

Hypotheses that add equal amounts are listed only once:

- An extension's *tally* holds the counts that settle its likelihood, such as its size and its examples.
- Extensions with the same tally and the same prior are of one *kind*.
- An *entry* stands for the extensions of one kind that make equally many *misses* (yeses outside the
  extension) and *false alarms* (noes inside it).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.observations import Observations
from lotfit.model.sittings import Sittings
from lotfit.model.space.hypotheses import Terms, unique_rows
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels.lanes import LANES
from lotfit_workers.kernels.shortlist import ALARM_BITS, BUCKETS, Choosing, Entries, choose_entries

# The share of a sitting's probability that may be dropped, on average over the learners. A study with fewer
# than _MANY sittings drops less, since its posterior is wider and longer lists cost it little.
TOLERANCE = 1e-5
_MANY = 5000
_CHUNK_ELEMENTS = 2_000_000
_BYTES_AN_ENTRY = 40
_REMEDY = "Use a smaller grammar, or search with a lower --search-keep"


class Shortlist(NamedTuple):
    """The entries of some sittings.

    For each kind, `extension` gives one extension of that kind, and `tally` its row of `tallies`.
    """

    entries: Entries
    extension: np.ndarray
    tally: np.ndarray
    tallies: np.ndarray
    whole_sums: np.ndarray  # (sittings, lanes), before anything is dropped


class Shortlister:
    def __init__(
        self, terms: Terms, data: Observations, sittings: Sittings, evidence: FastExamples, prior: FastPrior
    ) -> None:
        self._work = f"Fitting --decision sample with {len(terms.members):,} distinct extensions"
        require_memory(len(terms.members) * (5 * data.universe.size + 40 * LANES), self._work, _REMEDY)
        self._stimuli = data.stimuli
        self._sittings = sittings
        self._evidence = evidence
        self._prior = prior
        self._members = np.asfortranarray(terms.members)
        self._as_floats = terms.members.astype(np.float32)
        yes, no = (sittings.by_target(data, counts[:, None]) for counts in (data.yes, data.total - data.yes))
        self._yeses = yes.sum(axis=1)
        self._error_steps = (no - yes * 2**ALARM_BITS).astype(np.float32)
        self._error_counts = np.arange(self._yeses.max() + 1), np.arange(no.sum(axis=1).max() + 1)
        self._tolerance = TOLERANCE * min(len(self._yeses) / _MANY, 1) ** 2
        self._prior_kind = _prior_kinds(terms)

    def error_factors(self, learner: Learner) -> tuple[np.ndarray, np.ndarray]:
        """Return the factors in a sitting's probability for 0, 1, 2, … misses, and for false alarms."""
        lapse = np.float64(learner.values["lapse"])
        guess = learner.values["guess"]
        misses, alarms = self._error_counts
        stray_yes = lapse * guess
        stray_no = lapse * (1 - guess)
        return (stray_yes / (1 - stray_no)) ** misses, (stray_no / (1 - stray_yes)) ** alarms

    def shortlist(self, learners: Sequence[Learner]) -> Shortlist:
        """Return a shortlist that suits all of these learners, who number at most LANES."""
        pieces = []
        kinds = 0
        entries = 0
        for piece in self._pieces(learners):
            piece.entries.kind[:] += kinds
            piece.entries.edges[:] += entries
            kinds += len(piece.extension)
            entries += len(piece.entries.kind)
            pieces.append(piece)
            if len(pieces) % 64 == 0:
                require_memory(entries * _BYTES_AN_ENTRY, self._work, _REMEDY)
        edges, *columns = map(np.concatenate, zip(*(piece.entries for piece in pieces), strict=True))
        tallies, tally = unique_rows(np.concatenate([piece.tallies[piece.tally] for piece in pieces]))
        extension, sums = (
            np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("extension", "whole_sums")
        )
        return Shortlist(Entries(np.r_[0, edges], *columns), extension, tally, tallies.astype(float), sums)

    def _pieces(self, learners: Sequence[Learner]) -> Iterator[Shortlist]:
        """Yield the shortlists of a few sittings at a time. Their `edges` omit the leading 0."""
        lane_of = np.arange(LANES) % len(learners)

        def in_lanes(by_learner: Sequence[np.ndarray]) -> np.ndarray:
            return np.ascontiguousarray(np.transpose(by_learner)[:, lane_of])

        mass = in_lanes([self._prior.weigh(learner).copy() for learner in learners])
        missing, alarming = map(in_lanes, zip(*map(self.error_factors, learners), strict=True))
        scratch = np.zeros(len(missing) << ALARM_BITS, np.int64), np.empty(len(mass)), np.empty(BUCKETS)
        for at, stimulus in enumerate(self._stimuli):
            every_tally = self._evidence.tally(self._members, stimulus)
            codes = np.ravel_multi_index(tuple(every_tally.T), every_tally.max(axis=0) + 1)
            _, first, tally = np.unique(codes, return_index=True, return_inverse=True)
            tallies = every_tally[first]
            keys = tally * len(mass) + self._prior_kind
            by_kind = np.argsort(keys, kind="stable")
            edges = np.flatnonzero(np.diff(keys[by_kind], prepend=-1, append=-1))
            extension = by_kind[edges[:-1]]
            likelihoods = in_lanes(
                [self._evidence.weigh_tallies(tallies, learner.values)[0] for learner in learners]
            )
            weight = mass[extension] * likelihoods[tally[extension]]
            for own in self._sittings.of_stimulus(at, _CHUNK_ELEMENTS // len(mass) + 1):
                errors = (self._error_steps[own].toarray() @ self._as_floats.T).astype(np.int32)
                errors += (self._yeses[own, None] << ALARM_BITS).astype(np.int32)
                sums = np.empty((len(errors), LANES))
                sizes = (len(errors), len(mass), len(extension))
                entries = self._choose(
                    Choosing(errors, by_kind, edges, weight, missing, alarming, sums, *scratch, *sizes)
                )
                is_used = np.bincount(entries.kind, minlength=len(extension)) > 0
                entries.kind[:] = (np.cumsum(is_used) - 1)[entries.kind]
                yield Shortlist(entries, extension[is_used], tally[extension[is_used]], tallies, sums)

    def _choose(self, given: Choosing) -> Entries:
        room = Entries(np.zeros(given.sittings + 1, np.int64), *np.empty((3, given.errors.size), np.int32))
        choose_entries(given, self._tolerance, room)
        return Entries(room.edges[1:], *(column[: room.edges[-1]].copy() for column in room[1:]))


def _prior_kinds(terms: Terms) -> np.ndarray:
    """Number the extensions. Two share a number only if their prior masses are equal under every θ."""
    _, term, counts = np.unique(terms.extension, return_index=True, return_counts=True)
    own = np.where(counts > 1, term, -1)
    return unique_rows(np.column_stack([own, terms.signature[term], terms.weight[term]]))[1]
