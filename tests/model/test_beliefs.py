import numpy as np
import pytest
from scipy.stats import binom

from lotfit import InputError
from lotfit.model import metrics
from lotfit.model.assembly import Model
from lotfit.model.choices import YES_OR_NO
from lotfit.model.extensions import members_from_words
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.responses import ResponseTable
from lotfit.reading.grammars import load_grammar
from tests import plain
from tests.support.models import all_hypotheses, example_sets


def score_cells(p, yes, total):
    return metrics.score_cells(YES_OR_NO, p[:, None], yes[:, None], total)


def generalise(space, theta, alpha, sets):
    predictor = Predictor.in_space(Model(space.grammar, {"alpha": alpha}), example_sets(sets), space.terms)
    return predictor.people(theta).q_and_p()[0][..., 0]


@pytest.fixture(scope="module")
def space():
    return all_hypotheses(load_grammar("independent"))


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        ([16], {15: 0.284860, 64: 0.633506, 87: 0.028200}),
        ([16, 8, 2, 64], {4: 0.998650, 10: 0.000353, 87: 0.000009}),
        ([16, 23, 19, 20], {18: 0.991175, 4: 0.049531, 87: 0.001881}),
    ],
)
def test_reference_generalisations(examples, expected):
    mixture = load_grammar("mixture")
    q = generalise(all_hypotheses(mixture), mixture.initial_theta, 0.9, [examples])[0]
    assert {target: q[target - 1] for target in expected} == pytest.approx(expected, abs=5e-7)


def test_the_hypotheses_are_the_papers(space):
    assert np.array_equal(members_from_words(space.words, 100), plain.MEMBERS)


@pytest.mark.parametrize("alpha", [0.01, 0.9, 1.0])
def test_generalisation_matches_the_plain_model(space, alpha):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(44))
    prior = plain.independent_prior(0.3, dict(zip(plain.MATH, shares, strict=True)))
    sets = [[7], [7, 7], [100, 1], *rng.integers(1, 101, (5, 4)).tolist(), [50] * 50]
    expected = [plain.generalisation(plain.MEMBERS, prior, examples, alpha) for examples in sets]
    q = generalise(space, np.array([0.3, 0.7, *shares]), alpha, sets)
    assert q == pytest.approx(np.array(expected), rel=1e-10)


def test_unexplained_examples_without_noise_are_an_error(tmp_path):
    (tmp_path / "two.grammar").write_text("fitted Start:\n  low -> 1..10\n  high -> 90..100\n")
    grammar = load_grammar(tmp_path / "two.grammar")
    with pytest.raises(InputError, match=r"examples \[5, 95\].*alpha"):
        generalise(all_hypotheses(grammar), grammar.initial_theta, 1.0, [[5], [5, 95]])


def test_metrics_by_hand():
    p, yes, total = np.array([0.11, 0.19, 0.5, 0.95]), np.array([0, 2, 3, 1]), np.array([4, 4, 4, 1])
    scores = score_cells(p, yes, total)
    assert scores["log_likelihood"] == pytest.approx(binom.logpmf(yes, total, p).sum())
    assert scores["log_score"] == pytest.approx(plain.log_probability(p, yes, total) / 13)
    assert scores["r2_cells"] == pytest.approx(np.corrcoef(p, [0, 0.5, 0.75, 1])[0, 1] ** 2)
    assert scores["r2_binned"] == pytest.approx(np.corrcoef([0.15, 0.5, 0.95], [0.25, 0.75, 1])[0, 1] ** 2)
    # The cells of four responses have the variances 0, 1/3 and 1/4. That of one takes their mean, 7/36.
    noise = np.mean([0, 1 / 12, 1 / 16, 7 / 36])
    assert scores["noise_ceiling"] == pytest.approx(1 - noise / np.var([0, 0.5, 0.75, 1]))


def test_undefined_metrics_are_none():
    scores = score_cells(np.full(4, 0.3), np.array([0, 1, 1, 0]), np.ones(4, int))
    assert (scores["r2_cells"], scores["r2_binned"], scores["noise_ceiling"]) == (None, None, None)


def test_the_true_model_reaches_the_noise_ceiling_when_most_cells_have_one_response():
    """With 30 participants the gap has a standard deviation of 0.025, so it is averaged over 20 studies."""
    model, rng, gaps = Model(load_grammar("mixture")), np.random.default_rng(0), []
    terms = all_hypotheses(model.grammar).terms
    for _ in range(20):
        design = Observations.of(
            ResponseTable.made_up(model.universe, *model.universe.draw_experiment(30, rng))
        )
        asked = design.counts[1] > 0
        p = Predictor.in_space(model, design.stimuli, terms).predict(model.initial_estimates)[asked]
        total = design.counts[1][asked].astype(int)
        scores = score_cells(p, rng.binomial(total, p), total)
        gaps.append(scores["noise_ceiling"] - scores["r2_cells"])
    assert np.mean(total == 1) > 0.7 and abs(np.mean(gaps)) < 0.02
