import pandas as pd
import pytest

from lotfit.cli.fit_summary import share
from lotfit.cli.plain import plain


def test_a_summary_prints_the_stored_numbers_with_one_interval(cli, searched):
    fit = searched
    result = cli("summary", fit.name)
    coverage = fit.coverage()

    for row in fit.summary().itertuples():
        values = f"{row.initial:.4f} {share(row.map)} {share(row.mean)} {share(row.q05)}–{share(row.q95)}"
        assert f"{row.rule} {values}" in result.prose.replace(" * ", " ")
    assert "clustered" not in result.prose
    for row in fit.scores().itertuples():
        scores = f"{row.log_score:.4f} {row.baseline:.4f} {row.r2_cells:.3f} "
        scores += f"{row.noise_ceiling:.3f} {row.r2_binned:.3f}"
        assert f"{row.stage} {row.log_likelihood:,.1f} {scores}" in result.prose
    initial, at_map = coverage["coverage_initial"].median(), coverage["coverage_map"].median()
    assert f"Median coverage: {initial:.3f} initial, {at_map:.3f} at the MAP." in result.prose
    assert fit.warnings()
    for words in (*fit.warnings(), "intervals generalise over participants"):
        assert words in result.prose
    assert max(map(len, result.out.splitlines())) <= 80


def test_a_summary_in_json(cli, small_fits):
    fit = small_fits["independent"]
    record = cli("summary", fit.name, "--json").json

    estimates = pd.DataFrame(record["estimates"]).astype(dict.fromkeys(["use", "use_q05", "use_q95"], float))
    pd.testing.assert_frame_equal(estimates, fit.summary(), check_exact=True)
    assert sorted(record["excluded_participants"]) == sorted(fit.exclusions()["participant"])
    assert record["median_coverage"] is None
    assert "multiples_of_10: cannot be told from" in cli("summary", fit.name).prose


def test_evaluate_picks_the_table_that_was_asked_for(cli, small, small_fits):
    fit = small_fits["mixture"]

    def rows(*options):
        return cli("evaluate", fit.name, *options, "--json").json

    log_score = fit.scores().set_index("stage")["log_score"]["map"]
    assert f"log_score {log_score:.4f}" in cli("evaluate", fit.name).prose
    assert len(rows("--by", "participant", "--dataset", small)) == 40
    assert rows("--exclude", "typicality:10")[0]["responses"] == 30 * 450
    assert sum(row["responses"] for row in rows("--calibration")) == 37 * 450
    assert [type(row["examples"]) for row in rows("--worst", 2)] == [list, list]
    assert "only one" in cli("evaluate", fit.name, "--calibration", "--worst", 2).refusal


def test_difference_is_the_first_less_the_second(cli, small, small_fits):
    trimmed = small_fits["mixture"]
    options = "--grammar", "mixture", "--preset", "quick", "--name", "untrimmed", "--wait", "--json"
    everyone = cli("fit", small, *options).json

    math = cli("difference", "untrimmed", trimmed.name, "--level", 0.5, "--json").json[0]

    assert math["difference"] == pytest.approx(
        everyone["estimates"][0]["mean"] - trimmed.summary()["mean"][0]
    )
    assert math["high"] - math["difference"] == pytest.approx(0.68 * math["clustered_se"], rel=0.01)


def test_a_comparison_can_be_picked_up_by_name(cli, small_fits):
    worse, better = (small_fits[grammar].name for grammar in ("mixture", "independent"))
    options = "--folds", 2, "--holdout", "participants", "--name", "by people"

    best, other = cli("compare", worse, better, *options, "--json").json

    assert (best["fit"], other["fit"]) == (better, worse)
    gap = f"{other['log_score'] - best['log_score']:+.4f} ({other['log_score_difference_se']:.4f})"
    text = cli("wait", "by people").prose
    assert "held-out participants: 2 folds" in text
    assert f"{worse} {other['log_score']:.4f} {gap} {other['r2_cells']:.3f}" in text


def test_simulate_records_the_weights_that_it_was_given(cli):
    options = "--grammar", "mixture", "--weight", "math=3", "--lapse", 0.2, "--participants", 2, "--seed", 7
    truth = cli("simulate", "weighted", *options, "--json").json["provenance"]["simulated"]
    assert (truth["theta"]["Start"]["math"], truth["lapse"], truth["seed"]) == (0.75, 0.2, 7)


