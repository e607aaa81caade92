"""Posterior predictive checks flag what a model misses, and little else."""

from itertools import combinations

import numpy as np
from pytest import approx

from lotfit.model.choices import YES_OR_NO
from lotfit.model.responding.average import Average
from lotfit.query.patterns import Patterns
from tests.support import variants as truth


def flagged(fit):
    checks = fit.check()
    assert (checks["finding"].notna() == checks["flagged"]).all()
    return checks[checks["flagged"]].set_index("check")["finding"].to_dict()


def test_a_pooled_fit_of_people_who_differ_is_flagged(variants):
    # The hypotheses are of like size, so these people differ in what they accept, and not in how much.
    assert "a hypothesis of their own" in flagged(variants["pooled"])["within_set_pattern"]


def test_the_pattern_is_the_mean_product_over_two_people_and_two_targets(variants):
    data = variants["pooled"]._results().observations()
    data = data.take((data.participant < 4) & (data.target < 6) & (np.arange(len(data.total)) % 7 > 0))
    errors = np.random.default_rng(0).normal(size=len(data.total))
    at = dict(zip(zip(data.stimulus, data.participant, data.target, strict=True), errors, strict=True))
    products = [
        np.prod([at.get((stimulus, person, target), np.nan) for person in two for target in targets])
        for stimulus in range(len(truth.SETS))
        for two in combinations(range(4), 2)
        for targets in combinations(range(1, 6), 2)
    ]
    assert Patterns(data)(errors) == approx(np.nanmean(products) / np.mean(errors**2) ** 2)


def test_people_with_their_own_yes_rates_are_flagged(lab, variants):
    truth_settings = {"vary": "guess", "lapse": 0.5, "like": variants.dataset("negatives")}
    data = lab.simulate("own-rates", variants.grammar, **truth_settings)
    fit = lab.fit(data.name, variants.grammar, lapse="fit", guess="fit", **truth.QUICK).wait(200)
    findings = flagged(fit)
    assert "differ in yes rate more" in findings["participant_spread"]
    assert "go together more than the model allows" in findings["within_set_agreement"]


def test_true_models_are_seldom_flagged(variants):
    """A check flags the truth about once in 200 times, and here are over 50."""
    kinds = [kind for kind in truth.FITS if kind not in ("pooled", "prior")]
    assert sum(len(flagged(variants[kind])) for kind in kinds) <= 1


def test_a_fit_of_its_own_simulation_is_not_flagged(lab, variants):
    replica = lab.simulate("pooled-replica", fit=variants["pooled"])
    assert flagged(lab.fit(replica.name, variants.grammar, **truth.QUICK).wait(200)) == {}


def test_the_observed_values_are_those_of_the_data(variants):
    checks, trials = variants["negatives"].check(), truth.trials("negatives")
    observed = checks.groupby("check")["observed"].agg(list)
    # Negative examples are not counted.
    rates = trials.groupby(trials["examples"].str.count(",") + 1)["response"].mean()
    assert observed["yes_rate"] == approx(rates.tolist())
    assert checks["n_examples"].dropna().tolist() == [1, 2, 3]
    assert observed["participant_spread"] == approx([trials.groupby("participant")["response"].mean().std()])


def test_published_means_have_no_checks_of_people(variants):
    assert set(variants["means"].check()["check"]) == {"cell_spread", "yes_rate"}


def test_single_trials_are_drawn_as_the_binomial_draws_them():
    """So a seed gives the dataset that it always gave."""
    p_yes, total = np.random.default_rng(0).random(5000), np.ones(5000, int)
    drawn = Average(YES_OR_NO).draw(p_yes[:, None], total, np.zeros(5000, bool), {}, np.random.default_rng(1))
    assert (drawn == np.random.default_rng(1).binomial(total, p_yes)).all()
