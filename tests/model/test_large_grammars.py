"""A grammar of lists that can be summed exactly is sampled as a larger one would be."""

import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError, progress
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.space import whole
from lotfit.model.space.summing import Budget
from lotfit.model.sum_errors import check_sum, checked_errors, q_in
from lotfit.reading.grammars import load_grammar
from lotfit.reading.labelled import read_labelled

# The last has a prior probability of about 1e-6.
FUNCTIONS = [sorted, lambda items: items[2], lambda items: [item + 4 for item in items[1:]]]


@pytest.fixture(scope="module")
def grammar():
    rng = np.random.default_rng(0)
    rows = [
        {"sequence": at, "trial": trial, "items": items, "label": function(items)}
        for at, function in enumerate(FUNCTIONS)
        for trial, items in enumerate(rng.integers(1, 10, (5, 4)).tolist())
    ]
    loaded = load_grammar("lists")
    return applied_to(
        loaded, read_labelled(pd.DataFrame(rows), loaded.universe, True, inputs="items").universe
    )


def q_of(terms, grammar):
    learner = Model(grammar).central_learner(grammar.initial_theta)
    return q_in(terms, grammar, grammar.universe.sequences.stimuli, learner)


@pytest.fixture(scope="module")
def exact(grammar):
    space = whole.Whole(grammar).build()
    assert space.is_exact
    return space


@pytest.fixture
def little_room(monkeypatch):
    def allow(ways, for_a_sequence=40_000):
        monkeypatch.setattr(whole, "MAX_WAYS", ways)
        monkeypatch.setattr(whole, "BUDGET", Budget(chart=for_a_sequence, extensions=2000, ways=ways))

    return allow


def test_a_guided_sum_agrees_with_the_exact_one_within_its_measured_error(grammar, exact, little_room):
    little_room(20_000)
    method = whole.Whole(grammar)
    space = method.build()
    assert not space.is_exact and len(space.masses.sums) < len(exact.masses.sums) / 2
    q = q_of(space.terms, grammar)
    others = np.array([q_of(method.sampled(space.guidance, number).terms, grammar) for number in range(1, 5)])
    measured = checked_errors(grammar, grammar.universe.sequences.stimuli, q, others).q_difference
    true = np.sqrt(((q - q_of(exact.terms, grammar)) ** 2).sum(axis=(1, 2)) / 2)
    assert true.max() < 0.02
    assert 0.3 < np.linalg.norm(true) / np.linalg.norm(measured) < 3


def test_without_guidance_the_rare_explanation_is_missed(grammar, exact, little_room):
    little_room(4000)
    method = whole.Whole(grammar)
    guidance = method.build().guidance
    blind = guidance._replace(certain=guidance.certain.head(0))
    last = grammar.universe.sequences.shown.label[-1]
    assert q_of(exact.terms, grammar)[-1, 0, last] > 0.99
    found = {
        name: [q_of(method.sampled(own, number).terms, grammar)[-1, 0, last] > 0.99 for number in range(4)]
        for name, own in {"guided": guidance, "blind": blind}.items()
    }
    assert all(found["guided"]) and not all(found["blind"])


def test_a_sum_that_is_too_rough_is_refused(grammar, little_room):
    little_room(1000)
    space = whole.Whole(grammar).build()
    with pytest.raises(GrammarError, match="too large for these data.*Lower max_nodes"):
        check_sum(
            space, grammar.universe.sequences.stimuli, Model(grammar).central_learner(grammar.initial_theta)
        )


def test_a_search_that_may_have_missed_an_explanation_is_refused(grammar, little_room):
    little_room(4000, for_a_sequence=8000)
    with pytest.raises(GrammarError, match="too large for the sequence '2'"):
        whole.Whole(grammar).build()


def test_building_tells_its_progress_and_stops_when_the_listener_does(grammar, little_room):
    little_room(4000)
    shares = []
    with progress.told_to(shares.append):
        whole.Whole(grammar).build()
    assert len(set(shares)) > 20 and 0 <= min(shares) < 0.1 and 0.8 < max(shares) <= 1

    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with progress.told_to(interrupt), pytest.raises(KeyboardInterrupt):
        whole.Whole(grammar).build()
