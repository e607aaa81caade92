"""What fits say of how people differ, and which requests are refused."""

import pandas as pd
import pytest
from pytest import approx

from lotfit import InputError, Lab
from tests.support import variants as truth


@pytest.mark.parametrize("kind", ["classes", "sample-classes"])
def test_classes_and_their_members_are_recovered(variants, kind):
    fit, people = variants[kind], truth.people(kind)
    found = fit.population().set_index(["parameter", "class"])["mean"]
    assert found["share"].sort_index().tolist() == approx([2 / 3, 1 / 3], abs=0.08)
    assert found["Start.math"].sort_index().tolist() == approx(truth.CLASS_MATH, abs=0.12)
    chances = fit.participants().pivot_table("probability", "participant", "class")
    assert chances.sum(axis=1).tolist() == approx([1] * 30)
    assert (chances.idxmax(axis=1)[people.index] == people["class"]).sum() >= 28
    everyone = fit.summary().set_index("rule").loc["math", "mean"]
    assert everyone == approx(found["share"] @ found["Start.math"], abs=0.01)
    drawn = fit.to_arviz()["posterior"]["population"].mean(["chain", "draw"]).to_series()
    assert drawn["Start.math [class 2]"] == approx(found["Start.math", 2])


def test_the_effects_of_covariates_are_recovered(variants):
    found = variants["vary"].population().set_index(["parameter", "term"])
    child = f"group={truth.CHILD}"
    # The effect on the log odds of math is shared between the two rules' log weights.
    expected = {("Start.math", child): truth.CHILD_EFFECT / 2, ("lapse", "age"): truth.AGE_EFFECT}
    expected |= {("Start.interval", child): -truth.CHILD_EFFECT / 2, ("lapse", child): 0}
    for key, value in expected.items():
        assert abs(found.loc[key, "mean"] - value) < 3 * found.loc[key, "sd"] < 1, key


def test_each_participants_own_values_are_recovered(variants):
    found = variants["vary"].participants().pivot_table("mean", "participant", "parameter")
    people = truth.people("vary")
    assert found["Start.math"].corr(people["math"]) > 0.8 and found["lapse"].corr(people["lapse"]) > 0.8
    assert (found["Start.math"] + found["Start.interval"]).tolist() == approx([1] * 30)


@pytest.mark.parametrize("kind", ["sample", "sample-classes"])
def test_the_held_hypothesis_is_recovered(variants, kind):
    held = variants[kind].participant_hypotheses()
    held = held.assign(**{name: held[name].map(list).map(str) for name in ("examples", "negatives")})
    both = held.merge(truth.trials(kind).query("target == 1"), on=["participant", "examples", "negatives"])
    true_bits = ["".join(map(str, truth.MEMBERS[at].astype(int))) for at in both["held"]]
    right = (both["extension"] == true_bits).mean()
    assert len(both) == 30 * len(truth.SETS) and right > 0.9
    assert both["probability"].mean() == approx(right, abs=0.04)


def test_a_pooled_fit_has_no_results_on_people(variants):
    fit = variants["pooled"]
    assert fit.population().empty and fit.participants().empty and fit.participant_hypotheses().empty


def test_the_true_model_wins_on_held_out_people(lab, variants):
    fits = [variants["pooled"], variants["sample-classes"]]
    comparison = lab.compare(fits, folds=2, holdout="participants").wait(200)
    best, other = comparison.summary().to_dict("records")
    assert (
        best["fit"] == fits[1].name and other["log_score_difference"] < -5 * other["log_score_difference_se"]
    )
    # The folds are those that were scored: a fit to one fold's people gives the score of the other's.
    fold = comparison.folds().set_index("participant")["fold"]
    trials = truth.trials("sample-classes")
    halves = [
        lab.import_data(trials[trials["participant"].map(fold) == at], f"fold-{at}", domain=20).name
        for at in (0, 1)
    ]
    outside = lab.fit(halves[1], variants.grammar, chains=1, draws=10).wait(200).evaluate(halves[0])
    inside = comparison.by_fold().set_index(["fit", "fold"]).loc[(fits[0].name, 0), "log_score"]
    assert outside.overall()["log_score"].item() == approx(inside, abs=1e-5)


@pytest.fixture(scope="module")
def refusing(new_store, variants):
    """A store without a worker, with datasets that suit only some models."""
    trials = truth.trials("vary").query("target < 3").drop(columns="held")
    is_odd = trials["participant"] == "p7"
    flawed = {
        "gappy": trials["age"].mask(is_odd),
        "twofold": trials["age"] + is_odd * trials["target"],
        "wordy": trials["age"].astype(str).mask(is_odd, "ten"),
        "constant": 3,
    }
    counts = pd.DataFrame({"examples": "4 8", "target": [2, 3], "yes": [1, 4], "total": 5})
    with Lab.connect(new_store()) as lab:
        lab.import_data(trials.assign(**flawed), "trials", domain=20)
        lab.import_data(counts, "counts", domain=20)
        lab.import_data(truth.trials("ratings"), "ratings", domain=20, scale="1..7")
        yield lab


@pytest.mark.parametrize(
    ("dataset", "settings", "message"),
    [
        ("counts", {"vary": "lapse"}, "--vary needs to know who gave each answer"),
        ("counts", {"classes": 2}, "--classes needs to know who gave each answer"),
        ("counts", {"decision": "sample"}, "--decision sample needs to know who gave each answer"),
        ("ratings", {"decision": "sample"}, "these data are ratings"),
        ("trials", {"decision": "sample", "slope": 2}, "no slope under --decision sample"),
        ("trials", {"vary": "lapse", "sampler": "mh"}, "--vary needs --sampler nuts"),
        ("trials", {"vary": "Strat"}, "'Strat' cannot vary.*'Start'"),
        ("trials", {"covariate": "age"}, "--covariate needs --vary"),
        ("trials", {"vary": "lapse", "covariate": "height"}, "no attribute 'height'.*'age'"),
        ("trials", {"vary": "lapse", "covariate": "gappy"}, "no value for participant 'p7'"),
        ("trials", {"vary": "lapse", "covariate": "twofold"}, "has more for participant 'p7'"),
        ("trials", {"vary": "lapse", "covariate": "wordy"}, "mostly numbers.*'ten', from participant 'p7'"),
        ("trials", {"vary": "lapse", "covariate": "constant"}, "the same for everyone"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_queued(
    refusing, variants, dataset, settings, message
):
    settings = {"grammar": variants.grammar, **settings}
    with pytest.raises(InputError, match=message):
        refusing.fit(dataset, **settings)
    with pytest.raises(InputError, match=message):
        refusing.recover(like=dataset, **settings)
    assert refusing.jobs().empty
