"""The fast likelihood: θ → prior mass → posterior mass → responses, and the slopes back again.

Each variant of a part has a fast form here, which gives the same numbers as its plain form in `lotfit.model`.
"""

from collections.abc import Callable

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.population.base import Population
from lotfit.model.population.classes import Classes
from lotfit.model.population.factoring import NotFactorable
from lotfit.model.population.varying import Varying
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference.likelihood.base import Inputs, LearnerLikelihood, Likelihood, MakeEvidence
from lotfit_workers.inference.likelihood.cells import CellLikelihood
from lotfit_workers.inference.likelihood.classes import ClassesLikelihood
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.likelihood.factored import FactoredPeople
from lotfit_workers.inference.likelihood.sample import SampleLikelihood
from lotfit_workers.inference.likelihood.sampled_hypotheses import likelihood_of_labels
from lotfit_workers.inference.likelihood.scenes import SceneLikelihood
from lotfit_workers.inference.likelihood.separate import SeparatePeople
from lotfit_workers.inference.likelihood.varying import VaryingLikelihood

_SAMPLING: dict[str, Callable[[Inputs], LearnerLikelihood]] = {
    "examples": SampleLikelihood,
    "labels": SceneLikelihood,
}


def _one_learner(inputs: Inputs) -> LearnerLikelihood:
    if inputs.model.responding.needs_participants:
        return _SAMPLING[inputs.model.evidence.name](inputs)
    return CellLikelihood(inputs)


def _varying(population: Varying, inputs: Inputs) -> Likelihood:
    spread = population.spread
    try:
        return VaryingLikelihood(inputs, spread, FactoredPeople(inputs, spread))
    except NotFactorable:
        return VaryingLikelihood(inputs, spread, SeparatePeople(inputs, spread, _one_learner))


def _classes(population: Classes, inputs: Inputs) -> Likelihood:
    """Where people vary within their classes, each class is focused on its own."""
    if population.own_values:
        return ClassesLikelihood(
            population, [_of(population.within, inputs) for _ in range(population.count)]
        )
    return ClassesLikelihood(population, [_of(population.within, inputs)] * population.count)


_POPULATIONS: dict[str, Callable] = {
    "pooled": lambda _, inputs: _one_learner(inputs),
    "classes": _classes,
    "varying": _varying,
}
_EVIDENCE: dict[str, Callable] = {
    "examples": lambda model, terms, build: build(FastExamples),
    "labels": likelihood_of_labels,
}


def _of(population: Population, inputs: Inputs) -> Likelihood:
    return _POPULATIONS[population.name](population, inputs)


def make_likelihood(model: Model, terms: Terms, data: Observations) -> Likelihood:
    def build(make_evidence: MakeEvidence) -> Likelihood:
        return _of(model.population, Inputs(model, terms, data, make_evidence))

    return _EVIDENCE[model.evidence.name](model, terms, build)
