from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit, logsumexp, softmax

from lotfit import InputError
from lotfit.model.grammar import applied_to
from lotfit.model.metrics import score_cells
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.space import whole
from lotfit.model.space.summing import Budget
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses
from lotfit.specs.observations import pack_observations
from lotfit.specs.settings import FitSettings
from lotfit.universes import grammar_from_text, unpack_observations
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.mode import find_mode
from tests import plain_objects
from tests.support.models import differences

EVERYTHING = {**dict.fromkeys(["alpha", "lapse", "decay", "prior_exponent"], "fit"), "guess": "exemplar"}
LEARNERS = {
    "default": {},
    "no decay": {"alpha": "fit", "guess": "fit", "slope": "fit"},
    "everything": {**EVERYTHING, "slope": "fit"},
    "sample": {"decision": "sample", "lapse": "fit", "guess": "fit", "decay": 0.7},
    "sample with everything": {**EVERYTHING, "decision": "sample"},
}
PEOPLE = {
    "classes": {**EVERYTHING, "classes": 2},
    "sampling classes": {**EVERYTHING, "classes": 2, "decision": "sample"},
    "varying noise": {**EVERYTHING, "vary": ["lapse", "guess"]},
    "varying rules under an exponent": {"vary": ["Start"], "prior_exponent": 0.5},
    "varying rules": {"decay": "fit", "guess": "exemplar", "vary": ["Start", "slope"]},
}
RNG = np.random.default_rng(0)
SEQUENCES = plain_objects.random_sequences(RNG)
FRAME = plain_objects.as_frame(SEQUENCES, RNG)


@cache
def plain():
    return plain_objects.Plain(SEQUENCES)


def prepared(settings, frame=FRAME, text=plain_objects.GRAMMAR, **options):
    table = read_responses(frame, features=list(plain_objects.FEATURES), **options).table
    grammar, data = applied_to(grammar_from_text("test", text), table.universe), Observations.of(table)
    model = FitSettings(**settings).completed(grammar).model(grammar, table.are_ratings)
    model.check_data(data)
    terms, estimates = model.space.build().terms, Components(model).scattered(np.random.default_rng(1))
    return (
        model,
        data,
        make_likelihood(model, terms, data),
        Predictor.in_space(model, data.stimuli, terms),
        estimates,
    )


def assert_gradient_is_right(likelihood, estimates):
    value, slopes = likelihood.gradient(estimates)
    assert value == pytest.approx(likelihood.value(estimates))
    expected = differences(lambda logs: likelihood.value(np.exp(logs)), np.log(estimates))
    assert slopes == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", LEARNERS)
def test_one_learner_agrees_with_the_formulas(name):
    model, data, likelihood, predictor, estimates = prepared(LEARNERS[name])
    learner, people = model.learner(estimates), predictor.people(estimates)
    theta = dict(zip(model.grammar.fitted_labels, learner.theta, strict=True))
    expected = plain().log_likelihood(theta, learner.values, FRAME, model.responding.name)
    assert len(predictor.spaces[0][0].words) == len(plain().by_extension)
    assert people.log_probabilities(data, data.participant).sum() == pytest.approx(expected, abs=1e-8)
    assert likelihood.by_participant(estimates).sum() == pytest.approx(expected, abs=1e-8)
    asked = data.counts[1] > 0
    assert likelihood.predict(estimates)[asked] == pytest.approx(people.q_and_p()[1][..., 0][asked])
    assert_gradient_is_right(likelihood.whole, estimates)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * ("exponent" in name)) for name in PEOPLE]
)
def test_people_who_differ_are_scored_alike_by_both_forms(name):
    _, data, likelihood, predictor, estimates = prepared(PEOPLE[name])
    likelihood.focus(estimates[None])
    people, asked = predictor.people(estimates), data.counts[1] > 0
    # Integrating people out is exact only to the error of its draws.
    expected = pytest.approx(
        people.log_probabilities(data, data.participant), abs=0.05 if "vary" in name else 1e-8
    )
    assert likelihood.by_participant(estimates) == expected
    assert likelihood.predict(estimates)[asked] == pytest.approx(people.q_and_p()[1][..., 0][asked])
    assert_gradient_is_right(likelihood, estimates * 0.98)


