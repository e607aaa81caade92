"""Spaces, data and likelihoods for tests that need no store."""

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.space import space_method
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood


def all_hypotheses(grammar):
    return space_method(grammar).build()


def example_sets(codes):
    """The plain models write an example set as a tuple, in which a negative example n is -n."""
    return tuple(map(ExampleSet.of_code, codes))


def fast_model(space, codes, yes, total, **chosen):
    """Return the likelihood of these grids of counts, and the components of what is fitted."""
    model = Model(space.grammar, chosen)
    data = Observations.of_counts(model.universe, example_sets(codes), yes, total)
    return make_likelihood(model, space.terms, data), Components(model)


def differences(function, point, step=1e-5):
    """The gradient by central differences."""
    moves = np.eye(len(point)) * step
    return np.array([function(point + move) - function(point - move) for move in moves]) / (2 * step)
