"""Speed up the likelihood of labels by summing over a weighted sample of each sequence's hypotheses.

The sample favours the hypotheses that matter at one vector of estimates, the *focus*. There the value and
the gradient are also computed exactly, and the differences are added back as a linear correction. So the
likelihood is exact at the focus, and nearby only its curvature is slightly wrong.

Only optimisers and samplers use the sample. Reported scores and predictions use every hypothesis.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.evidence.labels import Labels
from lotfit.model.parameters import Named, Normal
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import Scene
from lotfit_workers.inference.likelihood.base import Candidates, GivenIndividuals, Likelihood, MakeEvidence
from lotfit_workers.inference.likelihood.labels import FastLabels
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.kernels.lanes import LANES

# Each sequence starts with _FEWEST hypotheses. That grows by half until the error in the log likelihood has
# an sd of at most _LARGEST_ERROR, over _POINTS vectors of estimates that are spread more widely than draws.
_FEWEST = 12 * LANES
_LARGEST_ERROR = 0.35
_POINTS = 16
# The correction levels off as an estimate nears this multiple of its value at the focus.
_REACH = 10


def likelihood_of_labels(
    model: Model, terms: Terms, build: Callable[[MakeEvidence], Likelihood]
) -> Likelihood:
    evidences: list[FastLabels] = []

    def make_evidence(
        named: Named, own: Terms, stimuli: Sequence[Scene], prior: FastPrior | None
    ) -> FastLabels:
        assert isinstance(model.evidence, Labels)
        evidences.append(FastLabels(model.evidence, named, own, stimuli, prior))
        return evidences[-1]

    whole = build(make_evidence)
    return Abridged(model, whole, evidences) if len(terms.words) > _FEWEST else whole


class Abridged(Likelihood):
    """Wraps the `whole` likelihood, and switches its `evidences` to their samples where speed matters."""

    is_exact = False
    is_abridged = True
    _missed: np.ndarray | None

    def __init__(self, model: Model, whole: Likelihood, evidences: Sequence[FastLabels]) -> None:
        self._model = model
        self._whole = whole
        self._evidences = evidences
        blocks = model.population.declared
        self._is_effect = np.array(
            [isinstance(block.prior, Normal) for block in blocks for _ in block.labels], bool
        )

    @property
    def whole(self) -> Likelihood:
        return self._whole

    def _refocus(self, points: np.ndarray) -> None:
        self._whole.focus(points)
        self._focus = points[0]
        self._missed = None
        typical = list(map(self._model.learner, self._model.population.typical(self._focus)))
        nearby = list(map(self._model.central_learner, points))
        exact = np.array(list(map(self._whole.value, points[1:_POINTS])))
        value, slopes = self._whole.gradient(self._focus)
        size = _FEWEST
        while True:
            for evidence in self._evidences:
                evidence.abridge_for(typical, nearby, size)
            with self.abridging():
                rough_value, rough_slopes = self._whole.gradient(self._focus)
            self._offset = value - rough_value
            self._tilt = slopes - rough_slopes
            errors = [0, *(exact - list(map(self.value, points[1:_POINTS])))]
            if not np.std(errors) > _LARGEST_ERROR:
                return
            size += size // (2 * LANES) * LANES

    def value(self, estimates: np.ndarray) -> float:
        with self.abridging():
            return self._whole.value(estimates) + self.correction(estimates)[0]

    def gradient(self, estimates: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        with self.abridging():
            value, slopes = self._whole.gradient(estimates, weights)
        correction, tilt = self.correction(estimates)
        return value + correction, slopes + tilt

    def memberships(self, estimates: np.ndarray) -> np.ndarray | None:
        return self._whole.memberships(estimates)

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return self._whole.by_participant(estimates)

    def shortfall(self, points: np.ndarray) -> float:
        """Return the sd of the error, which bounds the bias of any posterior mean, in posterior sds."""
        return float(np.std([self._whole.value(point) - self.value(point) for point in points]))

    def predict_nearby(self, estimates: np.ndarray) -> np.ndarray:
        if self._missed is None:
            self._missed = self.predict(self._focus) - self._predict_roughly(self._focus)
        return np.clip(self._predict_roughly(estimates) + self._missed, 0, 1)

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        return self._whole.predict(estimates)

    def check(self, estimates: np.ndarray) -> None:
        self._whole.check(estimates)

    def given_individuals(self) -> GivenIndividuals | None:
        given = self._whole.given_individuals()
        return given and _GivenIndividuals(self, given)

    @contextmanager
    def abridging(self) -> Iterator[None]:
        """Within this block, the whole likelihood sums over the samples."""
        for evidence in self._evidences:
            evidence.is_abridged = True
        try:
            yield
        finally:
            for evidence in self._evidences:
                evidence.is_abridged = False

    def _predict_roughly(self, estimates: np.ndarray) -> np.ndarray:
        with self.abridging():
            return self._whole.predict(estimates)

    def correction(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        """Return its value and slopes. It levels off far from the focus, so that the prior wins there."""
        ratio = estimates / np.where(self._is_effect, 1, self._focus)
        ratio[self._is_effect] = np.exp(estimates - self._focus)[self._is_effect]
        damping = _REACH / (ratio + _REACH - 1)
        return self._offset + (ratio - 1) * damping @ self._tilt, ratio * damping**2 * self._tilt


class _GivenIndividuals(GivenIndividuals):
    def __init__(self, abridged: Abridged, given: GivenIndividuals) -> None:
        self._abridged = abridged
        self._given = given
        self.shape = given.shape

    def joint(self, estimates: np.ndarray, positions: np.ndarray) -> np.ndarray:
        with self._abridged.abridging():
            joint = self._given.joint(estimates, positions)
        return joint + self._abridged.correction(estimates)[0] / self.shape[0]

    def joint_gradient(
        self, estimates: np.ndarray, positions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with self._abridged.abridging():
            joint, slopes, in_positions = self._given.joint_gradient(estimates, positions, weights)
        correction, tilt = self._abridged.correction(estimates)
        return joint + correction / self.shape[0], slopes + tilt, in_positions

    def candidates(self, position: np.ndarray, rng: np.random.Generator) -> Candidates:
        return self._given.candidates(position, rng)

    def own_values(self, estimates: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        with self._abridged.abridging():
            return self._given.own_values(estimates, position, rng)