def test_people_who_hardly_vary_are_the_pooled_learner():
    model, data, _, predictor, estimates = prepared(PEOPLE["varying rules"])
    estimates[-2:] = 1e-6
    learner = model.central_learner(estimates)
    expected = plain().log_likelihood(
        dict(zip(model.grammar.fitted_labels, learner.theta, strict=True)), learner.values, FRAME
    )
    scored = predictor.people(estimates).log_probabilities(data, data.participant).sum()
    assert scored == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("alpha", {"decay": "fit", "lapse": "fit"}),
        ("lapse", {"decision": "sample", "guess": "exemplar"}),
    ],
)
def test_people_with_posteriors_of_their_own_match_quadrature(name, settings):
    frame = FRAME.query("participant in ['p0', 'p1'] and sequence == 's0'")
    text = plain_objects.GRAMMAR.replace("max_nodes 7", "max_nodes 4")
    model, data, likelihood, predictor, estimates = prepared({**settings, "vary": [name]}, frame, text)
    estimates[-1] = 0.8
    learner = model.central_learner(estimates)
    theta = dict(zip(model.grammar.fitted_labels, learner.theta, strict=True))
    small = plain_objects.Plain(SEQUENCES[:1], max_nodes=4)
    z = np.linspace(-5, 5, 21)
    scores = [
        [
            small.log_likelihood(theta, {**learner.values, name: value}, own, model.decision)
            for value in expit(logit(learner.values[name]) + estimates[-1] * z)
        ]
        for _, own in frame.groupby("participant")
    ]
    expected = pytest.approx(logsumexp(scores, axis=1, b=softmax(-(z**2) / 2)), abs=0.02)
    likelihood.focus(estimates[None])
    assert likelihood.by_participant(estimates) == expected
    assert predictor.people(estimates).log_probabilities(data, data.participant) == expected
    assert_gradient_is_right(likelihood, estimates * 0.98)


def test_people_with_posteriors_of_their_own_may_sum_over_a_sample():
    frame = FRAME.query("participant in ['p0', 'p1']")
    _, _, likelihood, _, estimates = prepared({"vary": ["alpha"], "prior_exponent": "fit"}, frame)
    assert likelihood.is_abridged
    likelihood.focus(estimates[None])
    assert likelihood.gradient(estimates)[1] == pytest.approx(likelihood.whole.gradient(estimates)[1])
    assert_gradient_is_right(likelihood, estimates * 0.98)


def test_a_grammar_that_is_summed_by_sampling_agrees_with_its_exact_sum(monkeypatch):
    model, data, exact, predictor, _ = prepared({})
    estimates = model.initial_estimates
    terms = predictor.spaces[0][0]
    monkeypatch.setattr(whole, "MAX_EXTENSIONS", 100)
    # The trees that explain the labels take 2,700 ways, which leaves 10,000 to sample.
    monkeypatch.setattr(whole, "BUDGET", Budget(chart=12_700, extensions=400, ways=5000))
    space = whole.Whole(model.grammar).build()
    assert not space.is_exact and len(space.terms.words) < len(terms.words) / 2
    asked = data.counts[1] > 0
    sampled = make_likelihood(model, space.terms, data)
    assert sampled.predict(estimates)[asked] == pytest.approx(exact.predict(estimates)[asked], abs=0.02)
    assert_gradient_is_right(sampled.whole, estimates)
    # The sums are unbiased, also at weights that did not guide them.
    theta = Components(model).scattered(np.random.default_rng(1))
    sums = [whole.Whole(model.grammar).sampled(space.guidance, number).terms for number in range(20)]
    on_inputs = np.array([own.extension_mass(theta) @ own.members for own in sums])
    truth = terms.extension_mass(theta) @ terms.members
    errors = on_inputs.std(axis=0, ddof=1) / np.sqrt(len(sums))
    assert (np.abs(on_inputs.mean(axis=0) - truth) < 4 * errors).all() and (errors < 0.01 * truth).all()


