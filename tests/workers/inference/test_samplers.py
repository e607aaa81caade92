"""Both samplers against exact answers. A tolerance is four Monte Carlo standard errors."""

import numpy as np
import pytest
from scipy.special import digamma

from lotfit.store.packing import pack, unpack
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.estimates import convergence
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import Whitened
from lotfit_workers.inference.samplers import hamiltonian
from lotfit_workers.inference.samplers.chain import Chain
from lotfit_workers.inference.samplers.moves import Point
from tests import plain
from tests.support.models import all_hypotheses, fast_model

DRAWS = {"nuts": 2000, "mh": 8000}

both_samplers = pytest.mark.parametrize("sampler", DRAWS)


class Posterior:
    def __init__(self, space, example_sets, yes, total, **noise):
        likelihood, self.layout = fast_model(space, example_sets, yes, total, **noise)
        self.mode = find_mode(likelihood, self.layout, np.random.default_rng(0))
        self.density = Whitened(likelihood, self.layout, self.mode.geometry)

    def chain(self, sampler, seed=0):
        return Chain(self.density, len(self.mode.geometry.mode), np.random.SeedSequence(seed), sampler, 200)

    def sample(self, sampler):
        """Return values, and the sum of the weights of each rule's nonterminal."""
        chain = self.chain(sampler)
        chain.advance(200 + DRAWS[sampler])
        return self.layout.complete(self.density.components(chain.positions), np.random.default_rng(1))


def assert_mean(draws, expected):
    error = draws.std() / np.sqrt(convergence(draws[None])["ess_bulk"])
    assert abs(draws.mean() - expected) < 4 * error < draws.std() / 3


def assert_moments(draws, mean, sd):
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, sd**2)


def one_cell(target, yes, no):
    counts = np.zeros((2, 1, 100))
    counts[:, 0, target - 1] = yes, yes + no
    return [(16,)], *counts


def simulated_cells(total=3):
    rng = np.random.default_rng(2)
    sets = [tuple(rng.integers(1, 101, 2).tolist()) for _ in range(10)]
    p_yes = plain.p_yes(plain.MEMBERS, plain.independent_prior(0.7), sets)
    return sets, rng.binomial(total, p_yes), np.full(p_yes.shape, total)


@both_samplers
@pytest.mark.parametrize("cell", plain.TOY)
def test_the_toy_example(spaces, sampler, cell):
    exact = plain.moments(*plain.mixture_quadrature(*one_cell(*cell)))
    assert exact == pytest.approx(plain.TOY[cell], abs=5e-4)
    assert_moments(Posterior(spaces["mixture"], *one_cell(*cell)).sample(sampler)[0][:, 0], *exact)


@both_samplers
def test_the_mixture_matches_quadrature(spaces, sampler):
    grid, exact = plain.mixture_quadrature(*simulated_cells())
    posterior = Posterior(spaces["mixture"], *simulated_cells())
    assert posterior.mode.map_values[0] == pytest.approx(grid[exact.argmax()], abs=1 / len(grid))
    assert_moments(posterior.sample(sampler)[0][:, 0], *plain.moments(grid, exact))


@both_samplers
def test_fitted_noise_matches_quadrature(sampler):
    text = "domain 6\nfixed Start:\n  1..3\n  {2, 4, 6}\n  1..6\n"
    members = np.array([[1, 1, 1, 0, 0, 0], [0, 1, 0, 1, 0, 1], [1] * 6])
    sets, yes = [(1, 2, 6), (2, 4)], np.array([[7, 8, 6, 3, 2, 5], [2, 8, 1, 7, 0, 6]])
    total, grid = np.full(yes.shape, 9), (np.arange(60) + 0.5) / 60
    q = np.array([[plain.generalisation(members, 1, each, alpha) for each in sets] for alpha in grid])
    alpha, lapse, guess = (axis[..., None, None] for axis in np.ix_(grid, grid, grid))
    p = (1 - lapse) * q[:, None, None] + lapse * guess
    priors = alpha * (1 - alpha) * lapse * (1 - lapse) * guess * (1 - guess)
    joint = (p**yes * (1 - p) ** (total - yes)).prod(axis=(3, 4)) * priors[..., 0, 0]
    space = all_hypotheses(grammar_from_text("fixed", text))
    values, _ = Posterior(space, sets, yes, total, alpha="fit", lapse="fit", guess="fit").sample(sampler)
    for axis in range(3):
        marginal = np.moveaxis(joint, axis, 0).sum(axis=(1, 2)) / joint.sum()
        assert_moments(values[:, axis], *plain.moments(grid, marginal))


@both_samplers
def test_without_data_the_draws_are_the_prior(sampler):
    text = "fitted Start prior 1.5:\n  a -> {1}\n  twin -> 1..1\n  c -> {2}\n  d -> {3}\n  e -> {4}\n"
    space = all_hypotheses(grammar_from_text("five", text))
    theta, sums = Posterior(space, *one_cell(1, 0, 0)).sample(sampler)
    weights = theta * sums
    assert weights / weights.sum(axis=1, keepdims=True) == pytest.approx(theta)
    for rule in range(5):
        assert_moments(weights[:, rule], 1.5, np.sqrt(1.5))
        assert_mean(np.log(theta[:, rule]), digamma(1.5) - digamma(7.5))


@both_samplers
def test_a_resumed_chain_gives_the_same_draws(spaces, sampler):
    posterior = Posterior(spaces["independent"], *simulated_cells())
    whole, paused = posterior.chain(sampler), posterior.chain(sampler)
    whole.advance(300)
    for iterations in (1, 150, 49, 3, 97):
        saved, paused = pack(paused.state()), posterior.chain(sampler, seed=99)
        paused.restore(unpack(saved))
        paused.advance(iterations)
    assert len(whole.positions) == 100 and np.array_equal(whole.positions, paused.positions)


class Normal:
    mean = np.array([3.0, -1.0, 0.5])

    def gradient(self, position):
        return -0.5 * ((position - self.mean) ** 2).sum(), self.mean - position


def test_a_trajectory_is_exact_for_a_normal_with_any_mean():
    start = hamiltonian.launched(Point(np.ones(3), *Normal().gradient(np.ones(3))), np.random.default_rng(0))
    end = hamiltonian.leap(Normal(), start, 1.2)
    circle = Normal.mean + (1 - Normal.mean) * np.cos(1.2) + start.momentum * np.sin(1.2)
    assert end.point.position == pytest.approx(circle) and end.level == pytest.approx(start.level)
