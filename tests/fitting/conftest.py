import numpy as np
import pytest

from lotfit.model.grammar import load_grammar
from lotfit.model.space import Space
from lotfit_workers.search.chain import TreeChain, make_prior
from lotfit_workers.search.program import Interpreter


@pytest.fixture(scope="session")
def spaces():
    """The paper's finite grammars, and a small space of the compositional one."""
    grammar = load_grammar("compositional")
    prior = make_prior(grammar, grammar.initial_theta)
    chain = TreeChain(Interpreter(grammar), prior, [16], 0.5, np.random.SeedSequence(0), 1500)
    chain.advance(50_000)
    finite = {name: Space.enumerate(load_grammar(name)) for name in ("mixture", "independent")}
    return {**finite, "compositional": chain.found.to_space(grammar)}
