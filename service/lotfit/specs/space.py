"""The computation that makes a hypothesis space. Users ask for it as a search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from lotfit.model.assembly import Model
from lotfit.model.parameters import DEFAULTS, Values, as_stored
from lotfit.model.space.whole import needs_limit
from lotfit.model.stimuli import Stimulus, distinct_in_order
from lotfit.specs.base import Digest, Key, Planner, Spec, StoredSet
from lotfit.specs.observations import pack_universe
from lotfit.specs.settings import FitSettings, Settings

_STEPS_A_SECOND = 4e6


class SearchSettings(Settings):
    """What the user sees as a search's settings. A space that takes no search has none."""

    search_steps: int | None = None
    search_keep: int | None = None
    search_seed: int | None = None

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class SpaceSpec(Spec):
    """A complete space depends on its grammar alone."""

    kind = "space"

    grammar: Digest


class WholeSpec(SpaceSpec):
    """A space that is summed without a search depends on the inputs and labels of its `data` too."""

    data: Digest
    # Whether max_nodes must hold even if the meanings are few.
    needs_limit: bool = False


class SearchSpec(SpaceSpec):
    """One chain for each stimulus, under `theta` or else the initial weights.

    Its further fields are the values of the evidence's parameters, by name.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float] = Field(init=False)

    stimuli: list[StoredSet] = Field(alias="example_sets")
    theta: list[float] | None
    steps: int
    keep: int
    seed: int

    @property
    def evidence(self) -> Values:
        return DEFAULTS | self.__pydantic_extra__


class SummedSpec(SpaceSpec):
    """The whole grammar, summed by meaning for the stimuli of a `search`, and guided by its weights."""

    search: Key

    def needs(self) -> list[Key]:
        return [self.search]


def plan_summing(planner: Planner, search: Key, model: Model) -> Key:
    spec = SummedSpec(grammar=planner.content(model.grammar.stored()), search=search)
    return planner.computation(spec, cost=10)


def plan_space(
    planner: Planner,
    model: Model,
    stimuli: Sequence[Stimulus],
    settings: FitSettings,
    estimates: np.ndarray | None = None,
) -> Key:
    """A search runs under the model's initial values, unless `estimates` are given."""
    grammar = planner.content(model.grammar.stored())
    if not model.universe.has_search:
        data = planner.content(pack_universe(model.universe))
        whole = WholeSpec(grammar=grammar, data=data, needs_limit=needs_limit(model.grammar, model.vary))
        return planner.computation(whole, cost=3)
    if not model.space.needs_search:
        return planner.computation(SpaceSpec(grammar=grammar), cost=0.5)
    learner = model.central_learner(model.initial_estimates if estimates is None else estimates)
    search: dict[str, Any] = {**settings.search._asdict(), **as_stored(model.evidence_values(learner))}
    spec = SearchSpec(
        grammar=grammar,
        example_sets=list(distinct_in_order(stimuli)),
        theta=None if estimates is None else learner.theta.tolist(),
        **search,
    )
    return planner.computation(spec, cost=1 + len(stimuli) * spec.steps / _STEPS_A_SECOND)
