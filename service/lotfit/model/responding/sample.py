"""A participant draws one hypothesis from a stimulus's posterior, and answers all its targets from it."""

from collections.abc import Iterator

import numpy as np

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs
from lotfit.model.extensions import member_blocks
from lotfit.model.metrics import cell_log_scores
from lotfit.model.observations import Observations
from lotfit.model.parameters import GUESS, LAPSE, Choices
from lotfit.model.responding.base import Responding
from lotfit.model.sittings import Sittings
from lotfit.model.trials import Trials

MAX_ANSWERS = 1000
_CHUNK_ELEMENTS = 4_000_000


class Sample(Responding):
    name = "sample"
    parameters = (LAPSE, GUESS)
    needs_participants = True

    def check_data(self, data: Observations, choices: Choices) -> None:
        super().check_data(data, choices)
        if choices["lapse"] == 0 or choices["guess"] in (0, 1):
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

    def simulate(
        self, beliefs: Beliefs, trials: Trials, at_random: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        sittings = Sittings.of(trials.stimulus, trials.participant)
        chance, believed = rng.random(len(sittings.person)), np.zeros(len(trials.total))
        by_sitting = np.argsort(sittings.of_row, kind="stable")
        edges = np.searchsorted(sittings.of_row[by_sitting], np.arange(len(chance) + 1))
        for stimuli, members, posteriors in beliefs.posteriors():
            for stimulus, cumulative in zip(stimuli, posteriors.cumsum(axis=1), strict=True):
                for own in sittings.of_stimulus(stimulus, len(chance)):
                    held = np.searchsorted(cumulative, chance[own] * cumulative[-1])
                    rows = by_sitting[edges[own.start] : edges[own.stop]]
                    believed[rows] = members[held[sittings.of_row[rows] - own.start], trials.target[rows] - 1]
        return rng.binomial(1, np.where(at_random, 0.5, self.p_yes(believed, beliefs.values_for(trials))))

    def log_probabilities(self, beliefs: Beliefs, data: Observations, unit: np.ndarray) -> np.ndarray:
        sittings = Sittings.of(data.stimulus, unit)
        by_sitting = np.empty(len(sittings.person))
        for own, log_probability, _ in self.held(beliefs, data, sittings):
            by_sitting[own] = log_probability
        return np.bincount(sittings.person, by_sitting)

    def held(
        self, beliefs: Beliefs, data: Observations, sittings: Sittings
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield a few sittings at a time, with their log probabilities and P(extension | answers)."""
        p_yes = self.p_yes(np.array([[0.0], [1.0]]), beliefs.values_for(data.trials))
        outside, inside = cell_log_scores(p_yes, data.yes, data.total)
        holding_nothing, gain = (
            np.bincount(sittings.of_row, outside),
            sittings.by_target(data, inside - outside),
        )
        for stimuli, members, posteriors in beliefs.posteriors():
            blocks = list(member_blocks(members))
            for stimulus, posterior in zip(stimuli, posteriors, strict=True):
                for own in sittings.of_stimulus(stimulus, _CHUNK_ELEMENTS // len(members) + 1):
                    with np.errstate(divide="ignore"):
                        joint = np.hstack([gain[own].toarray() @ block.T for _, block in blocks]) + np.log(
                            posterior
                        )
                    peak = joint.max(axis=1)
                    np.exp(joint - peak[:, None], out=joint)
                    whole = joint.sum(axis=1)
                    yield own, holding_nothing[own] + peak + np.log(whole), joint / whole[:, None]
