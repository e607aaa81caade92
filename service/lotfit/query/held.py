"""Which hypothesis each participant most probably held for each stimulus, if they sample one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.sittings import Sittings
from lotfit.model.space.hypotheses import Space, unique_rows


def most_probably_held(
    predictor: Predictor, space: Space, estimates: np.ndarray, data: Observations
) -> Iterator[tuple[int, int, int, float]]:
    """Yield the positions of a participant, a stimulus and a hypothesis, and its extension's probability.

    Answers cannot tell apart the trees of one extension, so it is named by the tree of highest prior.
    """
    # Where people vary, the hypotheses are those that the central learner would have held.
    if predictor.model.population.own_values:
        estimates = predictor.model.population.centre(estimates)
        predictor = replace(predictor, model=predictor.model.pooled)
    likeliest_first = np.argsort(
        -space.log_prior(predictor.model.central_learner(estimates).theta), kind="stable"
    )
    tree_of = likeliest_first[np.unique(unique_rows(space.words)[1][likeliest_first], return_index=True)[1]]
    sittings = Sittings.of(data.stimulus, data.participant)
    for own, posterior in predictor.people(estimates).held(data, sittings):
        person = sittings.person[own]
        stimulus = sittings.stimulus[own]
        columns = person, stimulus, tree_of[posterior.argmax(axis=1)], posterior.max(axis=1).clip(max=1)
        yield from zip(*(column.tolist() for column in columns), strict=True)
