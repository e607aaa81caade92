"""Every kind of model works with everything that can be done with a fit."""

import warnings

import arviz
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import norm

from lotfit import InputError
from tests.store.populating import RECURSIVE
from tests.support import variants as truth

KINDS = [name for name in truth.FITS if name != "pooled"]
BRIEF = {"chains": 1, "draws": 10, "warmup": 20}


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def fit(variants, kind):
    return variants[kind]


def estimates_of(fit):
    return fit.summary().set_index("rule")


def log_score(fit):
    return fit.scores().set_index("stage").loc["map", "log_score"]


def shown_last(fit):
    """An example set of the data, with negatives if any has them, and its cells."""
    cells = fit.predictions()
    examples, negatives = max(zip(cells["examples"], cells["negatives"], strict=True), key=lambda it: it[1])
    return examples, negatives, cells[(cells["examples"] == examples) & (cells["negatives"] == negatives)]


def test_predict_gives_the_stored_predictions_and_the_hypotheses_of_sql(lab, fit):
    examples, negatives, cells = shown_last(fit)
    prediction = fit.predict(examples, negatives=negatives, top=19)
    assert (prediction.examples, prediction.negatives) == (examples, negatives)
    assert prediction.generalisation["p_yes"].tolist() == approx(cells["p_map"].tolist(), abs=1e-5)
    query = "SELECT * FROM best_hypotheses(%s, %s::integer[], 19, %s::integer[])"
    in_sql = lab.sql(query, [fit.name, list(examples), list(negatives)])
    first, second = (each.set_index("expression")["posterior"] for each in (in_sql, prediction.hypotheses))
    assert first.to_dict() == approx(second.to_dict())


def test_evaluate_agrees_with_the_fit(lab, fit, kind):
    evaluation = fit.evaluate()
    assert evaluation.overall()["log_score"].item() == approx(log_score(fit), abs=1e-6)
    assert evaluation.by("n_examples")["responses"].sum() == len(truth.trials(truth.FITS[kind][0]))
    if kind == "means":
        return
    by_person, by_group = evaluation.by("participant"), evaluation.by("group").set_index("group")
    for parts in (by_person, by_group):
        assert np.average(parts["log_score"], weights=parts["responses"]) == approx(log_score(fit), abs=1e-4)
    trials = truth.trials(truth.FITS[kind][0]).query("group == 'adult'")
    adults = lab.import_data(trials, f"adults-{kind}", domain=20, scale="1..7" if kind == "ratings" else None)
    elsewhere = fit.evaluate(adults.name).overall()["log_score"].item()
    assert elsewhere == approx(by_group.loc["adult", "log_score"], abs=1e-4)


@pytest.mark.parametrize("holdout", ["sets", "participants"])
def test_held_out_scores_are_close_to_the_fitted_one(lab, fit, kind, holdout):
    if (kind, holdout) == ("means", "participants"):
        with pytest.raises(InputError, match="participants"):
            lab.compare([fit], folds=2, holdout=holdout)
        return
    comparison = lab.compare([fit], folds=2, holdout=holdout).wait(200)
    # A held-out set may score better, since the person's other sets have shown who they are.
    gain = 0.02 if holdout == "sets" and len(fit.population()) else 0.002
    assert -0.06 < comparison.summary()["log_score"].item() - log_score(fit) < gain


def test_a_simulation_is_as_probable_as_the_data(lab, fit, kind):
    replica = lab.simulate(f"replica-{kind}", fit=fit)
    assert replica.responses == fit.scores()["responses"][0]
    score = fit.evaluate(replica.name).overall()["log_score"].item()
    assert score == approx(log_score(fit), abs=0.2 if kind in ("ratings", "means") else 0.04)


def test_a_recovery_takes_the_fits_model_and_map_as_its_truth(lab, fit):
    found = lab.recover(fit=fit, replicates=1, **BRIEF).wait(200).replicates()
    maps = [*fit.summary()["map"], *fit.population()["map"]]
    assert sorted(found["truth"]) == approx(sorted(maps))
    math = found.set_index("rule").loc["math"]
    assert math["mean"] == approx(math["truth"], abs=4 * estimates_of(fit).loc["math", "sd"])


def test_an_extension_keeps_the_draws_and_differs_little(fit, kind):
    longer, draws = fit.extend(10).wait(200), fit.settings["draws"]
    before, after = (each.to_arviz()["posterior"].to_dataset() for each in (fit, longer))
    assert after.sizes["draw"] == draws + 10 and after.isel(draw=slice(draws)).equals(before)
    if kind == "means":
        with pytest.raises(InputError, match="too few participants"):
            longer.difference(fit)
    else:
        gaps = longer.difference(fit)
        assert gaps["difference"].tolist() == approx(
            (longer.summary()["mean"] - fit.summary()["mean"]).tolist()
        )
        assert gaps["clustered_se"].notna().all()


