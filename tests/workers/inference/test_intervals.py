"""Widened draws, against plain sandwich errors and against the spread of estimates between samples."""

import numpy as np
import pytest
from scipy import stats

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.density import focus_on_posterior
from lotfit_workers.inference.drawing import Generalising
from lotfit_workers.inference.intervals import Fitted
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.limit import rule_uses
from lotfit_workers.inference.mode import find_mode
from tests import plain_variants as plain
from tests.support.models import example_sets
from tests.support.studies import Study, space_and_world

STIMULI = tuple((first, second) for first in (2, 4, 8) for second in (1, 3, 6, 7))

TIMES = 100


def fitted(model, terms, data):
    likelihood, layout = make_likelihood(model, terms, data), Components(model)
    mode = find_mode(likelihood, layout, np.random.default_rng(0))
    geometry = mode.geometry
    focus_on_posterior(likelihood, layout, geometry)
    return Fitted(likelihood, terms, data, layout, geometry), mode.map_values


def draws_of(posterior, map_values, intervals, sum_errors=()):
    """Standard normal positions stand in for a chain's."""
    positions = np.random.default_rng(0).standard_normal((20_000, posterior.density.dimensions))
    generalising = Generalising.of(posterior, map_values, intervals, sum_errors)
    return generalising.draws(posterior.density, posterior.layout, positions, np.random.default_rng(0))[0]


def p_yes(math):
    return space_and_world("mixture")[1].q_and_p(plain_learner(math), STIMULI)[1][0]


def plain_learner(math):
    values = {("math", None, None): math, ("interval", None, None): 1 - math}
    return plain.Population(space_and_world("mixture")[1], {}, values, "average").kinds({})[0]


def people(maths, seed):
    """Each answers every target of every stimulus many times, with their own probability of math."""
    model = Model(space_and_world("mixture")[0].grammar)
    by_value = {math: p_yes(math) for math in set(maths)}
    yes = np.random.default_rng(seed).binomial(TIMES, [by_value[math] for math in maths])
    person, stimulus, target = np.indices(yes.shape, np.int32).reshape(3, -1)
    names = tuple(map(str, range(len(maths))))
    columns = stimulus, target + 1, person, yes.ravel().astype(np.int32), np.full(yes.size, TIMES, np.int32)
    data = Observations(model.universe, example_sets(STIMULI), names, *columns)
    return fitted(model, space_and_world("mixture")[0].terms, data), yes


def plain_sandwich(yes, math, unit_axis):
    slope = (p_yes(math + 1e-5) - p_yes(math - 1e-5)) / 2e-5
    p = p_yes(math)
    scores = np.moveaxis((yes - TIMES * p) * slope / (p * (1 - p)), unit_axis, 0)
    scores = scores.reshape(len(scores), -1).sum(axis=1)
    return np.sqrt(scores.var(ddof=1) * len(scores)) / (TIMES * len(yes) * slope**2 / (p * (1 - p))).sum()


def test_people_who_differ_get_the_plain_sandwich_error():
    (posterior, map_values), yes = people([0.1, 0.9] * 50, seed=0)
    sds = {
        unit: draws_of(posterior, map_values, unit)[:, 0].std() for unit in ("participants", "independent")
    }
    assert sds["participants"] == pytest.approx(plain_sandwich(yes, map_values[0], 0), rel=0.06)
    assert sds["participants"] > 3 * sds["independent"]


def test_people_who_are_alike_keep_the_posterior():
    (posterior, map_values), _ = people([0.6] * 300, seed=0)
    wide, narrow = (draws_of(posterior, map_values, unit)[:, 0] for unit in ("participants", "independent"))
    assert 1 <= wide.std() / narrow.std() + 0.01 < 1.15
    assert wide.mean() == pytest.approx(narrow.mean(), abs=narrow.std() / 10)


def test_intervals_hold_the_value_of_the_population():
    """Of 60 studies, 90% intervals should hold it in 48 to 59, with probability 0.99."""
    rng, kinds = np.random.default_rng(0), [0.1, 0.9]
    truth = people(kinds * 1000, seed=0)[0][1][0]
    held = dict.fromkeys(["participants", "independent"], 0)
    for seed in range(60):
        posterior, map_values = people(rng.choice(kinds, 20).tolist(), seed)[0]
        for unit in held:
            low, high = np.quantile(draws_of(posterior, map_values, unit)[:, 0], [0.05, 0.95])
            held[unit] += low < truth < high
    assert 48 <= held["participants"] <= 59 and held["independent"] < 36


def test_stimuli_are_units_alike_in_trials_and_in_counts():
    (posterior, map_values), _ = people([0.1, 0.9] * 50, seed=0)
    data = posterior.data
    counts = Observations.of_counts(data.universe, data.stimuli, *data.counts)
    of_counts = fitted(posterior.layout.model, posterior.terms, counts)
    sd = draws_of(*of_counts, "stimuli")[:, 0].std()
    assert sd == pytest.approx(draws_of(posterior, map_values, "stimuli")[:, 0].std(), rel=1e-4)


def test_a_stimulus_score_is_what_leaving_it_out_takes_away():
    study = Study("finite", "sample", people=12, lapse="fit")
    posterior, _ = fitted(study.model, study.space.terms, study.data)
    whole = posterior.slope_with(posterior.terms, study.data)
    rest = [study.data.select(np.flatnonzero(study.data.stimulus != at)) for at in range(6)]
    lost = np.array([whole - posterior.slope_with(posterior.terms, data) for data in rest])
    scores = posterior._stimulus_scores()
    assert np.sort(scores, axis=0) == pytest.approx(np.sort(lost, axis=0), abs=0.01)


@pytest.mark.parametrize(
    "settings", [{"decision": "sample"}, {"decision": "ratings"}, {"classes": 2}, {"vary": ["lapse"]}]
)
@pytest.mark.parametrize("unit", ["participants", "stimuli"])
def test_every_model_sees_through_repeated_data(settings, unit):
    """Nine copies of each answer narrow the posterior, but tell nothing new about people or stimuli."""
    study = Study("mixture", people=40, **settings)
    data = study.data.take(np.arange(len(study.data.yes)).repeat(9))
    posterior, map_values = fitted(study.model, study.space.terms, data)
    widening = posterior.widening(unit)
    assert np.linalg.eigvalsh(widening.matrix).min() > 1 - 1e-9
    if settings != {"decision": "sample"}:
        assert np.linalg.eigvalsh(widening.matrix).max() > 1.8
    assert np.isfinite(draws_of(posterior, map_values, unit)).all()


def test_the_error_of_a_sampled_sum_adds_to_the_variance():
    (posterior, map_values), _ = people([0.1, 0.9] * 50, seed=0)
    without, with_error = (
        posterior.widening("participants", errors) for errors in ([], [[-2.0], [0.0], [2.0]])
    )
    tails = stats.t.ppf(0.95, 99) / stats.norm.ppf(0.95)
    assert with_error.matrix**2 - without.matrix**2 == pytest.approx(4 * tails**2)


def test_a_rules_use_is_its_mean_count_among_hypotheses_that_are_not_empty():
    space, world = space_and_world("searched")
    theta = np.array([0.2, 0.3, 0.5, 0.6, 0.3, 0.1])
    counts = np.array([np.bincount(tree, minlength=6) for tree in space.trees()])
    used = np.prod(theta**counts, axis=1) @ counts
    expected = np.r_[used[:3] / used[:3].sum(), used[3:] / used[3:].sum()]
    assert rule_uses(space.terms, theta[None], space.grammar.fitted_slices)[0] == pytest.approx(expected)
