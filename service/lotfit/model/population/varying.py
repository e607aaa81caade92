"""Each participant has their own value of some parameters or rule probabilities, with partial pooling."""

from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import Observations
from lotfit.model.parameters import Block, Dirichlet
from lotfit.model.population.base import Experiment, Population
from lotfit.model.population.covariates import Covariate
from lotfit.model.population.individuals import Individuals, factor
from lotfit.model.population.spread import Spread
from lotfit.model.responding.base import Independent, Responding
from lotfit.text import listed

PERSONAL_PARAMETERS = ("alpha", "lapse", "guess", "slope")
MAX_RULES = 10
# When alpha varies, the work doubles with each example.
MAX_EXAMPLES = 10


class Varying(Population):
    # Each climb is slow, and with people free to differ there is less for rival peaks to explain.
    scattered_starts = 0

    def __init__(self, own: Sequence[Block], names: Sequence[str], covariates: Sequence[Covariate]) -> None:
        _check_names(own, names)
        # Each rule has its own z, so even rules that mean the same are not interchangeable.
        super().__init__([block._replace(meanings=None) if block.name in names else block for block in own])
        self.names, self.spread = names, Spread(self.own, names, covariates)
        self.own_values = self.spread.dimensions

    @property
    def declared(self) -> Sequence[Block]:
        return [*self.own, *self.spread.declared]

    def people(self, experiment: Experiment, estimates: np.ndarray) -> Individuals:
        centre, responding = experiment.beliefs(self.centre(estimates)), experiment.responding
        assert isinstance(responding, Independent), "any other is refused"
        return Individuals(
            self.spread, responding, estimates, centre.learner, centre.leaning, *factor(self.spread, centre)
        )

    def check(self, responding: Responding) -> None:
        if not isinstance(responding, Independent):
            raise InputError(
                f"--vary does not work with --decision {responding.name}. To let people differ under it, "
                "use --classes."
            )

    def check_data(self, data: Observations) -> None:
        if len(data.participants) < 2:
            raise InputError("--vary needs at least 2 participants, but the data have 1.")
        if "alpha" not in self.names:
            return
        if (longest := max(map(len, data.stimuli))) > MAX_EXAMPLES:
            raise InputError(
                f"alpha can vary only if no set has more than {MAX_EXAMPLES} examples, negative ones "
                f"included, but one has {longest}."
            )
        # This refuses evidence that has no parts.
        data.universe.evidence.genuine_parts(data.stimuli[0])


def _check_names(own: Sequence[Block], names: Sequence[str]) -> None:
    sizes = {block.name: len(block.labels) for block in own if isinstance(block.prior, Dirichlet)}
    for name in names:
        if name in sizes and not 2 <= sizes[name] <= MAX_RULES:
            raise InputError(
                f"A nonterminal that varies must have 2 to {MAX_RULES} rules, but {name} has {sizes[name]}. "
                "With --classes, people can differ in any number of rules."
            )
        if name not in sizes and (name not in PERSONAL_PARAMETERS or all(name != each.name for each in own)):
            raise InputError(
                f"{name!r} cannot vary. Give a fitted nonterminal or a noise parameter: "
                f"{listed([*sizes, *PERSONAL_PARAMETERS])}."
            )
