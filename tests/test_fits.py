import json
import sys

import arviz_stats
import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError, InputError, JobError, Lab, NotFoundError
from tests import plain

TOY = pd.DataFrame({"examples": ["16"], "target": [15], "yes": [1], "no": [9]})


def plain_predictions(cells, theta):
    prior = plain.independent_prior(theta["math"], theta)
    sets = list(dict.fromkeys(map(tuple, cells["examples"])))
    grid = dict(zip(sets, plain.p_yes(plain.MEMBERS, prior, sets), strict=True))
    return np.array([grid[tuple(row.examples)][row.target - 1] for row in cells.itertuples()])


def test_stored_predictions_and_scores_match_the_plain_model(small_fits):
    fit = small_fits["independent"]
    cells, summary, scores = (
        fit.predictions(),
        fit.summary().set_index("rule"),
        fit.scores().set_index("stage"),
    )
    assert cells["total"].sum() == 37 * 450
    for stage in ("initial", "map"):
        expected = plain_predictions(cells, summary[stage])
        assert cells[f"p_{stage}"].to_numpy() == pytest.approx(expected, rel=1e-10)
        log_score = plain.log_probability(expected, cells["yes"], cells["total"]) / cells["total"].sum()
        assert scores.loc[stage, "log_score"] == pytest.approx(log_score, rel=1e-10)
    assert cells["p_mean"].between(cells["p_q05"] - 1e-6, cells["p_q95"] + 1e-6).mean() > 0.99


def test_the_summary_describes_the_draws(small_fits):
    fit = small_fits["independent"]
    draws, summary = fit.draws(), fit.summary().set_index("rule")
    by_rule = draws.groupby("rule", sort=False, observed=True)["probability"]
    described = {"mean": by_rule.mean(), "sd": by_rule.std(), "q05": by_rule.quantile(0.05)}
    for column, values in described.items():
        assert summary[column].to_dict() == pytest.approx(values.to_dict())
    sums = draws.groupby(["chain", "draw", "nonterminal"], observed=True)["weight"].transform("sum")
    assert (draws["weight"] / sums).to_numpy() == pytest.approx(draws["probability"].to_numpy())
    assert arviz_stats.rhat(fit.to_arviz())["theta"].values == pytest.approx(summary["r_hat"].to_numpy())
    assert summary.loc["ends_with_0", "flag"] == "cannot be told from multiples_of_10, contains_0"
    assert pd.isna(summary.loc["even", "flag"])


def test_another_connection_picks_a_fit_up_by_name(store_url, small_fits):
    with Lab.connect(store_url) as other:
        pd.testing.assert_frame_equal(other.get_fit("small/mixture").draws(), small_fits["mixture"].draws())
        with pytest.raises(NotFoundError, match="small/mixture"):
            other.get_fit("small/mixtur")


@pytest.mark.parametrize("settings", [{}, {"sampler": "mh", "draws": 5000}], ids=["nuts", "mh"])
def test_the_toy_example_through_the_store(lab, settings):
    lab.import_data(TOY, "toy")
    fit = lab.fit("toy", "mixture", **settings).wait()
    math = fit.summary().iloc[0]
    assert math["mean"] == pytest.approx(0.683, abs=4 * 0.159 / np.sqrt(math["ess_bulk"]))
    assert pd.isna(math["clustered_se"]) and fit.scores()["r2_cells"].isna().all()


def test_a_short_fit_says_not_to_trust_it(lab, small):
    warnings = lab.fit(small, "independent", chains=2, draws=10, warmup=0).wait().warnings()
    assert any("chains disagree" in text for text in warnings)
    assert any("Too few effective draws" in text for text in warnings)


@pytest.mark.parametrize(
    ("grammar", "schedule"), [("mixture", [4, 10_000, 10_000]), ("independent", [10, 50_000, 50_000])]
)
def test_the_paper_preset(idle_lab, grammar, schedule):
    idle_lab.import_data(TOY, "toy")
    settings = idle_lab.fit("toy", grammar, preset="paper").settings
    assert [settings[name] for name in ("sampler", "chains", "draws", "warmup")] == ["mh", *schedule]


