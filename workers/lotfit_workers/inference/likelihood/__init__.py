"""The fast likelihood: θ → prior mass → posterior mass → responses, and the slopes back again."""

from collections.abc import Callable

from lotfit.model.assembly import Model
from lotfit.model.evidence.examples import Examples
from lotfit.model.evidence.labels import Labels
from lotfit.model.observations import Observations
from lotfit.model.population.classes import Classes
from lotfit.model.population.pooled import Pooled
from lotfit.model.population.varying import Varying
from lotfit.model.responding.average import Average
from lotfit.model.responding.ratings import Ratings
from lotfit.model.responding.sample import Sample
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference.likelihood.abridged import likelihood_of_labels
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, Likelihood, MakeEvidence
from lotfit_workers.inference.likelihood.cells import CellLikelihood
from lotfit_workers.inference.likelihood.classes import ClassesLikelihood
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.likelihood.sample import SampleLikelihood
from lotfit_workers.inference.likelihood.scenes import SceneLikelihood
from lotfit_workers.inference.likelihood.varying import VaryingLikelihood


def _one_learner(inputs: Inputs) -> LearnerLikelihood:
    return FAST[type(inputs.model.responding)](inputs)


_SAMPLING: dict[type, Callable] = {Examples: SampleLikelihood, Labels: SceneLikelihood}
# The fast form of each variant.
FAST: dict[type, Callable] = {
    Examples: lambda model, terms, build: build(FastExamples),
    Labels: likelihood_of_labels,
    Average: CellLikelihood,
    Ratings: CellLikelihood,
    Sample: lambda inputs: _SAMPLING[type(inputs.model.evidence)](inputs),
    Pooled: _one_learner,
    Classes: lambda inputs: ClassesLikelihood(inputs.model.population, _one_learner(inputs)),
    Varying: VaryingLikelihood,
}


def make_likelihood(model: Model, terms: Terms, data: Observations) -> Likelihood:
    def build(make_evidence: MakeEvidence) -> Likelihood:
        return FAST[type(model.population)](Inputs(model, terms, data, make_evidence))

    return FAST[type(model.evidence)](model, terms, build)
