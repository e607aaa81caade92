import numpy as np
import pytest

from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.search.tree_chain import TreeChain, make_prior
from lotfit_workers.kernels.numbers.program import Interpreter


@pytest.fixture
def new_chain():
    def make(grammar, examples, keep, alpha=0.9, seed=0, theta=None, interpreter=None, size_exponent=1.0):
        prior = make_prior(grammar, grammar.initial_theta if theta is None else theta)
        stream, values = np.random.SeedSequence(seed), {"alpha": alpha, "size_exponent": size_exponent}
        return TreeChain(
            interpreter or Interpreter(grammar), prior, ExampleSet.of_code(examples), values, stream, keep
        )

    return make
