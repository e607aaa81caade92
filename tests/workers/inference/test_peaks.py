"""Posteriors with several peaks, of the rules and of a person's own values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.population.integration import integrate
from lotfit.reading.responses import read_responses
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.mode import find_mode
from tests import plain
from tests.support.models import all_hypotheses, fast_model

CUBES = 1, 8, 27, 64


@pytest.mark.parametrize(("yeses", "has_rival"), [(40, False), (11, True)])
def test_a_rule_that_fits_the_examples_but_not_the_answers_is_all_but_switched_off(yeses, has_rival):
    """While the rule has any usual weight, it settles the answers, so the likelihood is flat."""
    space = all_hypotheses(grammar_from_text("two", "fitted Start:\n  cubes -> {1, 8, 27, 64}\n  1..100\n"))
    yes = np.zeros((1, 100))
    yes[0, 49] = yeses
    mode = find_mode(*fast_model(space, [CUBES], yes, yes), np.random.default_rng(0))
    members = np.array([np.isin(np.arange(1, 101), CUBES), np.ones(100)])
    grid = expit(np.arange(-25, 5, 0.002))
    of_cubes, of_all = plain.likelihood(members, CUBES, 0.9)
    q = (1 - grid) * of_all / (grid * of_cubes + (1 - grid) * of_all)
    density = yeses * np.log(0.9 * q + 0.05) + np.log(grid * (1 - grid))
    assert mode.map_values[0] == pytest.approx(grid[density.argmax()], rel=0.01) and mode.map_values[0] < 1e-5
    assert mode.has_rival == has_rival


def test_a_real_pilot_whose_random_starts_all_end_on_a_lesser_peak(real_data, spaces):
    trials = pd.read_csv(real_data / "bigelow2016_trials.csv.gz")
    chosen = trials["id"].drop_duplicates().sample(30, random_state=0)
    data = Observations.of(read_responses(trials[trials["id"].isin(chosen)]).table)
    model = Model(spaces["independent"].grammar)
    likelihood = make_likelihood(model, spaces["independent"].terms, data)
    mode = find_mode(likelihood, Components(model), np.random.default_rng(0))
    assert mode.map_values[[label.name for label in model.labels].index("cubes")] < 1e-4


def test_a_persons_narrow_peak_is_found_beside_a_broad_one():
    """Each peak is a normal likelihood, whose integral over the standard normal is known."""
    centres, sds = np.array([[0.5, 0.3, 0.0], [-1.6, -1.0, 1.2]]), np.array([0.4, 0.2])

    def likelihood(z):
        return logsumexp(stats.norm.logpdf(z[..., None, :], centres, sds[:, None]).sum(-1) + [0, 3], axis=-1)

    exact = logsumexp(stats.norm.logpdf(centres, 0, np.hypot(1, sds[:, None])).sum(-1) + [0, 3])
    assert integrate(likelihood, 20, 3, 128).log_values == pytest.approx(np.full(20, exact), abs=0.1)