def test_mistakes_are_refused_before_anything_is_queued(idle_lab):
    idle_lab.import_data(TOY, "toy")
    idle_lab.import_data(TOY, "narrow", domain=20)
    for dataset, settings, error, message in [
        ("toy", {"grammar": "independant"}, InputError, "independent"),
        ("toys", {}, NotFoundError, "toys"),
        ("narrow", {}, GrammarError, "domain 1..20"),
        ("toy", {"alpha": 0}, InputError, "alpha is 0"),
        ("toy", {"lapse": float("nan")}, InputError, "lapse is nan"),
        ("toy", {"lapse": 0, "guess": "fit"}, InputError, "guess cannot be fitted"),
        ("toy", {"chains": 0}, InputError, "chains is 0"),
        ("toy", {"draws": 10**7}, InputError, "Too many draws"),
        ("toy", {"seed": -1}, InputError, "seed is -1"),
        ("toy", {"sampler": "gibbs"}, InputError, "'nuts' or 'mh'"),
        ("toy", {"chain": 2}, InputError, "no setting 'chain'"),
        ("toy", {"exclude": ["typicality:1"]}, InputError, "participants"),
    ]:
        with pytest.raises(error, match=message):
            idle_lab.fit(dataset, **settings)
    assert idle_lab.jobs().empty


def test_results_of_an_unfinished_fit_say_how_to_wait(idle_lab):
    idle_lab.import_data(TOY, "toy")
    fit = idle_lab.fit("toy")
    for method in (fit.summary, fit.draws, fit.predictions, fit.evaluate, fit.warnings):
        with pytest.raises(JobError, match="still queued.*lotfit wait toy/independent"):
            method()


def test_examples_that_alpha_one_cannot_explain_fail_with_the_cause(lab, tmp_path):
    (tmp_path / "ends.grammar").write_text("fitted Start:\n  low -> 1..10\n  high -> 90..100\n")
    lab.import_data(TOY.assign(examples="5 95"), "far apart")
    with pytest.raises(JobError, match=r"No hypothesis contains all of the examples \[5, 95\]"):
        lab.fit("far apart", tmp_path / "ends.grammar", alpha=1).wait()


def test_export(small_fits, tmp_path):
    fit = small_fits["compositional"]
    tables = {path.stem: pd.read_csv(path) for path in fit.export(tmp_path)}
    assert tables["draws"]["probability"].tolist() == fit.draws()["probability"].tolist()
    assert tables["estimates"]["map"].tolist() == fit.summary()["map"].tolist()
    assert tables["predictions"]["p_map"].tolist() == fit.predictions()["p_map"].tolist()
    listed = tables["hypotheses"].set_index("expression")["extension"]
    assert len(listed) == len(fit.hypotheses()) and listed["map(x, 1..domain)"] == "{1..100}"


def test_an_export_lists_members_and_names_its_fit(small_fits, tmp_path):
    first, second = small_fits["mixture"], small_fits["independent"]

    def origin():
        return json.loads((tmp_path / "fit.json").read_text())

    assert first.export(tmp_path) == first.export(tmp_path)
    assert (origin()["fit"], origin()["settings"]) == (first.name, first.settings)
    interval = pd.read_csv(tmp_path / "hypotheses.csv").set_index("expression").loc["range(3, 6)"]
    assert (interval["extension"], json.loads(interval["members"])) == ("{3..6}", [3, 4, 5, 6])

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=f"estimates.csv.*came from the fit {first.name!r}"):
        second.export(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    (tmp_path / "fit.json").unlink()
    with pytest.raises(InputError, match="did not write"):
        second.export(tmp_path)
    # Files that would come out the same are no loss.
    assert first.export(tmp_path) and origin()["fit"] == first.name


def test_an_export_that_is_interrupted_changes_nothing(small_fits, tmp_path):
    def interrupt(frame, event, _):
        if event == "call" and str(frame.f_locals.get("destination")).endswith("predictions.csv"):
            raise KeyboardInterrupt

    small_fits["mixture"].export(tmp_path)
    (tmp_path / "estimates.csv").write_text("as it was")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for folder in (tmp_path, tmp_path / "new"):
        sys.setprofile(interrupt)
        with pytest.raises(KeyboardInterrupt):
            small_fits["mixture"].export(folder)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_installed_arviz_takes_the_draws(lab, small, tmp_path):
    import arviz
    import matplotlib.pyplot as plt
    import xarray

    fit = lab.fit(small, "mixture", lapse="fit", preset="quick", name="for arviz").wait()
    data, tree = fit.to_inference_data(), fit.to_arviz()

    summary = arviz.summary(data, round_to="none").loc[["theta[math]", "theta[interval]", "lapse"]]
    for column in ("mean", "sd", "r_hat", "ess_bulk"):
        assert summary[column].tolist() == pytest.approx(fit.summary()[column].tolist())
    assert arviz.plot_trace(data).shape == (3, 2)
    plt.close("all")
    data.to_netcdf(tmp_path / "data.nc")
    xarray.testing.assert_equal(arviz.from_netcdf(tmp_path / "data.nc").posterior, data.posterior)
    assert isinstance(tree, xarray.DataTree)
    tree.to_netcdf(tmp_path / "tree.nc")
    xarray.testing.assert_equal(xarray.load_datatree(tmp_path / "tree.nc"), tree)