def test_ratings_of_objects_have_the_right_gradient():
    rated = FRAME.assign(response=FRAME["response"] * 3 + FRAME["position"])
    _, data, likelihood, predictor, estimates = prepared(EVERYTHING, rated, scale="1..7")
    expected = predictor.people(estimates).log_probabilities(data, data.participant).sum()
    assert likelihood.whole.value(estimates) == pytest.approx(expected)
    assert_gradient_is_right(likelihood.whole, estimates)


def test_the_sample_of_hypotheses_is_exact_at_its_focus_and_finds_the_exact_map():
    model, _, likelihood, _, estimates = prepared(EVERYTHING)
    assert likelihood.is_abridged
    likelihood.focus(estimates[None])
    (value, slopes), (exact, exact_slopes) = (
        likelihood.gradient(estimates),
        likelihood.whole.gradient(estimates),
    )
    assert (value, slopes) == (pytest.approx(exact), pytest.approx(exact_slopes))
    found = [
        find_mode(each, Components(model), np.random.default_rng(0), [model.initial_estimates]).map_values
        for each in (likelihood, likelihood.whole)
    ]
    assert found[0] == pytest.approx(found[1], rel=0.02)


def test_simulated_answers_follow_the_predictions_and_a_sampled_hypothesis():
    settings = {"decision": "sample", "guess": "exemplar", "lapse": 0.3}
    _, data, _, predictor, estimates = prepared(
        settings, plain_objects.as_frame(SEQUENCES, np.random.default_rng(2), 800)
    )
    yes = predictor.simulate(estimates, data.trials, data.participants, np.random.default_rng(0))
    asked = data.counts[1].ravel() > 0
    shares = np.bincount(data.cell, yes, asked.size)[asked] / data.counts[1].ravel()[asked]
    assert shares == pytest.approx(predictor.predict(estimates).ravel()[asked], abs=0.07)


def test_labels_that_no_hypothesis_explains_are_refused_without_noise():
    text = "universe objects\nfitted Start:\n always -> true\n never -> false"
    _, _, likelihood, predictor, estimates = prepared({"alpha": 1}, text=text)
    for work in (likelihood.check, predictor.predict):
        with pytest.raises(InputError, match="too many of the labels before trial .* of the sequence 's"):
            work(estimates)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size_exponent": 2}, "no size_exponent for objects"),
        ({"lapse": 1}, "Only --guess exemplar"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        prepared(settings)


def test_observations_of_objects_are_stored_whole():
    data = prepared({})[1]
    again = unpack_observations(pack_observations(data))
    assert again.universe.sequences.digest == data.universe.sequences.digest
    assert again.stimuli == data.stimuli and np.array_equal(again.counts, data.counts)


@pytest.fixture(scope="module")
def boolean_concepts(real_data):
    table = read_responses(real_data / "piantadosi2016_trials.csv.gz", features="shape,color,size").table
    assert (len(table.universe.sequences.names), len(table.universe.sequences.scene)) == (224, 16_976)
    return Observations.of(table, apply_rules(table, parse_rules(["keep:list=L1", "keep:kind=boolean"])).kept)


@pytest.mark.parametrize(
    ("max_nodes", "extensions", "decay", "log_score", "r2_cells"),
    [
        (9, 560, 0, -0.379015, 0.880061),
        (9, 560, 0.5, -0.372156, 0.870259),
        (14, 12_710, 0, -0.359413, 0.914272),
        (14, 12_710, 0.5, -0.362772, 0.887219),
    ],
)
def test_the_reference_values(boolean_concepts, max_nodes, extensions, decay, log_score, r2_cells):
    text = load_grammar("boolean").text.replace("max_nodes 14", f"max_nodes {max_nodes}")
    data = boolean_concepts
    total = data.cells.total
    model = FitSettings(decay=decay).model(applied_to(grammar_from_text("boolean", text), data.universe))
    terms = model.space.build().terms
    assert (len(terms.words), total.sum(), np.count_nonzero(total)) == (extensions, 57_543, 2581)
    for predict in (
        Predictor.in_space(model, data.stimuli, terms).predict,
        make_likelihood(model, terms, data).predict,
    ):
        scores = score_cells(
            data.universe.choices, data.in_cells(predict(model.initial_estimates)), *data.cells[1:]
        )
        assert (scores["log_score"], scores["r2_cells"]) == pytest.approx((log_score, r2_cells), abs=1e-6)
