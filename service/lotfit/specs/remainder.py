"""The computation that measures what some spaces lack of the posterior for one stimulus."""

from collections.abc import Sequence

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.parameters import as_stored
from lotfit.model.trials import Stimulus
from lotfit.specs.base import Digest, Key, Planner, Spec


class RemainderSpec(Spec):
    """`spaces` are the computations that made them. The last is the search for this stimulus."""

    kind = "remainder"

    grammar: Digest
    stimulus: Stimulus
    theta: list[float]
    evidence: dict[str, float]
    spaces: list[Key]
    seed: int

    def needs(self) -> list[Key]:
        return self.spaces


def plan_remainder(
    planner: Planner, model: Model, learner: Learner, stimulus: Stimulus, spaces: Sequence[Key], seed: int
) -> Key:
    spec = RemainderSpec(
        grammar=planner.content(model.grammar.text.encode()),
        stimulus=model.evidence.canonical(stimulus),
        theta=learner.theta.tolist(),
        evidence=as_stored(model.evidence_values(learner)),
        spaces=list(spaces),
        seed=seed,
    )
    return planner.computation(spec, cost=3)
