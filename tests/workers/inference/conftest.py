import numpy as np
import pytest

from lotfit.model.stimuli import ExampleSet
from lotfit.reading.grammars import load_grammar
from lotfit_workers.inference.search.tree_chain import TreeChain, make_prior
from lotfit_workers.kernels.numbers.program import Interpreter
from tests.support.models import all_hypotheses


@pytest.fixture(scope="session")
def spaces():
    """The paper's finite grammars, and a small space of the compositional one."""
    grammar = load_grammar("compositional")
    prior = make_prior(grammar, grammar.initial_theta)
    values = {"alpha": 0.5, "size_exponent": 1.0}
    chain = TreeChain(Interpreter(grammar), prior, ExampleSet((16,)), values, np.random.SeedSequence(0), 1500)
    chain.advance(50_000)
    finite = {name: all_hypotheses(load_grammar(name)) for name in ("mixture", "independent")}
    return {**finite, "compositional": chain.found.to_space(grammar)}
