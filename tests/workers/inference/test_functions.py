"""Whole fits of functions, and the reference values. `test_variants` checks their likelihoods."""

import numpy as np
import pytest

from lotfit.model.assembly import Model
from lotfit.model.metrics import score_cells
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.reading.responses import read_responses
from lotfit.specs.fit import Sampling
from lotfit.specs.settings import TARGET_ACCEPT
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.estimates import convergence
from lotfit_workers.inference.fitting import fit
from lotfit_workers.inference.likelihood import make_likelihood
from tests.support.function_studies import FunctionStudy, function_study_of, grammar_with
from tests.support.models import all_hypotheses, differences
from tests.support.studies import NOISE, each_study, study_of

EGGS = """
universe functions
max_nodes {max_nodes}
fixed Start:
    clipped -> clip(Expr)
fitted Expr:
    plus    -> Expr + Expr
    minus   -> Expr - Expr
    times   -> Expr * Expr
    stripes -> stripes   [2]
    spots   -> spots     [2]
    length  -> length    [2]
    const_{{c}} -> c     for c in 0..3
"""
# For each class: Start, Expr and the lapse. Then their shares.
TWO_CLASSES = [
    *(0.9, 0.1, 0.1, 0.1, 0.1, 0.5, 0.1, 0.1, 0.1),
    *(0.2, 0.8, 0.1, 0.1, 0.1, 0.1, 0.5, 0.1, 0.3),
    *(0.6, 0.4),
]


def clip(length):
    return min(max(length, 0), 16)


def long(value):
    return pytest.param(value, marks=pytest.mark.long)


def posterior_of(study, draws, intervals="independent"):
    sampling = Sampling(sampler="nuts", chains=2, draws=draws, warmup=draws, target_accept=TARGET_ACCEPT)
    return fit(study.model, study.space.terms, study.data, sampling, intervals)


def assert_recovers(study, draws):
    posterior = posterior_of(study, draws)
    mean = posterior.draws.mean(axis=(0, 1))
    sd = posterior.draws.std(axis=(0, 1))
    truth = study.model.population.aligned(study.estimates, posterior.mode)
    assert (np.abs(mean - truth) < 3.5 * sd).all()
    assert max(convergence(own)["r_hat"] for own in np.moveaxis(posterior.draws, 2, 0)) < 1.1
    assert posterior.divergences <= draws // 50
    return dict(zip((label.title for label in study.model.labels), sd, strict=True))


@pytest.mark.parametrize("decision", ["average", long("sample")])
def test_a_fit_recovers_the_truth(decision):
    study = FunctionStudy(5, decision, people=100, sequences=8, decay="fit", **NOISE)
    sds = assert_recovers(study, 150)
    assert max(sds[name] for name in ("whole", "a", "alpha", "lapse", "guess_4")) < 0.06


@pytest.mark.long
@pytest.mark.parametrize(
    "settings",
    [
        {"vary": ["Start", "lapse"], "covariates": ["age"]},
        {"vary": ["guess"], "choices": 3},
        {"vary": ["alpha"], "people": 5},
        {"vary": ["lapse"], "decision": "sample", "people": 5},
        {"classes": 2, "lapse": "fit", "people": 100, "truth": TWO_CLASSES},
    ],
    ids=["rules and lapse", "base rates", "alpha", "sample", "classes"],
)
def test_a_fit_of_people_who_differ_recovers_the_truth(settings):
    assert_recovers(FunctionStudy(**{"people": 30, "sequences": 8} | settings), 300)


@pytest.mark.parametrize("intervals", ["participants", "stimuli"])
@each_study(["functions, classes that sample", long("functions, vary three base rates")])
def test_draws_of_functions_are_widened(name, intervals):
    assert_moves(function_study_of(name), intervals)


@each_study(map(long, ["vary twelve rules", "vary in classes", "vary and sample"]))
def test_variants_are_sampled_together(name):
    assert_moves(study_of(name), "participants")


def assert_moves(study, intervals):
    draws = posterior_of(study, 10, intervals).draws
    assert draws.shape == (2, 10, len(study.estimates))
    assert np.isfinite(draws).all() and (draws.std(axis=1) > 0).all()


@pytest.mark.parametrize("settings", [{}, {"decision": "sample"}, {"vary": ["Start", "lapse"]}], ids=str)
def test_both_forms_agree_on_a_guess_from_exemplars(settings):
    study = function_study_of("functions")
    data = study.data
    model = Model(study.model.grammar, {"guess": "exemplar", "lapse": "fit"}, **settings)
    estimates = Components(model).scattered(np.random.default_rng(1))
    likelihood = make_likelihood(model, study.space.terms, data)
    likelihood.focus(estimates[None])
    predictor = Predictor.in_space(model, data.stimuli, study.space.terms)
    expected = predictor.people(estimates).log_probabilities(data, data.participant)
    assert likelihood.by_participant(estimates) == pytest.approx(expected, abs=0.02 if model.vary else 1e-9)
    p = data.in_cells(likelihood.predict(estimates))
    assert p == pytest.approx(data.in_cells(predictor.predict(estimates))) and p.sum(axis=1) == pytest.approx(
        1
    )
    slopes = differences(lambda logs: likelihood.value(np.exp(logs)), np.log(estimates))
    assert likelihood.gradient(estimates)[1] == pytest.approx(slopes, abs=1e-6)


@pytest.fixture(scope="module")
def eggs(real_data):
    path = real_data / "zhao2024_trials.csv.gz"
    return Observations.of(read_responses(path, inputs="stripes,spots,length", choices="0..16").table)


@pytest.mark.parametrize(
    ("max_nodes", "extensions", "log_scores"),
    [(6, 483, {0: -2.588883, 0.5: -2.292683}), (8, 4573, {0: -2.578643, 0.5: -2.279063})],
)
def test_the_reference_values(eggs, max_nodes, extensions, log_scores):
    grammar = grammar_with(clip, EGGS.format(max_nodes=max_nodes), eggs.universe)
    terms = all_hypotheses(grammar).terms
    assert (grammar.universe.inputs, len(terms.words)) == (24, extensions)
    for decay, expected in log_scores.items():
        model = Model(grammar, {"decay": decay})
        estimates = model.initial_estimates
        p = eggs.in_cells(Predictor.in_space(model, eggs.stimuli, terms).predict(estimates))
        plain = score_cells(eggs.universe.choices, p, eggs.cells.hits, eggs.cells.total)["log_score"]
        fast = make_likelihood(model, terms, eggs).whole.value(estimates) / eggs.total.sum()
        assert [plain, fast] == pytest.approx([expected] * 2, abs=1e-6)
