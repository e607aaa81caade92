"""The predictor of every variant, against the plain implementation."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare, kstest, norm

from lotfit.model.assembly import Model
from lotfit.model.predictor import Predictor
from lotfit.model.trials import Trials
from lotfit.query.held import most_probably_held
from lotfit.query.held_out import held_out_log_scores
from lotfit.reading.grammars import load_grammar
from tests.support.models import all_hypotheses, example_sets
from tests.support.studies import SUMMED, VARYING, Study, each_study, study_of

# What integrating over a person's own values may cost: in a mean probability, and in a log probability.
MEAN_ERROR, LOG_ERROR = 0.002, 0.02


def test_reference_generalisations_with_a_negative_example():
    space = all_hypotheses(load_grammar("mixture"))
    predictor = Predictor.in_space(Model(space.grammar), example_sets([(16, 8, -10), (16, 8)]), space.terms)
    q = predictor.people(space.grammar.initial_theta).q_and_p()[0][:, [9, 11]]
    assert q.ravel() == pytest.approx([0.008392, 0.052993, 0.138524, 0.176608], abs=5e-7)


@each_study(SUMMED | VARYING)
def test_predictions_and_log_probabilities(name):
    study = study_of(name)
    people, data = study.predictor.people(study.estimates), study.data
    mean_error, log_error = (MEAN_ERROR, LOG_ERROR) if name in VARYING else (1e-12, 1e-10)
    assert np.array(people.q_and_p())[..., 0] == pytest.approx(study.q_and_p(), abs=mean_error)
    assert people.log_probabilities(data, data.participant) == pytest.approx(
        study.by_participant(), abs=log_error
    )


def simulate_copies(study, person, asked, copies):
    """Return the answers of many people with this person's covariates, with shape (copies, questions)."""
    columns = np.tile(asked, (copies, 1)).T
    trials = Trials(*columns, np.arange(copies).repeat(len(asked)), np.ones_like(columns[0]))
    names, rng = [study.data.participants[person]] * copies, np.random.default_rng(1)
    return study.predictor.simulate(study.estimates, trials, names, rng).reshape(copies, -1)


@each_study(name for name in SUMMED | VARYING if "ratings" not in name and "large" not in name)
@pytest.mark.long
def test_patterns_of_simulated_answers_have_their_probabilities(name):
    """The pattern shows how answers hang together: within a set, for a repeated target, and across sets."""
    study, asked, copies = study_of(name), [(0, 4), (0, 4), (0, 3), (3, 6)], 40_000
    person = min(3, len(study.coded) - 1)
    kinds, chances = study.plain().kinds(study.coded[person])
    expected = []
    for pattern in product((0, 1), repeat=len(asked)):
        answers = [(study.data.stimuli[at].code, x, yes) for (at, x), yes in zip(asked, pattern, strict=True)]
        expected.append(chances @ np.exp(study.world.log_likelihood(kinds, answers, study.decision)))
    counts = np.bincount(simulate_copies(study, person, asked, copies) @ [8, 4, 2, 1], minlength=16)
    assert chisquare(counts, copies * np.array(expected)).pvalue > 1e-4


@each_study(name for name in SUMMED | VARYING if "ratings" in name)
def test_the_sum_of_a_persons_simulated_ratings_has_its_distribution(name):
    study, asked = study_of(name), [(0, 4), (0, 4), (0, 3), (3, 6)]
    kinds, chances = study.plain().kinds(study.coded[3])
    p_yes = study.world.q_and_p(kinds, [stimulus.code for stimulus in study.data.stimuli])[1]
    means, sds = sum(p_yes[at, :, x - 1] for at, x in asked), 2 * kinds["rating_sd"]
    sums = simulate_copies(study, 3, asked, 5000).sum(axis=1)
    assert kstest(norm.cdf(sums[:, None], means, sds) @ chances, "uniform").pvalue > 1e-4


@each_study(
    ["everything", "sample, everything", "classes that sample", "classes of ratings", "vary three by age"]
)
def test_held_out_scores_sum_to_the_probability_given_a_persons_other_answers(name):
    study = study_of(name)
    data, person = study.data, study.data.participant
    # The first person is wholly held out, the last is not at all, and the others are for two sets.
    is_held_out = (person == 0) | np.isin(data.stimulus, [1, 3]) & (person < 4)
    scores = held_out_log_scores(study.predictor.people(study.estimates), data, is_held_out)
    expected = study.by_participant() - study.by_participant(rows=~is_held_out)
    error = 2 * LOG_ERROR if name in VARYING else 1e-10
    assert np.bincount(person[is_held_out], scores, 5) == pytest.approx(expected, abs=error)


@each_study(["sample, everything", "sample, searched", "classes that sample"])
def test_the_hypothesis_most_probably_held(name):
    study = study_of(name)
    world, data, (kinds, chances) = study.world, study.data, study.plain().kinds({})
    found = list(most_probably_held(study.predictor, study.space, study.estimates, data))
    assert sorted(held[:2] for held in found) == sorted(
        set(zip(data.participant, data.stimulus, strict=True))
    )
    centre = {rule: chances @ values for rule, values in kinds.items()}
    priors = np.array([fixed * np.prod([centre[rule] for rule in rules]) for rules, fixed, _ in world.trees])
    for person, stimulus, tree, probability in found:
        joint = world.held(kinds, study.answers(data.participant == person))
        own = joint.pop(data.stimuli[stimulus].code)
        posterior = chances * np.prod([other.sum(axis=1) for other in joint.values()], axis=0) @ own
        numbers = frozenset(world.trees[tree][2])
        assert probability == pytest.approx(posterior.max() / posterior.sum())
        assert posterior[world.extensions.index(numbers)] == pytest.approx(posterior.max(), abs=0)
        assert priors[tree] == pytest.approx(
            priors[[set(members) == numbers for _, _, members in world.trees]].max()
        )


# Each row is a class's θ of math and of interval, its lapse, and its share.
CLASSES = np.array([[0.9, 0.1, 0.05, 0.2], [0.2, 0.8, 0.1, 0.5], [0.5, 0.5, 0.7, 0.3]])


def as_estimates(classes):
    return np.r_[classes[:, :3].ravel(), classes[:, 3]]


@pytest.fixture(scope="module")
def three_classes():
    return Study("mixture", classes=3, lapse="fit").model


def test_aligning_undoes_any_relabelling_of_classes(three_classes):
    moved, align = CLASSES + [0.05, -0.05, 0.03, 0], three_classes.population.aligned
    relabelled = np.array(
        [as_estimates(moved[order]) for order in ([0, 1, 2], [1, 2, 0], [2, 0, 1], [1, 0, 2])]
    )
    assert (align(relabelled, as_estimates(CLASSES)) == as_estimates(moved)).all()
    assert align(relabelled[1], as_estimates(CLASSES)).tolist() == as_estimates(moved).tolist()


def test_classes_are_numbered_by_size_and_reported_after_their_mean(three_classes):
    population, estimates = three_classes.population, as_estimates(CLASSES)
    assert population.class_numbers(estimates) == {1: 3, 2: 1, 3: 2}
    titles = [label.title for label in three_classes.reported_labels]
    reported = dict(zip(titles, population.reported(estimates), strict=True))
    expected = {"math": 0.43, "interval": 0.57, "lapse": 0.27, "lapse [class 3]": 0.7, "share [class 2]": 0.5}
    assert {title: reported[title] for title in expected} == pytest.approx(expected)
