"""Posteriors of tiny models of people against quadrature. A tolerance is four Monte Carlo standard errors."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import halfnorm, norm

from lotfit.store.packing import pack, unpack
from lotfit_workers.inference.clustering import cluster
from lotfit_workers.inference.density import density_to_sample
from lotfit_workers.inference.estimates import convergence
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import LogRatios, Whitened
from lotfit_workers.inference.samplers.chain import Chain
from tests import plain_variants as plain
from tests.support.models import differences
from tests.support.studies import Study, each_study, study_of


class Fitted:
    def __init__(self, study):
        self.study, self.likelihood = study, study.likelihood()
        self.mode = find_mode(self.likelihood, study.layout, np.random.default_rng(0))
        self.geometry = self.mode.geometry
        self.density = density_to_sample(self.likelihood, study.layout, self.geometry)
        self.peak = LogRatios(self.likelihood, study.layout, self.geometry.free).estimates(self.geometry.mode)

    def draws(self, count):
        chain = Chain(self.density, self.density.dimensions, np.random.SeedSequence(0), "nuts", 150)
        chain.advance(150 + count)
        top = Whitened(self.likelihood, self.study.layout, self.geometry)
        return self.study.layout.estimates(top.components(chain.positions[:, : top.dimensions]))


def assert_distributed(draws, values, posterior):
    """Compare the mean and the variance with those of the values on a grid."""
    mean = (posterior * values).sum()
    for own, exact in [(draws, mean), ((draws - mean) ** 2, (posterior * (values - mean) ** 2).sum())]:
        error = own.std() / np.sqrt(convergence(own[None])["ess_bulk"])
        assert abs(own.mean() - exact) < 4 * error < own.std() / 3


def log_likelihoods_by_math(study, math):
    """Return each person's log likelihood if this were their θ of math, with shape (people, values)."""
    people = plain.as_people({"math": math, "interval": 1 - math}, len(math))
    answers = [study.answers(study.data.participant == person) for person in range(len(study.coded))]
    return np.array([study.world.log_likelihood(people, own, study.decision) for own in answers])


@pytest.mark.long
def test_the_posterior_and_map_when_a_nonterminal_varies_with_a_covariate():
    settings = {"vary": ["Start"], "covariates": ["age"], "truth": [0.5, 0.5, 1.0, 0.5, -0.5]}
    study, odds = Study("mixture", people=10, asked=20, **settings), np.linspace(-25, 25, 1001)
    axes = np.linspace(0.01, 0.99, 50), np.linspace(0.05, 6.05, 61), np.linspace(-1.8, 2.6, 45)
    math, sd, effect = np.meshgrid(*axes, indexing="ij")
    # Of two centred standard normals, each has the variance 1/2 and their difference has 2.
    log_joint = np.log(math * (1 - math)) + halfnorm.logpdf(sd, scale=2) + norm.logpdf(effect, scale=0.5**0.5)
    own = np.exp(log_likelihoods_by_math(study, expit(odds)))
    for at, each in enumerate(axes[1]):
        marginals = own @ softmax(-((odds[:, None] - odds) ** 2) / (4 * each**2), axis=0)
        for marginal, coded in zip(marginals, study.coded, strict=True):
            centres = logit(math[:, at]) + 2 * effect[:, at] * coded["age"]
            log_joint[:, at] += np.interp(centres, odds, np.log(marginal))
    fit = Fitted(study)
    draws = fit.draws(1500)
    for column, values in [(0, math), (2, sd), (3, effect)]:
        assert_distributed(draws[:, column], values, softmax(log_joint))
    peak = np.argmax(log_joint + np.log(sd))
    gaps = fit.mode.map_values[[0, 2, 3]] - [each.flat[peak] for each in (math, sd, effect)]
    assert (np.abs(gaps) < [each[1] - each[0] for each in axes]).all()


