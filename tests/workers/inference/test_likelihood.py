import numpy as np
import pytest

from lotfit import InputError
from lotfit.model.assembly import Model
from lotfit.model.extensions import members_from_words
from lotfit.reading.grammars import load_grammar
from lotfit.universes import grammar_from_text
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.mode import find_mode
from lotfit_workers.inference.posterior import LogRatios, Whitened, all_but_largest
from lotfit_workers.inference.recursion import RunawayPenalty
from tests import plain
from tests.support.models import all_hypotheses, differences, fast_model

GRAMMARS = ["mixture", "independent", "compositional"]
FITTED = dict.fromkeys(["alpha", "lapse", "guess"], "fit")
TWO_HALVES = "domain 10\nfitted Start:\n  low -> 1..5\n  high -> 6..10\n"


def random_cells(rng, domain=100, sets=35):
    """More sets than one block of lanes, of several lengths, with repeated examples and unasked cells."""
    example_sets = [(3, 3, 3)] + [
        tuple(rng.integers(1, domain + 1, rng.integers(1, 6)).tolist()) for _ in range(sets - 1)
    ]
    total = rng.integers(0, 6, (sets, domain))
    return example_sets, rng.binomial(total, 0.3), total


def plain_p_yes(space, theta, example_sets, noise):
    probabilities = space.grammar.probabilities(theta)
    prior = np.array([probabilities[tree].prod() for tree in space.trees()])
    return plain.p_yes(
        members_from_words(space.words, space.grammar.universe.size), prior, example_sets, **noise
    )


@pytest.mark.parametrize("name", GRAMMARS)
@pytest.mark.parametrize("noise_is_fitted", [False, True])
def test_predictions_and_value_match_the_plain_model(spaces, name, noise_is_fitted):
    space, rng, noise = spaces[name], np.random.default_rng(1), {"alpha": 0.7, "lapse": 0.2, "guess": 0.3}
    example_sets, yes, total = random_cells(rng)
    theta = Components(Model(space.grammar)).scattered(rng)
    likelihood, _ = fast_model(space, example_sets, yes, total, **(FITTED if noise_is_fitted else noise))
    estimates = np.append(theta, list(noise.values())) if noise_is_fitted else theta
    expected = plain_p_yes(space, theta, example_sets, noise)
    assert likelihood.predict(estimates) == pytest.approx(expected, rel=1e-11)
    assert likelihood.value(estimates) == pytest.approx(plain.log_probability(expected, yes, total), 1e-12)


@pytest.mark.parametrize("domain", [2, 64, 150])
def test_other_domains_and_tiny_probabilities(tmp_path, domain):
    (tmp_path / "other.grammar").write_text(f"extends independent\ndomain {domain}")
    space = all_hypotheses(load_grammar(tmp_path / "other.grammar"))
    example_sets, yes, total = random_cells(np.random.default_rng(2), domain, sets=4)
    example_sets[0], theta = (2,) * 50, space.grammar.initial_theta
    noise = {"alpha": 0.999, "lapse": 0.0}
    predicted = fast_model(space, example_sets, yes, total, **noise)[0].predict(theta)
    assert predicted == pytest.approx(plain_p_yes(space, theta, example_sets, noise), rel=1e-10, abs=0)


@pytest.mark.parametrize("name", GRAMMARS)
@pytest.mark.parametrize("noise", [{}, FITTED, {"guess": "fit"}], ids=["none", "all", "guess"])
def test_gradients_match_finite_differences(spaces, name, noise):
    space, rng = spaces[name], np.random.default_rng(3)
    likelihood, layout = fast_model(space, *random_cells(rng), **noise)
    components = layout.of(layout.scattered(rng))
    density = LogRatios(likelihood, layout, all_but_largest(layout, components))
    geometry = find_mode(likelihood, layout, rng, [layout.model.initial_estimates]).geometry
    for each, point in [
        (density, density.ratios(components)),
        (Whitened(likelihood, layout, geometry), rng.standard_normal(len(geometry.mode))),
    ]:
        value, gradient = each.gradient(point)
        assert value == pytest.approx(each.value(point), rel=1e-13)
        assert gradient == pytest.approx(differences(each.value, point), rel=1e-6, abs=2e-6)


def test_the_runaway_penalty_starts_where_derivations_may_not_end():
    text = "fitted A:\n  more -> union(B, B)\n  end -> {1}\nfitted B:\n  back -> union(A, A)\n  stop -> {2}\n"
    penalty = RunawayPenalty(grammar_from_text("mutual", text))
    # The mean offspring matrix has the eigenvalue 2 * sqrt(more * back).
    assert penalty(np.array([0.3, 0.7, 0.8, 0.2]))[0] == 0
    theta = np.array([0.45, 0.55, 0.8, 0.2])
    assert penalty(theta)[0] == pytest.approx(0.5 * (0.2 / 0.05) ** 2)
    slopes = differences(lambda logs: penalty(np.exp(logs))[0], np.log(theta))
    assert penalty(theta)[1] == pytest.approx(slopes, rel=1e-6)


@pytest.mark.parametrize(
    ("examples", "yes", "noise", "message"),
    [
        ((1, 9), 0, {}, r"No hypothesis contains all of the examples \[1, 9\]"),
        ((1,), 1, {"lapse": 0.0}, r"answered yes to 6 given \[1\].*lapse above 0"),
        ((1,), 0, {"guess": 1.0}, r"answered no to 1 given \[1\]"),
    ],
)
def test_impossible_data_are_named(examples, yes, noise, message):
    space = all_hypotheses(grammar_from_text("halves", TWO_HALVES))
    model = fast_model(space, [examples], np.full((1, 10), yes), np.ones((1, 10)), alpha=1.0, **noise)
    with pytest.raises(InputError, match=message):
        find_mode(*model, np.random.default_rng(0))
