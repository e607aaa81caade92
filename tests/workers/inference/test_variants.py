"""The fast likelihood and the prior of every variant, against the plain implementation."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.responses import ResponseTable
from lotfit_workers.inference.density import density_to_sample
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.likelihood.shortlists import TOLERANCE
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import WARP_ORIGIN, Geometry, LogRatios, Whitened, all_but_largest
from tests import plain, plain_variants
from tests.support.function_studies import SUMMED_FUNCTIONS, VARYING_FUNCTIONS, function_study_of
from tests.support.models import differences
from tests.support.studies import NOISE, SUMMED, VARYING, Study, each_study, study_of

ALL_SUMMED = SUMMED | SUMMED_FUNCTIONS
ALL_VARYING = VARYING | VARYING_FUNCTIONS


def any_study(name):
    return study_of(name) if name in SUMMED | VARYING else function_study_of(name)


@cache
def focused(name):
    return any_study(name).likelihood()


def rough_geometry(study, rng):
    """Stand in for a mode that would be slow to find. Slopes must be right under any geometry."""
    density = log_ratios(study, None)
    mode = density.ratios(study.layout.of(study.estimates))
    scale = 0.2 * rng.standard_normal((len(mode), len(mode)))
    return Geometry(density.free, mode, rng.uniform(2, 4, len(mode)), np.full(len(mode), WARP_ORIGIN), scale)


def assert_predicts(study, grid, **tolerance):
    """A trial of functions may show fewer inputs than its row has room for."""
    expected = study.q_and_p()[1]
    assert grid[expected > 0] == pytest.approx(expected[expected > 0], **tolerance)


def moved(study, step):
    """Return the estimates after a step in the log of each, or in an effect itself."""
    return np.where(study.layout.is_effect, study.estimates + step, study.estimates * np.exp(step))


def log_ratios(study, likelihood, **options):
    free = all_but_largest(study.layout, study.layout.of(study.estimates))
    return LogRatios(likelihood, study.layout, free, **options)


@each_study(ALL_SUMMED)
def test_values_predictions_and_slopes(name):
    study = any_study(name)
    likelihood, expected = focused(name), study.by_participant()
    # So few answers leave next to nothing to be abridged.
    assert likelihood.by_participant(study.estimates) == pytest.approx(expected, abs=1e-7)
    assert likelihood.unabridged(study.estimates[None])[0] == pytest.approx(expected, rel=1e-11)
    assert_predicts(study, likelihood.predict(study.estimates), rel=1e-10)
    value, slopes = likelihood.gradient(study.estimates)
    assert [value, likelihood.value(study.estimates)] == pytest.approx([expected.sum()] * 2, rel=1e-8)
    expected = differences(lambda step: likelihood.value(moved(study, step)), np.zeros(len(slopes)))
    assert slopes == pytest.approx(expected, rel=1e-6, abs=1e-7)


@each_study(["everything", "ratings, everything"])
def test_the_value_needs_no_participants(name):
    study = any_study(name)
    data, expected = study.anonymous(), study.by_participant().sum()
    value, slopes = study.likelihood(data).gradient(study.estimates)
    assert value == pytest.approx(expected, rel=1e-11)
    assert slopes == pytest.approx(study.likelihood().gradient(study.estimates)[1])
    people = study.predictor.people(study.estimates)
    assert people.log_probabilities(data, np.zeros_like(data.participant)) == pytest.approx(
        [expected], rel=1e-11
    )


@each_study(ALL_VARYING)
def test_integrals_over_people_match_quadrature(name):
    """The integrals are by importance sampling. `value` is a rougher one, which serves for climbing."""
    study = any_study(name)
    likelihood, expected = focused(name), study.by_participant()
    assert likelihood.by_participant(study.estimates) == pytest.approx(expected, abs=0.02)
    assert likelihood.value(study.estimates) == pytest.approx(
        expected.sum(), abs=0.1 * np.sqrt(len(expected))
    )
    assert_predicts(study, likelihood.predict(study.estimates), abs=0.002)


@each_study(SUMMED_FUNCTIONS | VARYING_FUNCTIONS)
def test_the_plain_predictor_of_functions(name):
    study = function_study_of(name)
    assert len(study.space.terms.words) == len(study.world.trees)
    scores = study.predictor.people(study.estimates).log_probabilities(study.data, study.data.participant)
    is_summed = name in SUMMED_FUNCTIONS
    assert scores == pytest.approx(study.by_participant(), abs=1e-9 if is_summed else 0.02)
    assert_predicts(study, study.predictor.predict(study.estimates), abs=1e-11 if is_summed else 0.002)


@each_study(name for name in ALL_VARYING if "classes" in name)
def test_the_joint_density_in_classes_integrates_to_the_likelihood(name):
    study = any_study(name)
    given = focused(name).given_individuals()
    estimates = study.random_estimates(np.random.default_rng(1))
    joints = given.joint(estimates, np.array([np.full(given.shape, at) for at in np.arange(-12, 12, 0.25)]))
    assert logsumexp(joints, axis=0, b=0.25) == pytest.approx(study.by_participant(estimates), abs=1e-5)


@each_study(name for name in ALL_VARYING if "classes" not in name)
def test_the_joint_density_of_answers_and_people_is_exact(name):
    """This is what chains sample. It holds however people are placed, and away from the focus too."""
    study, rng = any_study(name), np.random.default_rng(1)
    given, estimates = focused(name).given_individuals(), study.random_estimates(rng)
    population, position = study.plain(estimates), rng.standard_normal(given.shape)
    names = [each for name in population.varying for each in population.rules(name)]

    def z_after(step):
        own = [
            dict(zip(names, row, strict=True)) for row in given.own_values(estimates, position + step, rng)
        ]
        return np.array(list(map(population.z_of, own, study.coded)))

    expected = np.linalg.slogdet(differences(z_after, np.zeros(position.shape[1])).swapaxes(0, 1))[1].sum()
    for person, z in enumerate(z_after(0.0)):
        own, answers = (
            population.at(z[None], study.coded[person]),
            study.answers(study.data.participant == person),
        )
        expected += study.world.log_likelihood(own, answers, study.decision)[0] + stats.norm.logpdf(z).sum()
    assert given.joint(estimates, position[None]).sum() == pytest.approx(expected, abs=1e-6)


@each_study(ALL_SUMMED | ALL_VARYING)
def test_the_slopes_of_the_densities_that_are_climbed_and_sampled(name):
    study, rng = any_study(name), np.random.default_rng(2)
    likelihood, layout = make_likelihood(study.model, study.space.terms, study.data), study.layout

    def check(density, point):
        value, slopes = density.gradient(point)
        assert value == pytest.approx(density.value(point), rel=1e-12)
        # A wrong slope in any coordinate shows along a random direction.
        directions = rng.standard_normal((3, len(point)))
        expected = differences(lambda step: density.value(point + step @ directions), np.zeros(3))
        assert directions @ slopes == pytest.approx(expected, rel=1e-6, abs=1e-6)

    if name in SUMMED:
        geometry = find_mode(likelihood, layout, rng, [study.estimates]).geometry
    else:
        geometry = rough_geometry(study, rng)
    for density in (density_to_sample(likelihood, layout, geometry), Whitened(likelihood, layout, geometry)):
        check(density, 0.7 * rng.standard_normal(density.dimensions))
    for jacobian in (True, False):
        density = log_ratios(study, likelihood, jacobian=jacobian)
        check(density, density.ratios(layout.of(study.random_estimates(rng))))


@pytest.fixture(scope="module")
def sampled(spaces):
    """Enough answers, over enough hypotheses, for many of those to be dropped."""
    space, rng = spaces["mixture"], np.random.default_rng(0)
    model = Model(space.grammar, NOISE, "sample")
    design, truth = (
        Observations.of(ResponseTable.made_up(model.universe, *model.universe.draw_experiment(12, rng))),
        np.array([0.6, 0.4, 0.7, 0.15, 0.3]),
    )
    predictor = Predictor.in_space(model, design.stimuli, space.terms)
    data = replace(design, yes=predictor.simulate(truth, design.trials, design.participants, rng))
    return make_likelihood(model, space.terms, data), data, truth


def test_answers_that_no_one_hypothesis_can_give_are_refused_wherever_the_focus_is(sampled):
    likelihood, _, truth = sampled
    likelihood.check(truth)
    with pytest.raises(InputError, match="Raise the lapse"):
        likelihood.check(np.array([*truth[:3], 1e-200, truth[4]]))


@pytest.mark.long
def test_abridging_loses_a_bounded_share_and_never_gains(sampled):
    likelihood, data, truth = sampled
    trees = [(["math"], 1 / 44, each) for each in plain.MATH.values()]
    world = plain_variants.World(
        100, {}, trees + [(["interval"], 1 / 5050, each) for each in plain.INTERVALS]
    )
    points, names = np.array([truth, [0.05, 0.95, 0.2, 0.8, 0.6]]), ["math", "interval", *NOISE]
    people = plain_variants.as_people(dict(zip(names, points.T, strict=True)), len(points))
    exact = []
    for person in range(len(data.participants)):
        own = data.take(data.participant == person)
        answers = list(zip([data.stimuli[at].code for at in own.stimulus], own.target, own.yes, strict=True))
        exact.append(world.log_likelihood(people, answers, "sample"))
    likelihood.focus(points[:1])
    near, far = np.transpose(exact) - list(map(likelihood.by_participant, points))
    sittings = len(set(zip(data.participant, data.stimulus, strict=True)))
    assert near.min() > -1e-10 and 1e-9 < near.sum() < sittings * TOLERANCE
    assert far.min() > 0 and far.sum() > 100 * near.sum()
    # More points than are taken at once.
    many = likelihood.unabridged(np.tile(points, (17, 1)))
    assert many == pytest.approx(np.tile(np.transpose(exact), (17, 1)), rel=1e-11)
    likelihood.focus(points)
    assert (np.sum(exact, axis=0) - list(map(likelihood.value, points))).max() < 2 * sittings * TOLERANCE


def log_prior(study, estimates):
    likelihood = study.likelihood()
    density = log_ratios(study, likelihood)
    return density.value(density.ratios(study.layout.of(estimates))) - likelihood.value(estimates)


PRIORS = {
    "classes": {"classes": 2, "decision": "ratings", "slope": "fit", "alpha": "fit", "prior": 3.5},
    "vary": {"vary": ["Math", "lapse"], "covariates": ["age"], "size_exponent": "fit", "prior": 1.0},
}


@each_study(PRIORS)
def test_the_density_of_the_prior(name):
    study, rng = Study(**PRIORS[name]), np.random.default_rng(3)
    points = [study.random_estimates(rng) for _ in range(4)]
    gaps = [log_prior(study, each) - study.plain(each).log_prior(study.model.prior) for each in points]
    assert np.ptp(gaps) < 1e-9


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "classes",
            {
                "math [class 1]": stats.beta(3.5, 3.5),
                "cubes [class 2]": stats.beta(3.5, 7),
                "alpha [class 2]": stats.beta(2, 2),
                "slope [class 1]": stats.lognorm(1),
                "rating_sd [class 2]": stats.halfnorm(scale=0.5),
                "share [class 1]": stats.beta(2, 2),
            },
        ),
        (
            "vary",
            {
                "even": stats.beta(1, 2),
                "size_exponent": stats.lognorm(1),
                "Math [sd]": stats.halfnorm(scale=2),
                "lapse [sd]": stats.halfnorm(scale=2),
                "lapse [age]": stats.norm(),
                "low [age]": stats.norm(scale=np.sqrt(2 / 3)),
            },
        ),
    ],
)
def test_draws_from_the_prior(name, expected):
    study, rng = Study(**PRIORS[name]), np.random.default_rng(4)
    draws = np.transpose([study.layout.draw_from_prior(rng) for _ in range(4000)])
    by_title = dict(zip((label.title for label in study.model.labels), draws, strict=True))
    for title, distribution in expected.items():
        assert stats.kstest(by_title[title], distribution.cdf).pvalue > 1e-3, title
    if name == "vary":
        assert np.abs(sum(by_title[f"{rule} [age]"] for rule in ("even", "low", "cubes"))).max() < 1e-12


@pytest.mark.parametrize(
    ("settings", "starts"),
    [({"classes": 2}, [0]), ({"classes": 2}, [7]), ({"classes": 2}, [0, 7]), ({"vary": ["Set"]}, [0])],
)
def test_recursion_is_limited_in_each_class_and_at_the_centre(settings, starts):
    study = Study("searched", alpha="fit", **settings)
    tame, wild = study.estimates, study.estimates.copy()
    for start in starts:
        # A Set then expands to 2 * 0.5 + 0.2 further ones.
        wild[start : start + 3] = 0.5, 0.2, 0.3
    kept, limited = (log_prior(study, each) - study.plain(each).log_prior() for each in (tame, wild))
    assert kept - limited == pytest.approx(len(starts) * 0.5 * (0.2 / 0.05) ** 2)
    density = log_ratios(study, study.likelihood())
    point = density.ratios(study.layout.of(wild))
    assert density.gradient(point)[1] == pytest.approx(differences(density.value, point), rel=1e-6, abs=1e-6)


@each_study(ALL_SUMMED)
def test_a_wild_step_that_rounds_a_parameter_to_a_bound_raises_no_error(name):
    study = any_study(name)
    likelihood = focused(name)
    usual = likelihood.gradient(study.estimates)[0]
    for at, label in enumerate(study.model.labels):
        for bound in () if label.nonterminal else (0, 1):
            with np.errstate(all="ignore"):
                likelihood.gradient(np.where(np.arange(len(study.estimates)) == at, bound, study.estimates))
    assert likelihood.gradient(study.estimates)[0] == usual