@pytest.mark.parametrize("decision", ["average", "sample"])
@pytest.mark.long
def test_the_posterior_of_two_classes(decision):
    truth, grid = [0.95, 0.05, 0.05, 0.95, 0.6, 0.4], (np.arange(100) + 0.5) / 100
    study = Study("mixture", decision, people=24, asked=10, classes=2, truth=truth)
    first, second, share = np.meshgrid(grid, grid, grid[2::5], indexing="ij")
    log_joint = sum(np.log(each * (1 - each)) for each in (first, second, share))
    for own in np.exp(log_likelihoods_by_math(study, grid)):
        log_joint += np.log(share * own[:, None, None] + (1 - share) * own[:, None])
    fit, population = Fitted(study), study.model.population
    draws = population.reported(population.aligned(fit.draws(1500), fit.peak))
    # Whichever class leans more on math at the peak must do so in the draws.
    higher = int(fit.peak[2] > fit.peak[0])
    for column, values in [
        (0, share * first + (1 - share) * second),
        (2 + 2 * higher, np.maximum(first, second)),
        (4 - 2 * higher, np.minimum(first, second)),
        (6 + higher, np.where(first > second, share, 1 - share)),
    ]:
        assert_distributed(draws[:, column], values, softmax(log_joint))


@each_study(["vary three by age", "sample, everything", "classes that sample"])
def test_a_chain_resumed_in_a_fresh_worker_gives_the_same_draws(name):
    study = study_of(name)
    fit = Fitted(study)

    def chain(density, seed):
        return Chain(density, density.dimensions, np.random.SeedSequence(seed), "nuts", 12)

    whole, paused = chain(fit.density, 0), chain(fit.density, 0)
    whole.advance(24)
    for iterations in (5, 10, 9):
        likelihood = make_likelihood(study.model, study.space.terms, study.data)
        density = density_to_sample(likelihood, study.layout, fit.geometry)
        saved, paused = pack(paused.state()), chain(density, 99)
        paused.restore(unpack(saved))
        paused.advance(iterations)
    assert len(np.unique(whole.positions[:, 0])) > 6 and np.array_equal(whole.positions, paused.positions)


def _of_classes(x):
    first, second, share = expit(x)
    centre = share * first + (1 - share) * second
    return np.array([centre, 1 - centre, first, 1 - first, second, 1 - second, share, 1 - share])


def _of_varying(x):
    return np.array([expit(x[0]), expit(-x[0]), np.exp(x[1]), x[2], -x[2]])


# The settings, the reported estimates at some coordinates, the coordinates of estimates, and a tolerance.
CLUSTERED = {
    "classes": (
        {"classes": 2, "truth": [0.85, 0.15, 0.15, 0.85, 0.6, 0.4]},
        _of_classes,
        lambda estimates: logit(estimates[::2]),
        1e-4,
    ),
    "vary": (
        {"vary": ["Start"], "covariates": ["age"], "truth": [0.5, 0.5, 0.6, 0.3, -0.3]},
        _of_varying,
        lambda estimates: np.array([logit(estimates[0]), np.log(estimates[2]), estimates[3]]),
        0.05,
    ),
}


@each_study(CLUSTERED)
def test_clustered_errors_match_a_plain_sandwich(name):
    (settings, reported, coordinates, tolerance), people = CLUSTERED[name], 40
    study = Study("mixture", people=people, asked=10, **settings)
    fit, size = Fitted(study), len(study.estimates)
    peak = coordinates(fit.peak)

    def terms(x):
        return np.r_[study.plain(reported(x)[-size:]).log_prior(), study.by_participant(reported(x)[-size:])]

    bend = differences(lambda x: differences(terms, x, 1e-3).sum(axis=1), peak, 1e-3)
    scores, jacobian = differences(terms, peak)[:, 1:].T, differences(reported, peak)
    response = np.linalg.solve(-bend, jacobian)
    expected = (scores - scores.mean(axis=0)) @ response * np.sqrt(people / (people - 1))
    found = cluster(fit.likelihood, study.layout, fit.geometry, people)
    assert (
        np.linalg.norm(found.influence - expected, axis=0) < tolerance * np.linalg.norm(expected, axis=0)
    ).all()
    # These people differ only as the model says, so clustering should change little.
    assert found.standard_error == pytest.approx(np.sqrt((jacobian * response).sum(axis=0)), rel=0.25)
