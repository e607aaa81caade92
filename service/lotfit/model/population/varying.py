"""Each participant has their own value of some parameters or rule probabilities, with partial pooling."""

from collections.abc import Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.observations import Observations
from lotfit.model.parameters import Beta, Block, Dirichlet
from lotfit.model.population.base import Experiment, Population
from lotfit.model.population.covariates import Covariate
from lotfit.model.population.factored import FactoredIndividuals
from lotfit.model.population.factoring import NotFactorable
from lotfit.model.population.individuals import Individuals
from lotfit.model.population.spread import Spread
from lotfit.text import joined, listed


class Varying(Population):
    name = "varying"
    option = "--vary"
    effort = 5
    # Each climb is slow, and with people free to differ there is less for rival peaks to explain.
    scattered_starts = 0

    def __init__(self, own: Sequence[Block], names: Sequence[str], covariates: Sequence[Covariate]) -> None:
        _check_names(own, names)
        # Each rule has its own z, so even rules that mean the same are not interchangeable.
        super().__init__([block._replace(meanings=None) if block.name in names else block for block in own])
        self.names = names
        self.covariates = covariates
        self.spread = Spread(self.own, names, covariates)
        self.own_values = self.spread.dimensions
        self.varying_labels = self.spread.labels

    @property
    def declared(self) -> Sequence[Block]:
        return [*self.own, *self.spread.declared]

    def people(self, experiment: Experiment, estimates: np.ndarray) -> Individuals:
        try:
            return FactoredIndividuals.of(self.spread, experiment, estimates)
        except NotFactorable:
            return Individuals(self.spread, experiment, estimates)

    def check_data(self, data: Observations) -> None:
        if len(data.participants) < 2:
            raise InputError("--vary needs at least 2 participants, but the data have 1.")

    def departures(self) -> list[str]:
        moved = (
            f", with {joined(covariate.attribute for covariate in self.covariates)}"
            if self.covariates
            else ""
        )
        return [f"{joined(self.names)} {'vary' if self.names[1:] else 'varies'} between people{moved}"]

    def notes(self) -> list[str]:
        blocks = sorted(
            self.spread.blocks, key=lambda block: (isinstance(block.prior, Dirichlet), block.name)
        )
        effects = ", and any other is the effect of a covariate" if self.covariates else ""
        notes = [
            "The estimates for everyone are the population's centre. The term sd is the spread of people "
            f"about it{effects}. The units are {joined(map(_scale_of, blocks))}."
        ]
        if self.covariates and isinstance(blocks[-1].prior, Dirichlet):
            notes.append(
                "The effect on the log odds of one rule against another is the difference of theirs."
            )
        return notes + [covariate.note for covariate in self.covariates]


def _scale_of(block: Block) -> str:
    if isinstance(block.prior, Dirichlet):
        return f"log weights for the {'rules' if block.labels[0].nonterminal else 'choices'} of {block.name}"
    return f"{'log odds' if isinstance(block.prior, Beta) else 'log'} for {block.name}"


def _check_names(own: Sequence[Block], names: Sequence[str]) -> None:
    blocks = {block.name: block for block in own}
    for name in names:
        if name not in blocks:
            nonterminals = [block.name for block in own if block.labels[0].nonterminal]
            raise InputError(
                f"{name!r} cannot vary. Give a fitted nonterminal or a parameter of the model: "
                f"{listed([*nonterminals, 'alpha', 'lapse', 'guess'])}."
            )
        if isinstance(blocks[name].prior, Dirichlet) and len(blocks[name].labels) < 2:
            raise InputError(f"A nonterminal that varies must have 2 rules or more, but {name} has 1.")
