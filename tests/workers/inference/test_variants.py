"""A way of responding that lotfit does not have is fitted by the same kernels, mode and samplers.

It uses what no built-in variant does: the posterior on each extension, and a parameter that is only positive.
"""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from lotfit.model.assembly import Model
from lotfit.model.grammar import grammar_from_text
from lotfit.model.observations import Observations
from lotfit.model.parameters import LogNormal, Parameter
from lotfit.model.responding.average import Average
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.estimates import summarise_draws
from lotfit_workers.inference.likelihood import FAST, make_likelihood
from lotfit_workers.inference.likelihood.base import FastResponding
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import Whitened
from lotfit_workers.inference.samplers.chain import Chain
from lotfit_workers.kernels.lanes import from_lanes, in_lanes
from tests import plain
from tests.support.models import all_hypotheses, differences

GRAMMAR = grammar_from_text(
    "small", "domain 6\nfitted Start:\n  even -> {2, 4, 6}\n  other -> Other\nfixed Other:\n  1..3\n  1..6\n"
)
MEMBERS = np.array([[0, 1, 0, 1, 0, 1], [1, 1, 1, 0, 0, 0], [1] * 6])
SETS, PEOPLE = ((2,), (1, 2, 6), (2, 4)), 12
CARE = Parameter(
    "care", "Log odds of following the hypothesis", 1.0, LogNormal(1.0), "above 0", lambda x: x > 0
)


class OneHypothesis(Average):
    """A participant answers all the targets of a set from one hypothesis, drawn from the posterior."""

    parameters = (CARE,)
    needs_participants = reads_extensions = True

    def p_yes(self, q, values):
        return (q * np.exp(values["care"]) + 1 - q) / (np.exp(values["care"]) + 1)


class FastOneHypothesis(FastResponding):
    def __init__(self, model, data, members):
        self.agreements = np.zeros((len(data.participants), len(data.stimuli), len(members)))
        np.add.at(
            self.agreements, (data.participant, data.stimulus), (members[:, data.target - 1] == data.yes).T
        )
        self.responses = np.bincount(data.participant)

    def by_participant(self, mass, values):
        mass, care = from_lanes(mass, len(SETS)), values["care"]
        by_set = logsumexp(care * self.agreements, b=mass / mass.sum(axis=1, keepdims=True), axis=2)
        return by_set.sum(axis=1) - self.responses * np.logaddexp(0, care)

    def score(self, mass, values):
        value, own, care = (
            self.by_participant(mass, values).sum(),
            from_lanes(mass, len(SETS)),
            values["care"],
        )
        held = softmax(care * self.agreements + np.log(own), axis=2)
        mass[:] = in_lanes(held.sum(axis=0) / own - PEOPLE / own.sum(axis=1, keepdims=True))
        return value, {"care": (held * self.agreements).sum() - self.responses.sum() / (1 + np.exp(-care))}

    def check(self, p_yes):
        assert np.isfinite(p_yes).all()


@pytest.fixture(scope="module")
def answers():
    """Simulated, with shape (people, sets, targets)."""
    rng = np.random.default_rng(0)
    return MEMBERS[rng.integers(3, size=(PEOPLE, len(SETS)))] ^ (rng.random((PEOPLE, len(SETS), 6)) < 0.15)


@pytest.fixture
def fitted(answers, monkeypatch):
    monkeypatch.setitem(FAST, OneHypothesis, FastOneHypothesis)
    person, shown, column = np.indices(answers.shape).reshape(3, -1)
    columns = shown, column + 1, person, answers.ravel(), np.ones_like(shown)
    data = Observations(GRAMMAR.universe, SETS, tuple(map(str, range(PEOPLE))), *columns)

    def make(**chosen):
        model = Model(GRAMMAR, chosen, OneHypothesis())
        return make_likelihood(model, all_hypotheses(GRAMMAR).terms, data), Components(model)

    return make


def plain_log_likelihood(answers, even, other, alpha, care):
    joint = np.array([plain.likelihood(MEMBERS, each, alpha) for each in SETS]) * [even, other / 2, other / 2]
    follows = 1 / (1 + np.exp(-care))
    given_each = np.where(answers[:, :, None] == MEMBERS, follows, 1 - follows).prod(axis=3)
    return np.log((given_each * joint).sum(axis=2) / joint.sum(axis=1)).sum()


def test_its_likelihood_and_slopes_match_the_plain_model(fitted, answers):
    (likelihood, layout), estimates = fitted(alpha="fit", care="fit"), np.array([0.3, 0.7, 0.8, 1.7])
    assert layout.model.labels[2:] == [(None, "alpha"), (None, "care")]
    value, slopes = likelihood.gradient(estimates)
    assert value == pytest.approx(plain_log_likelihood(answers, *estimates), rel=1e-12)
    expected = differences(lambda logs: plain_log_likelihood(answers, *np.exp(logs)), np.log(estimates))
    assert slopes == pytest.approx(expected, rel=1e-6)


def test_its_map_and_posterior_match_quadrature(fitted, answers):
    evens, logs = (np.arange(80) + 0.5) / 80, np.linspace(-0.3, 1.3, 81)
    log_joint = [[plain_log_likelihood(answers, a, 1 - a, 0.9, np.exp(b)) for b in logs] for a in evens]
    joint = softmax(log_joint + np.log(evens * (1 - evens))[:, None] - logs**2 / 2)
    likelihood, layout = fitted(care="fit")
    mode = find_mode(likelihood, layout, np.random.default_rng(0))
    row, column = np.unravel_index(joint.argmax(), joint.shape)
    assert [mode.map_values[0], np.log(mode.map_values[2])] == pytest.approx(
        [evens[row], logs[column]], abs=0.02
    )

    density = Whitened(likelihood, layout, mode.geometry)
    chain = Chain(density, density.dimensions, np.random.SeedSequence(0), "nuts", 100)
    chain.advance(700)
    draws = layout.complete(density.components(chain.positions), np.random.default_rng(1))[0]
    clustering = cluster(likelihood, layout, mode.geometry, PEOPLE)
    even, _, care = summarise_draws(layout, draws[None], mode.map_values, clustering)
    for estimate, grid, marginal in [
        (even, evens, joint.sum(axis=1)),
        (care, np.exp(logs), joint.sum(axis=0)),
    ]:
        mean, sd = plain.moments(grid, marginal)
        assert estimate.mean == pytest.approx(mean, abs=4 * sd / np.sqrt(estimate.ess_bulk))
        # These people are independent and alike, so clustering should change little.
        assert 0.5 < estimate.clustered_se / sd < 2
    assert 1 < care.clustered_q05 < care.mean < care.clustered_q95


def test_a_positive_parameter_is_drawn_from_its_prior(fitted):
    layout, rng = fitted(care="fit")[1], np.random.default_rng(0)
    logs = np.log([layout.draw_from_prior(rng)[2] for _ in range(1600)])
    assert (logs.mean(), logs.std()) == pytest.approx((0, 1), abs=4 / 40)