def test_predict_uses_a_fits_map(cli, small_fits):
    fit = small_fits["independent"]
    theta = fit.summary().set_index("rule")["map"]

    (best,) = cli("predict", 2, 46, 78, 94, "--fit", fit.name, "--top", 1, "--json").json["hypotheses"]

    assert (best["expression"], best["prior"]) == ("even", pytest.approx(theta["math"] * theta["even"]))
    assert "not both" in cli("predict", 16, "--fit", fit.name, "--grammar", "mixture").refusal


def test_predict_under_a_searched_fit_shows_its_coverage(cli, searched):
    fit = searched
    worst = fit.coverage().nsmallest(1, "coverage_map").iloc[0]
    coverage = cli("predict", *worst["examples"], "--fit", fit.name, "--json").json["coverage"]
    text = cli("predict", *worst["examples"], "--fit", fit.name).prose
    assert f"Coverage: the hypotheses at hand hold {coverage:.3f} of the posterior. q leaves out" in text


def test_a_recovery_says_that_its_people_are_identical(cli):
    options = "--grammar", "mixture", "--participants", 2, "--replicates", 2, "--preset", "quick"
    assert "Warning: This recovery simulates identical people" in cli("recover", *options).prose
    assert "identical people" in cli("recover", *options, "--json").json["warnings"][0]


def test_power_and_design_print_their_results(cli, small_fits):
    fit = small_fits["mixture"].name
    chosen = cli("design", fit, "--sets", 4, "--targets", 5, "--out", "d.csv", "--json").json
    assert len(chosen["stimuli"]) == 20 and chosen["gains"][0]["gain"] > 1
    assert f"The pilot's stimuli {chosen['gains'][0]['gain']:.1f}" in cli("summary", chosen["design"]).prose
    asked = "power", fit, "--participants", "20,50", "--effect", "math=0.1", "--design", "d.csv"
    rows = cli(*asked, "--json").json
    assert [(row["participants"], row["nonterminal"], row["rule"]) for row in rows] == [
        (size, "Start", rule) for size in (20, 50) for rule in ("math", "interval")
    ]
    assert rows[0]["se"] > rows[2]["se"] and rows[0]["power"] < rows[2]["power"] and rows[1]["power"] is None
    assert f"needs {rows[0]['needed']:,} participants in each group" in cli(*asked).prose
    assert "should be a number" in cli("power", fit, "--effect", "math=large").refusal


def test_a_sweep_reads_its_values_as_typed(cli, lab, small_fits, tmp_path):
    fit = small_fits["mixture"]
    options = "--alpha", "0.7, 0.8", "--exclude", "none", "--exclude", "typicality:3 + keep:trial=1..200"
    rows = cli("sweep", fit.name, *options, "--json", "--plot", "sweep.svg").json
    rules = [[], ["typicality:3", "keep:trial=1..200"]]
    assert rows == plain(fit.sweep(alpha=[0.7, 0.8], exclude=rules).summary()) and len(rows) == 8
    assert ">alpha 0.7, exclude none<" in (tmp_path / "sweep.svg").read_text("utf-8")
    first = rows[0]
    assert f"0.7 none {first['mean']:.3f} [{first['q05']:.3f}," in cli("sweep", fit.name, *options).prose
    assert "0.7 & none &" in cli("sweep", fit.name, *options, "--table", "latex").out
    assert "needs values to try" in cli("sweep", fit.name).refusal


def test_a_sweep_shows_what_finished_and_then_fails(cli, small_fits):
    result = cli("sweep", small_fits["mixture"].name, "--draws", 20, "--max-draws", "20,8000")
    assert result.status == 1 and "scores of 1 fit." in result.out and "did not converge" in result.err


def test_a_refit_without_exclusions(cli, lab, small_fits):
    settings = cli("refit", small_fits["mixture"].name, "--exclude", "none", "--no-refine", "--json").json[
        "settings"
    ]
    assert settings == small_fits["mixture"].settings | {"exclude": []}
