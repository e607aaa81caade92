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
    """One way that the truth may be. An answer adds the outer products of its `slopes` to the precision.

    `slopes` has shape (sets, targets, bits, coordinates). The first `wanted` coordinates are to be measured,
    and the others are merely unknown.
    """

    slopes: np.ndarray
    prior: np.ndarray
    wanted: int

    def information(self, answers: np.ndarray) -> np.ndarray:
        """Take the number of answers in each cell."""
        asked = self.slopes[answers > 0] * np.sqrt(answers[answers > 0])[:, None, None]
        return np.tensordot(asked, asked, ([0, 1], [0, 1]))

    def worth(self, precision: np.ndarray) -> np.ndarray:
        """Return the log determinant of the wanted coordinates' marginal precision. Takes stacks too."""
        others = precision[..., self.wanted :, self.wanted :]
        return np.linalg.slogdet(precision)[1] - np.linalg.slogdet(others)[1]

    def leverage(self, precision: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Return how fast answers with these slopes would add to the worth."""
        backwards = np.linalg.inv(np.linalg.cholesky(precision[::-1, ::-1]))
        rows = backwards[-self.wanted :, ::-1].astype(slopes.dtype)
        along = slopes.reshape(-1, len(precision)) @ rows.T
        return np.einsum("ck,ck->c", along, along).reshape(slopes.shape[:-1]).sum(axis=-1)


class CentralLearner:
    """A model's central learner, shown some sets or sequences. Its methods take that learner's vector."""

    def __init__(self, model: Model, terms: Terms, openings: Sequence[Stimulus]) -> None:
        self.model = model.as_one_learner
        universe = model.universe
        stimuli, stimulus, target = universe.slots(openings)
        used, stimulus = np.unique(stimulus, return_inverse=True)
        self._is_cell = target > 0
        self._cells = stimulus.reshape(target.shape), target.clip(min=1) - 1
        asked = np.zeros((len(used), universe.targets))
        asked[self._cells] = 1
        unanswered = Observations.of_counts(universe, tuple(stimuli[at] for at in used), 0 * asked, asked)
        self._likelihood = make_likelihood(self.model, terms, unanswered)
        self._layout = Components(self.model)

    def predict(self, vector: np.ndarray) -> np.ndarray:
        """Return shape (sets, targets, bits). It is NaN for a stimulus that the model holds impossible."""
        grid = self._likelihood.predict(vector).reshape(
            -1, self.model.universe.targets, self.model.universe.choices.bits
        )
        return grid[self._cells] * self._is_cell[..., None]

    def measuring(self, vector: np.ndarray, about: Sequence[int]) -> Scenario:
        """Return the scenario of measuring the estimates at these positions, or else all of them."""
        p = self.predict(vector)
        slopes, prior, moves = self._linearised(vector, self._sd(p, vector))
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
        """Return the scenario of refuting this model, when the `truth` has these predictions.

        What is wanted is the weight of the truth in a blend of the two (Atkinson and Cox, 1974). So a
        disagreement that this model could mend by refitting its own weights is worth nothing.
        """
        p = self.predict(vector)
        sd = self._sd((truth + p) / 2, vector)
        slopes, prior, _ = self._linearised(vector, sd)
        disagreement = ((truth - p) / sd).astype(slopes.dtype)
        return Scenario(np.concatenate([disagreement[..., None], slopes], axis=-1), block_diag(1.0, prior), 1)

    def _sd(self, p: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """With a bit for every choice, an answer's information is the sum of squared slopes over p."""
        variance = (
            p if p.shape[-1] > 1 else self.model.responding.variance(p, self.model.learner(vector).values)
        )
        return np.sqrt(np.maximum(variance, LEAST_VARIANCE))

    def _linearised(self, vector: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return in log ratios: p's slopes over `sd`, the prior precision, and the estimates' slopes."""
        layout = self._layout
        components = self._layout.of(vector)
        ratios = LogRatios(self._likelihood, layout, free := all_but_largest(layout, components))
        point = ratios.ratios(components)
        log_moves = layout.log_moves(components, free)
        p = self.predict(ratios.estimates(point))
        slopes = np.empty((*sd.shape, len(free)), np.float32)
        for at, move in enumerate(np.eye(len(free)) * _STEP):
            slopes[..., at] = (self.predict(ratios.estimates(point + move)) - p) / (_STEP * sd)
        return slopes, layout.prior_precision(log_moves), layout.moves(components, log_moves)


class Contest(NamedTuple):
    """The information that two designs give in one scenario, with the same number of answers."""

    scenario: Scenario
    chosen: np.ndarray
    baseline: np.ndarray

    @classmethod
    def of(cls, scenario: Scenario, chosen: np.ndarray, of_baseline: Scenario, baseline: np.ndarray) -> Self:
        """Take each design's answers by cell, and the scenario for its own cells.

        The baseline's answers are scaled to the number of the other's.
        """
        information = (
            scenario.information(chosen),
            of_baseline.information(baseline * chosen.sum() / baseline.sum()),
        )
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
