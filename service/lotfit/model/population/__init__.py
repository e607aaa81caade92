"""Population: how do people differ?"""

from collections.abc import Sequence

from lotfit.model.parameters import Block
from lotfit.model.population.base import Population
from lotfit.model.population.classes import Classes
from lotfit.model.population.covariates import Covariate
from lotfit.model.population.pooled import Pooled
from lotfit.model.population.varying import Varying


def population_of(
    own: Sequence[Block], classes: int, vary: Sequence[str], covariates: Sequence[Covariate]
) -> Population:
    """With both, the people of each class vary about that class's centre."""
    within = Varying(own, vary, covariates) if vary else Pooled(own)
    return Classes(within, classes) if classes > 1 else within