def test_the_export_holds_what_the_model_has(fit, kind, tmp_path):
    files = {path.stem: pd.read_csv(path) for path in fit.export(tmp_path)}
    people = {"population", "participants"} if "classes" in kind or kind == "vary" else set()
    held = {"participant_hypotheses"} if "sample" in kind else set()
    assert set(files) == {"estimates", "draws", "predictions", "hypotheses", *people, *held}
    assert files["estimates"]["mean"].tolist() == approx(fit.summary()["mean"].tolist())
    assert not files["predictions"][["examples", "negatives"]].stack().str.contains("-").any()
    for name in {"participants", "participant_hypotheses"} & set(files):
        assert "'" + truth.FIRST in set(files[name]["participant"])


def test_loo_accepts_the_log_likelihood_by_participant(fit, kind):
    if kind == "means":
        with pytest.raises(InputError, match="no log likelihood by participant"):
            fit.to_arviz(log_likelihood=True)
        return
    tree, own = fit.to_arviz(log_likelihood=True), fit.evaluate().by("participant").set_index("participant")
    means = tree["log_likelihood"]["responses"].mean(["chain", "draw"]).to_series()
    at_map = own["log_score"] * own["responses"]
    assert means.to_dict() == approx(at_map.to_dict(), abs=2)
    with warnings.catch_warnings():
        # So few draws leave the Pareto tails rough.
        warnings.simplefilter("ignore")
        loo = arviz.loo(fit.to_inference_data(log_likelihood=True))
    assert -30 < getattr(loo, "elpd_loo" if hasattr(loo, "elpd_loo") else "elpd") - at_map.sum() < 0


def test_the_exponents_and_the_slope_are_recovered(lab, variants, tmp_path):
    # Fitted weights could make up for any prior exponent.
    (grammar := tmp_path / "fixed.grammar").write_text(truth.GRAMMAR.replace("fitted", "fixed"))
    dataset, settings = truth.FITS["exponents"]
    found = estimates_of(lab.fit(variants.dataset(dataset), grammar, **truth.QUICK, **settings).wait(200))
    for name, value in truth.EXPONENTS.items():
        assert abs(found.loc[name, "mean"] - value) < 3 * found.loc[name, "sd"] < 0.6 * value, name


def test_negatives_change_the_predictions_as_they_should(variants):
    cells = variants["negatives"].predictions()
    assert set(cells["negatives"]) == {(), *truth.NEGATIVES.values()}
    for shown, own in cells.groupby(["examples", "negatives"]):
        expected = truth.p_yes(truth.posterior(*shown) @ truth.MEMBERS)
        assert own["p_initial"].tolist() == approx(expected.tolist(), abs=1e-6)


def test_a_strong_prior_narrows_the_posterior(variants):
    weak, strong = (estimates_of(variants[name]).loc["multiples_of_5"] for name in ("negatives", "prior"))
    # Dirichlet(200, 200, 200, 200) alone has an sd of 0.0153.
    assert strong["sd"] < 0.018 and strong["sd"] < weak["sd"] and strong["mean"] == approx(0.25, abs=0.02)


@pytest.mark.parametrize("kind", ["ratings", "means"])
def test_ratings_are_scored_by_their_density(fit, kind):
    assert estimates_of(fit).loc["rating_sd", "mean"] == approx(truth.RATING_SD, abs=0.01)
    ratings = (truth.trials(kind)["response"].to_numpy().reshape(-1, len(truth.SETS), 20) - 1) / 6
    expected = [truth.p_yes(truth.posterior(each) @ truth.MEMBERS) for each in truth.SETS]
    scores = fit.scores().set_index("stage")
    assert scores.loc["initial", "log_score"] == approx(norm.logpdf(ratings, expected, 0.2).mean(), abs=1e-5)
    assert scores["noise_ceiling"].isna().all()


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ("sample", {"decision": "sample", "classes": 2, "size_exponent": "fit"}),
        pytest.param(
            "ratings",
            {"vary": "lapse", "covariate": "age", "prior_exponent": 0.8, "prior": 3},
            marks=pytest.mark.long,
        ),
    ],
)
@pytest.mark.long
def test_a_searched_grammar_is_refined(lab, variants, tmp_path, data, settings):
    (grammar := tmp_path / "recursive.grammar").write_text(RECURSIVE)
    search = {"search_steps": 500, "search_keep": 10, "refine": True, "refine_rounds": 1}
    fit = lab.fit(variants.dataset(data), grammar, **BRIEF, **search, **settings).wait(200)
    assert fit.evaluate().overall()["log_score"].item() == approx(log_score(fit), abs=1e-6)
    examples, negatives, cells = shown_last(fit)
    prediction = fit.predict(examples, negatives=negatives)
    assert prediction.generalisation["p_yes"].tolist() == approx(cells["p_map"].tolist(), abs=1e-5)
    unseen = fit.predict([5, 15], negatives=[2]).hypotheses
    assert unseen["members"][0] == (5, 10, 15, 20)
    assert lab.compare([fit], folds=2).wait(200).summary()["log_score"].item() == approx(
        log_score(fit), abs=0.15
    )
    assert lab.simulate(f"searched-{data}", fit=fit).responses == len(truth.trials(data))
    assert len(lab.recover(fit=fit, replicates=1).wait(200).summary()) > len(fit.summary())
    assert fit.check().set_index("check").loc["cell_spread", "flagged"], "this grammar has no intervals"
