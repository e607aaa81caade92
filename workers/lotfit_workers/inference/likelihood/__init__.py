"""The fast likelihood: θ → prior mass → posterior mass → responses, and the slopes back again."""

from collections.abc import Callable

from lotfit.model.assembly import Model
from lotfit.model.evidence.examples import Examples
from lotfit.model.observations import Observations
from lotfit.model.population.pooled import Pooled
from lotfit.model.responding.average import Average
from lotfit.model.space.hypotheses import Terms
from lotfit_workers.inference.likelihood.average import FastAverage
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.likelihood.examples import FastExamples
from lotfit_workers.inference.likelihood.pooled import PooledLikelihood

# The fast form of each variant.
FAST: dict[type, Callable] = {Examples: FastExamples, Average: FastAverage, Pooled: PooledLikelihood}


def make_likelihood(model: Model, terms: Terms, data: Observations) -> Likelihood:
    fast_evidence, fast_responding, fast_population = (
        FAST[type(part)] for part in (model.evidence, model.responding, model.population)
    )
    evidence = fast_evidence(model, terms, data.stimuli, model.responding.reads_extensions)
    return fast_population(
        model, data, evidence, fast_responding(model, data, terms.members[evidence.extensions])
    )
