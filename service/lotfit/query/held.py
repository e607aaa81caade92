"""Which hypothesis each participant most probably held for each stimulus, if they sample one."""

from collections.abc import Iterator

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.population.mixture import Mixture
from lotfit.model.predictor import Predictor
from lotfit.model.responding.sample import Sample
from lotfit.model.sittings import Sittings
from lotfit.model.space.hypotheses import Space, unique_rows


def most_probably_held(
    predictor: Predictor, space: Space, estimates: np.ndarray, data: Observations
) -> Iterator[tuple[int, int, int, float]]:
    """Yield the positions of a participant, a stimulus and a hypothesis, and its extension's probability.

    Answers cannot tell apart the trees of one extension, so it is named by the tree of highest prior.
    """
    people, responding = predictor.people(estimates), predictor.responding
    assert isinstance(people, Mixture) and isinstance(responding, Sample), "only these sample a hypothesis"
    likeliest_first = np.argsort(
        -space.log_prior(predictor.model.central_learner(estimates).theta), kind="stable"
    )
    tree_of = likeliest_first[np.unique(unique_rows(space.words)[1][likeliest_first], return_index=True)[1]]
    sittings, memberships = Sittings.of(data.stimulus, data.participant), people.memberships(data)
    for by_class in zip(*(responding.held(each, data, sittings) for each in people.beliefs), strict=True):
        person, stimulus = sittings.person[by_class[0][0]], sittings.stimulus[by_class[0][0]]
        posterior = np.einsum("ks,kse->se", memberships[:, person], np.array([each[2] for each in by_class]))
        columns = person, stimulus, tree_of[posterior.argmax(axis=1)], posterior.max(axis=1).clip(max=1)
        yield from zip(*(column.tolist() for column in columns), strict=True)
