"""Shepard's six types under the built-in grammars, with trees of every size."""

from functools import cache

import numpy as np
import pytest

from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.space import space_method
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses
from lotfit.specs.settings import FitSettings
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from tests import plain_boolean
from tests.support.models import differences

FRAME = plain_boolean.as_frame(np.random.default_rng(0), people=2)
TABLE = read_responses(FRAME, features=plain_boolean.FEATURES).table
DATA = Observations.of(TABLE)


@cache
def space_of(name):
    return space_method(applied_to(load_grammar(name), TABLE.universe)).build()


def prepared(name, **settings):
    space = space_of(name)
    model = FitSettings(**settings).completed(space.grammar).model(space.grammar)
    return (
        model,
        make_likelihood(model, space.terms, DATA),
        Predictor.in_space(model, DATA.stimuli, space.terms),
    )


def assert_gradient_is_right(likelihood, estimates):
    """Near the recursion limit the likelihood bends sharply, so the differences are extrapolated."""
    fine, coarse = (
        differences(lambda logs: likelihood.value(np.exp(logs)), np.log(estimates), step)
        for step in (1e-5, 2e-5)
    )
    assert likelihood.gradient(estimates)[1] == pytest.approx((4 * fine - coarse) / 3, abs=1e-5)


def plain_p_yes(name, learner):
    theta = dict(zip(space_of(name).grammar.fitted_labels, learner.theta, strict=True))
    mass = plain_boolean.prior(name, theta) ** learner.values["prior_exponent"]
    sequences = FRAME[FRAME["participant"] == "p0"].groupby("sequence")
    return np.concatenate([plain_boolean.p_yes(mass, rows) for _, rows in sequences])


@pytest.mark.parametrize("name", ["dnf", "boolean"])
def test_all_six_types_are_learnt(name):
    model, likelihood, _ = prepared(name)
    p_yes = likelihood.predict(model.initial_estimates)[:, 0]
    errors = np.abs(p_yes - TABLE.universe.sequences.shown.label).reshape(6, 64)
    assert errors[:, -8:] == pytest.approx(0.05, abs=0.005)
    if name == "boolean":
        # The reference is a mean over orders of the objects, and this is one order.
        assert errors.mean(axis=1) == pytest.approx([0.08, 0.14, 0.15, 0.16, 0.16, 0.25], abs=0.015)


@pytest.mark.parametrize(("name", "exponent"), [("boolean", 1), ("dnf", "fit"), ("conjunctions", 0.5)])
def test_both_forms_agree_with_the_formulas(name, exponent):
    model, likelihood, predictor = prepared(name, prior_exponent=exponent)
    estimates = Components(model).scattered(np.random.default_rng(1))
    expected = pytest.approx(plain_p_yes(name, model.learner(estimates)), rel=1e-9)
    assert likelihood.predict(estimates)[:, 0] == expected and predictor.predict(estimates)[:, 0] == expected
    assert_gradient_is_right(likelihood.whole, estimates)


@pytest.mark.parametrize("settings", [{"classes": 2}, {"decision": "sample"}, {"vary": ["Start", "lapse"]}])
def test_other_models_have_the_same_sums(settings):
    model, likelihood, predictor = prepared("dnf", **settings)
    estimates = model.initial_estimates
    likelihood.focus(estimates[None])
    assert_gradient_is_right(likelihood, estimates * 0.98)
    # People who do not differ are the one learner.
    estimates[len(estimates) - len(model.vary) :] = 1e-7
    expected = pytest.approx(plain_p_yes("dnf", model.central_learner(estimates)), abs=1e-5)
    assert likelihood.predict(estimates)[:, 0] == expected and predictor.predict(estimates)[:, 0] == expected
