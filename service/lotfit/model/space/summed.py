"""A space that is summed by meaning has one hypothesis for each extension, which stands for all its trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import Named
from lotfit.model.space.hypotheses import Space, Terms, unique_rows
from lotfit.model.space.sums import Sums


def refuse_prior_exponent(named: Named) -> None:
    """For a space whose masses are sampled."""
    if named["prior_exponent"] != 1:
        raise InputError(
            "This grammar has too many meanings to sum exactly, so some are sampled, and a sampled mass is "
            "biased when it is raised to a power. Leave out --prior-exponent, or lower max_nodes until the "
            "sum is exact."
        )


class Masses(NamedTuple):
    """Extension e has `boost[e]` times the value `entry[e]` of `sums`, whose inputs are θ, as its prior mass.

    A boost is above 1 for an extension that was sampled, and so stands for others that were not.
    """

    sums: Sums
    entry: np.ndarray
    boost: np.ndarray

    def terms(self, grammar: Grammar, extensions: np.ndarray) -> Terms:
        words, extension = unique_rows(extensions)
        signature = np.arange(len(words))
        counts = np.zeros((len(words), len(grammar.fitted_rules)), np.uint8)
        return Terms(
            words, grammar.universe.size, counts, signature, extension, self.boost, self.entry, self.sums
        )


class Guidance(NamedTuple):
    """What all the sampled sums of one grammar share: the `certain` trees, and the most ways of a chart."""

    certain: Space
    most_ways: int


@dataclass(frozen=True, eq=False)
class SummedSpace(Space):
    """A hypothesis is shown as its most probable tree. The space is exact if nothing was sampled."""

    masses: Masses
    is_exact: bool
    has_every_size: bool = False
    guidance: Guidance | None = None

    is_summed = True

    @property
    def is_complete(self) -> bool:
        return self.is_exact

    def check(self, named: Named) -> None:
        if not self.is_exact:
            refuse_prior_exponent(named)

    def log_prior(self, theta: np.ndarray) -> np.ndarray:
        sums, entry, boost = self.masses
        return np.log(np.maximum(boost * sums.values(theta)[entry], np.finfo(float).tiny))

    @cached_property
    def terms(self) -> Terms:
        return self.masses.terms(self.grammar, self.words)

    def arrays(self) -> dict[str, np.ndarray]:
        sums, entry, boost = self.masses
        own = {"entry": entry, "boost": boost, "is_exact": np.array(self.is_exact)}
        if self.guidance:
            own |= {"certain": self.guidance.certain.padded(), "most_ways": np.array(self.guidance.most_ways)}
        return {**super().arrays(), **sums.arrays(), **own, "has_every_size": np.array(self.has_every_size)}

    @classmethod
    def of_arrays(cls, grammar: Grammar, arrays: Mapping[str, np.ndarray]) -> Self:
        masses = Masses(Sums.of_arrays(arrays), arrays["entry"], arrays["boost"])
        trees = arrays["nodes"], arrays["offsets"], arrays["words"]
        guidance = None
        if "certain" in arrays:
            guidance = Guidance(Space.of_trees(grammar, arrays["certain"]), int(arrays["most_ways"]))
        return cls(
            grammar, *trees, masses, bool(arrays["is_exact"]), bool(arrays.get("has_every_size")), guidance
        )
