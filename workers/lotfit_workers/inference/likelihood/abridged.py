"""A likelihood that climbs and samples with a few of each sequence's hypotheses, and is else exact."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.parameters import Choices, Normal
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Stimulus
from lotfit_workers.inference.likelihood.base import GivenIndividuals, Likelihood, MakeEvidence, OfEstimates
from lotfit_workers.inference.likelihood.labels import FastLabels
from lotfit_workers.kernels.lanes import LANES

# How many hypotheses each sequence keeps at first. For the chains that is doubled until the error has no more
# than this sd among some points, which lie further apart than their draws will.
_FEWEST, _LARGEST_ERROR, _POINTS = 12 * LANES, 0.35, 16
# The correction is linear in each estimate until that nears this multiple of its value at the focus.
_REACH = 10


def likelihood_of_labels(
    model: Model, terms: Terms, build: Callable[[MakeEvidence], Likelihood]
) -> Likelihood:
    evidences: list[FastLabels] = []

    def make_evidence(choices: Choices, own: Terms, stimuli: Sequence[Stimulus]) -> FastLabels:
        assert model.grammar.objects, "only objects have labels"
        evidences.append(FastLabels(model.grammar.objects.evidence, choices, own, stimuli))
        return evidences[-1]

    whole = build(make_evidence)
    return Abridged(model, whole, evidences) if len(terms.words) > _FEWEST else whole


class Abridged(Likelihood):
    """A correction makes its value and gradient exact at the focus, so it errs only in curvature."""

    is_exact, is_abridged = False, True
    _missed: np.ndarray | None

    def __init__(self, model: Model, whole: Likelihood, evidences: Sequence[FastLabels]) -> None:
        self._model, self._whole, self._evidences = model, whole, evidences
        blocks = model.population.declared
        self._is_effect = np.array(
            [isinstance(each.prior, Normal) for each in blocks for _ in each.labels], bool
        )

    @property
    def whole(self) -> Likelihood:
        return self._whole

    def focus(self, points: np.ndarray) -> None:
        self._whole.focus(points)
        self._focus, self._missed, size = points[0], None, _FEWEST
        typical = list(map(self._model.learner, self._model.population.typical(self._focus)))
        exact, (value, slopes) = (
            list(map(self._whole.value, points[1:_POINTS])),
            self._whole.gradient(self._focus),
        )
        while True:
            for evidence in self._evidences:
                evidence.abridge_for(typical, size)
            with self.abridging():
                rough_value, rough_slopes = self._whole.gradient(self._focus)
            self._offset, self._tilt, size = value - rough_value, slopes - rough_slopes, 2 * size
            if (
                not np.std([0, *np.subtract(exact, list(map(self.value, points[1:_POINTS])))])
                > _LARGEST_ERROR
            ):
                return

    def value(self, estimates: np.ndarray) -> float:
        return self.value_of(self._whole, estimates)

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        return self.gradient_of(self._whole, estimates)

    def by_participant(self, estimates: np.ndarray) -> np.ndarray:
        return self._whole.by_participant(estimates)

    def shortfall(self, points: np.ndarray) -> float:
        """The error has either sign. No posterior mean is off by more posterior sds than the error's sd."""
        return float(np.std([self._whole.value(each) - self.value(each) for each in points]))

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

    def value_of(self, density: OfEstimates, estimates: np.ndarray) -> float:
        with self.abridging():
            return density.value(estimates) + self._correction(estimates)[0]

    def gradient_of(self, density: OfEstimates, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        with self.abridging():
            (value, slopes), (correction, tilt) = density.gradient(estimates), self._correction(estimates)
        return value + correction, slopes + tilt

    @contextmanager
    def abridging(self) -> Iterator[None]:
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

    def _correction(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        """It levels off far from the focus, so that it cannot outgrow a prior."""
        ratio = estimates / np.where(self._is_effect, 1, self._focus)
        ratio[self._is_effect] = np.exp(estimates - self._focus)[self._is_effect]
        damping = _REACH / (ratio + _REACH - 1)
        return self._offset + (ratio - 1) * damping @ self._tilt, ratio * damping**2 * self._tilt


class _GivenIndividuals(GivenIndividuals):
    def __init__(self, abridged: Abridged, given: GivenIndividuals) -> None:
        self._abridged, self._given = abridged, given
        self.position, self.position_slopes = given.position, given.position_slopes

    def value(self, estimates: np.ndarray) -> float:
        return self._abridged.value_of(self._placed(), estimates)

    def gradient(self, estimates: np.ndarray) -> tuple[float, np.ndarray]:
        result = self._abridged.gradient_of(self._placed(), estimates)
        self.position_slopes = self._given.position_slopes
        return result

    def jump(self, estimates: np.ndarray, rng: np.random.Generator) -> None:
        with self._abridged.abridging():
            self._placed().jump(estimates, rng)
        self.position = self._given.position

    def own_values(self, estimates: np.ndarray) -> np.ndarray:
        return self._placed().own_values(estimates)

    def _placed(self) -> GivenIndividuals:
        self._given.position = self.position
        return self._given
