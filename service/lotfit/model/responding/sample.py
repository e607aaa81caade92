"""A participant draws one hypothesis from a stimulus's posterior, and answers all its targets from it."""

from collections.abc import Iterator

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs
from lotfit.model.extensions import member_blocks
from lotfit.model.observations import Observations
from lotfit.model.parameters import Named
from lotfit.model.responding.base import Held, Responding
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials

MAX_ANSWERS = 1000
_CHUNK_ELEMENTS = 4_000_000


class Sample(Responding):
    name = "sample"
    needs_participants = True
    departure = "each person answers a {} from one sampled hypothesis"

    def check_data(self, data: Observations, named: Named) -> None:
        super().check_data(data, named)
        if named["lapse"] == 0 or named["guess"] in (0, 1):
            raise InputError(
                "Under --decision sample, one answer that goes against every hypothesis would be impossible. "
                "Use a lapse above 0, with a guess between 0 and 1."
            )
        if (
            data.participants
            and np.bincount(Sittings.of(data.stimulus, data.participant).of_row).max() > MAX_ANSWERS
        ):
            raise InputError(
                f"Under --decision sample, nobody may give over {MAX_ANSWERS:,} answers to one set."
            )

    def believed(self, beliefs: Beliefs, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        sittings = Sittings.of(trials.stimulus, trials.participant)
        chance = rng.random(len(sittings.person))
        believed = np.zeros((len(trials.total), self.choices.bits))
        by_sitting = np.argsort(sittings.of_row, kind="stable")
        edges = np.searchsorted(sittings.of_row[by_sitting], np.arange(len(chance) + 1))
        for stimuli, targets, posteriors in beliefs.posteriors():
            members = targets.members
            by_target = members.reshape(len(members), -1, self.choices.bits)
            for stimulus, cumulative in zip(stimuli, posteriors.cumsum(axis=1), strict=True):
                for own in sittings.of_stimulus(stimulus, len(chance)):
                    held = np.searchsorted(cumulative, chance[own] * cumulative[-1])
                    rows = by_sitting[edges[own.start] : edges[own.stop]]
                    believed[rows] = by_target[
                        held[sittings.of_row[rows] - own.start], trials.target[rows] - 1
                    ]
        return believed

    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        sittings = Sittings.of(data.stimulus, unit)
        by_sitting = np.empty(len(sittings.person))
        for own, log_probability, _ in self.held(beliefs, data, sittings):
            by_sitting[own] = log_probability
        return np.bincount(sittings.person, by_sitting)

    def held(self, beliefs: Beliefs, data: Observations, sittings: Sittings) -> Iterator[Held]:
        # A hypothesis sets at most one of a target's bits, so its score is that of none plus each bit's gain.
        outputs = np.eye(self.choices.bits + 1, self.choices.bits, -1)[:, None]
        scores = self.choices.log_scores(beliefs.probabilities(outputs, data.trials), data.hits, data.total)
        with_no_bit = np.bincount(sittings.of_row, scores[0])
        gain = sittings.by_target(data, (scores[1:] - scores[0]).T)
        for stimuli, targets, posteriors in beliefs.posteriors():
            members = targets.members
            blocks = [block for _, block in member_blocks(members)]
            for stimulus, posterior in zip(stimuli, posteriors, strict=True):
                for own in sittings.of_stimulus(stimulus, _CHUNK_ELEMENTS // len(members) + 1):
                    joint = np.hstack([gain[own].toarray() @ block.T for block in blocks])
                    with np.errstate(divide="ignore"):
                        joint += np.log(posterior)
                    peak = joint.max(axis=1)
                    np.exp(joint - peak[:, None], out=joint)
                    whole = joint.sum(axis=1)
                    yield own, with_no_bit[own] + peak + np.log(whole), joint / whole[:, None]
