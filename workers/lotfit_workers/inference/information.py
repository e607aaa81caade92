"""What each answer would tell about a model, and how much more one design tells than another."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag, svd
from scipy.optimize import brentq

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Stimulus
from lotfit.specs.design import MOST_GAIN
from lotfit_workers.inference.clustering import TINY
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.posterior import LogRatios, all_but_largest

_STEP = 1e-5
# Without lapses a model may be certain of an answer, which would then seem to tell without limit.
LEAST_VARIANCE = 1e-4


class Scenario(NamedTuple):
    """One way that the truth may be. An answer adds the outer product of its `slopes` to the precision.

    `slopes` has shape (stimuli, targets, coordinates). The first `wanted` coordinates are to be measured, and
    the others are merely unknown.
    """

    slopes: np.ndarray
    prior: np.ndarray
    wanted: int

    def information(self, answers: np.ndarray) -> np.ndarray:
        """Take the number of answers in each cell."""
        asked = self.slopes[answers > 0].astype(float)
        return (asked.T * answers[answers > 0]) @ asked

    def worth(self, precision: np.ndarray) -> np.ndarray:
        """Return the log determinant of the wanted coordinates' marginal precision. Takes stacks too."""
        others = precision[..., self.wanted :, self.wanted :]
        return np.linalg.slogdet(precision)[1] - np.linalg.slogdet(others)[1]

    def leverage(self, precision: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Return how fast answers with these slopes would add to the worth."""
        backwards = np.linalg.inv(np.linalg.cholesky(precision[::-1, ::-1]))
        rows = backwards[-self.wanted :, ::-1].astype(slopes.dtype)
        along = slopes.reshape(-1, len(precision)) @ rows.T
        return np.einsum("ck,ck->c", along, along).reshape(slopes.shape[:-1])


class CentralLearner:
    """A model's central learner, shown some stimuli. Its methods take that learner's vector."""

    def __init__(self, model: Model, terms: Terms, stimuli: Sequence[Stimulus]) -> None:
        self.model = model.as_one_learner
        asked = np.ones((len(stimuli), model.universe.targets))
        unanswered = Observations.of_counts(model.universe, tuple(stimuli), 0 * asked, asked)
        self._likelihood = make_likelihood(self.model, terms, unanswered)
        self._layout = Components(self.model)

    def p_yes(self, vector: np.ndarray) -> np.ndarray:
        """It is NaN for a stimulus that the model holds impossible."""
        return self._likelihood.predict(vector)

    def measuring(self, vector: np.ndarray, about: Sequence[int]) -> Scenario:
        """Return the scenario of measuring the estimates at these positions, or else all of them."""
        p_yes = self.p_yes(vector)
        slopes, prior, moves = self._linearised(vector, self._sd(p_yes, vector))
        scenario = Scenario(slopes, prior, len(prior))
        if about and len(prior):
            axes, lengths, _ = svd(
                moves[:, about] / np.maximum(np.linalg.norm(moves[:, about], axis=0), TINY)
            )
            scenario = Scenario(
                slopes @ axes.astype(slopes.dtype), axes.T @ prior @ axes, (lengths > 1e-9).sum()
            )
        if np.allclose(np.nan_to_num(scenario.slopes[..., : scenario.wanted]), 0):
            raise InputError(
                "No prediction depends on what the design is to measure, so all stimuli are alike."
            )
        return scenario

    def losing_to(self, truth: np.ndarray, vector: np.ndarray) -> Scenario:
        """Return the scenario of refuting this model, when the `truth` has these P(yes).

        What is wanted is the weight of the truth in a blend of the two (Atkinson and Cox, 1974). So a
        disagreement that this model could mend by refitting its own weights is worth nothing.
        """
        p_yes = self.p_yes(vector)
        sd = self._sd((truth + p_yes) / 2, vector)
        slopes, prior, _ = self._linearised(vector, sd)
        disagreement = ((truth - p_yes) / sd).astype(slopes.dtype)
        return Scenario(np.concatenate([disagreement[..., None], slopes], axis=2), block_diag(1.0, prior), 1)

    def _sd(self, p_yes: np.ndarray, vector: np.ndarray) -> np.ndarray:
        variance = self.model.responding.variance(p_yes, self.model.learner(vector).values)
        return np.sqrt(np.maximum(variance, LEAST_VARIANCE))

    def _linearised(self, vector: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return in log ratios: P(yes)'s slopes over `sd`, the prior precision, and the estimates' slopes."""
        layout = self._layout
        components = self._layout.of(vector)
        ratios = LogRatios(self._likelihood, layout, free := all_but_largest(layout, components))
        point = ratios.ratios(components)
        log_moves = layout.log_moves(components, free)
        p_yes = self.p_yes(ratios.estimates(point))
        slopes = np.empty((*sd.shape, len(free)), np.float32)
        for at, move in enumerate(np.eye(len(free)) * _STEP):
            slopes[..., at] = (self.p_yes(ratios.estimates(point + move)) - p_yes) / (_STEP * sd)
        return slopes, layout.prior_precision(log_moves), layout.moves(components, log_moves)


class Contest(NamedTuple):
    """The information that two designs give in one scenario, with the same number of answers."""

    scenario: Scenario
    chosen: np.ndarray
    baseline: np.ndarray

    @classmethod
    def of(cls, scenario: Scenario, chosen: np.ndarray, baseline: np.ndarray) -> Self:
        """Take each design's answers by cell. The baseline's are scaled to the number of the other's."""
        information = map(scenario.information, (chosen, baseline * chosen.sum() / baseline.sum()))
        return cls(scenario._replace(slopes=np.empty(0)), *information)

    def lead(self, times: float) -> float:
        """Return the chosen design's lead in worth, if the baseline has so many times its answers."""
        prior = self.scenario.prior
        worth = self.scenario.worth
        return float(worth(prior + self.chosen) - worth(prior + times * self.baseline))


def gain(contests: Sequence[Contest]) -> float:
    """Return how many times as many answers the baseline needs to catch up, within limits."""

    def lead(log_times: float) -> float:
        return sum(contest.lead(np.exp(log_times)) for contest in contests)

    low = -np.log(MOST_GAIN)
    high = np.log(MOST_GAIN)
    if lead(high) >= 0 or lead(low) <= 0:
        return 1.0 if abs(lead(0)) < 1e-9 else MOST_GAIN ** np.sign(lead(0))
    return float(np.exp(brentq(lead, low, high)))
