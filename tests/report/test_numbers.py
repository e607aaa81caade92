"""What the report prints and draws is what the fit found."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lotfit.model.stimuli import ExampleSet
from lotfit.queueing.reports import choose_stimuli
from lotfit.report import bars, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.report.typicality import trimmings, typicality_figure


@pytest.fixture(scope="module")
def fits(small_fits, searched):
    return small_fits | {"compositional": searched}


@pytest.fixture(scope="module")
def page(lab, fits, read_page, tmp_path_factory):
    return read_page(lab.report(list(fits.values()), tmp_path_factory.mktemp("report")))


@pytest.fixture(scope="module")
def fit(small_fits):
    return small_fits["independent"]


@pytest.fixture(scope="module")
def results(fit):
    return ShownFit.of(fit._results())


def assert_rounds_to(cells, values):
    """Each printed number is within half of its last digit."""
    printed = [part.replace(",", "").replace("−", "-") for cell in cells for part in cell.split(" to ")]
    for text, value in zip(printed, values, strict=True):
        digits, _, exponent = text.partition("e")
        last_digit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        assert float(text) == approx(value, abs=0.5001 * last_digit)


def segments(line):
    """Return the ends of each segment, with shape (segments, 2 ends, x and y)."""
    return line.get_xydata().reshape(-1, 3, 2)[:, :2]


def corners(patch, count=4):
    return patch.get_path().vertices.reshape(-1, count + 1, 2)[:, :count]


def test_scores(page, fits):
    (rows,) = page.rows("scores")
    assert rows[0][3:] == [
        "Responses",
        "Log likelihood",
        "Log score",
        "Baseline",
        "r2_cells",
        "Noise ceiling",
        "r2_binned",
    ]
    printed = {(row[0], row[1].lower()): row[3:] for row in rows[1:]}
    assert len(printed) == 6
    for fit in fits.values():
        for stage, score in fit.scores().set_index("stage").iterrows():
            names = "responses log_likelihood log_score baseline r2_cells noise_ceiling r2_binned"
            assert_rounds_to(printed[fit.name, stage], score[names.split()])
            title = "R² of cells {r2_cells:.3f}, ceiling {noise_ceiling:.3f}; of bins {r2_binned:.3f}"
            words = page.figure(f"{fit.grammar}-agreement")
            heading = {"initial": "Initial weights", "map": "MAP weights"}[stage]
            assert words[words.index(heading) + 1] == title.format(**score).replace("-", "−")


def test_estimates_and_their_flags(page, fits):
    names = "initial map mean sd q05 q95 r_hat ess_bulk ess_tail"
    for fit, rows in zip(fits.values(), page.rows("estimates"), strict=True):
        printed, summary = {row[0]: row[1:] for row in rows}, fit.summary()
        for _, row in summary.iterrows():
            is_flagged = pd.notna(row["flag"])
            assert_rounds_to(printed[row["rule"] + "\xa0†" * is_flagged], row[names.split()])
            assert any(name.startswith(f"† {row['rule']}: {row['flag']}") for name in printed) == is_flagged
    assert "multiples of 10 †" in page.figure("independent-rules")


def test_warnings_intervals_coverage_and_settings(page, fits):
    fit = fits["compositional"]
    assert fit.warnings()
    assert all(warning in page.text for warning in fit.warnings())
    assert "intervals generalise over participants" in page.text and "clustered" not in page.text
    assert "90% over participants" in page.figure("independent-rules")
    coverage = fit.coverage()
    medians = coverage["coverage_initial"].median(), coverage["coverage_map"].median()
    assert "{:.3f} under the initial weights and {:.3f} under the MAP".format(*medians) in page.text
    assert f"MAP weights, median {medians[1]:.3f}" in page.figure("coverage")
    assert "search_steps20000" in page.text and "excludetypicality:3" in page.text


def test_the_page_refers_to_nothing_but_itself_and_its_figures(page):
    addresses = [value for name, value in page.attributes if name in ("src", "href", "srcset")]
    anchors = {f"#{value}" for name, value in page.attributes if name == "id"}
    assert {each for each in addresses if not each.startswith("data:")} <= anchors | set(page.figures)
    assert not re.search(r"url\(|@import", page.text)


def test_box_plots_hold_the_percentiles_and_the_points_behind_r2_binned(results, fit):
    cells = fit.predictions().eval("share = yes / total")
    panels = fit.plot(kind="agreement").axes
    for axes, stage in zip(panels, ["initial", "map"], strict=True):
        groups = cells.groupby(np.floor(cells[f"p_{stage}"] * 10))
        expected = groups["share"].quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()
        _, whiskers, _, _, medians, means = axes.lines
        assert segments(whiskers)[:, 0, 0] == approx((expected.index + 0.5) / 10)
        assert segments(whiskers)[..., 1] == approx(expected[[0.05, 0.95]].to_numpy())
        assert corners(axes.patches[0])[:, :2, 1] == approx(expected[[0.25, 0.75]].to_numpy())
        assert segments(medians)[:, 0, 1] == approx(expected[0.5].to_numpy())
        assert means.get_xydata() == approx(groups[[f"p_{stage}", "share"]].mean().to_numpy())
        assert np.corrcoef(means.get_xydata().T)[0, 1] ** 2 == approx(results.scores["r2_binned"][stage])


def test_each_violin_and_interval_lies_beside_its_own_name(fit):
    draws, summary = fit.draws().groupby("rule")["probability"], fit.summary()
    named = []
    for axes in fit.plot().axes:
        labels = axes.get_yticklabels()
        shapes = axes.patches[0].get_path().vertices.reshape(len(labels), -1, 2)[:, :-1]
        for text, shape, interval in zip(labels, shapes, segments(axes.lines[0]), strict=True):
            named.append(rule := text.get_text().removesuffix(" †").replace(" ", "_"))
            own, row = draws.get_group(rule), summary.set_index("rule").loc[rule]
            assert shape[:, 1].mean() == approx(text.get_position()[1]) == interval[0, 1]
            assert [shape[:, 0].min(), shape[:, 0].max()] == approx(own.quantile([0.001, 0.999]).tolist())
            width = np.abs(shape[:, 1] - interval[0, 1])
            assert np.average(shape[:, 0], weights=width) == approx(own.mean(), abs=0.15 * own.std())
            assert interval[:, 0].tolist() == [row["q05"], row["q95"]]
    assert sorted(named) == sorted(summary["rule"])


def test_lambda0_is_the_probability_of_math_in_each_fit(lab, small_fits):
    (axes,) = lab.plot(small_fits.values(), width="double").axes
    for text, mean, fit in zip(
        axes.get_yticklabels(), axes.lines[1].get_xdata(), small_fits.values(), strict=True
    ):
        assert fit.name in text.get_text()
        assert mean == approx(fit.draws().query("rule == 'math'")["probability"].mean())


def test_bars_show_the_best_and_worst_sets(fit):
    sets = fit.evaluate().by("examples")
    # Each person gave 30 responses to a set.
    doubt = (sets["responses"] / 30) ** -0.5
    ranked = sets.loc[[*(sets["rmse"] + doubt).nsmallest(2).index, *(sets["rmse"] - doubt).nlargest(2).index]]
    assert ranked["responses"].min() > 30 and ranked.index[0] != sets["rmse"].idxmin()
    panels = fit.plot(kind="sets").axes
    for axes, row, reason in zip(panels, ranked.itertuples(), ["Best"] * 2 + ["Worst"] * 2, strict=True):
        examples = ", ".join(map(str, row.examples))
        assert (
            axes.get_title("left")
            == f"{reason}: {{{examples}}}, RMSE {row.rmse:.3f}, {row.responses} responses"
        )
        cells = fit.predictions().groupby("examples").get_group(row.examples)
        people, model = (corners(patch)[:, 1:3].mean(axis=1) for patch in axes.patches)
        assert people == approx(np.column_stack([cells["target"], cells["yes"] / cells["total"]]))
        assert model[cells["target"] - 1] == approx(cells[["target", "p_map"]].to_numpy())


def test_a_chosen_set_that_nobody_saw_shows_the_models_prediction(lab, odd):
    (chosen,) = choose_stimuli(lab._session, [odd.fit._results()], [[6, 12]])
    (profile,) = bars.chosen_profiles(ShownFit.of(odd.fit._results()), ExampleSet((6, 12)), chosen)
    assert profile.p_yes == approx(odd.fit.predict([6, 12]).generalisation["p_yes"].to_numpy())
    assert np.isnan(profile.shares).all()


def test_traces_are_the_draws_of_the_worst_estimates(results, fit):
    summary, draws = fit.summary(), fit.draws()
    assert {summary["r_hat"].idxmax(), summary["ess_bulk"].idxmin()} <= set(results.traces)
    for at, chains in results.traces.items():
        own = draws[draws["rule"] == summary["rule"][at]].pivot(index="chain", columns="draw")["probability"]
        assert np.array_equal(chains, own[results.trace_steps])


def test_typicality_is_drawn_as_the_rule_saw_it(lab, odd):
    trials = odd.trials.query("group == 'A'")
    agreeing = trials.groupby(["examples", "target", "response"])["response"].transform("size")
    expected = np.sort(np.log(agreeing / 9).groupby(trials["participant"]).sum())
    (trimming,) = trimmings(lab._session.filtered(odd.dataset, ["keep:group=A", "typicality:1"]))
    assert [*trimming.removed, *sorted(trimming.kept)] == approx(expected.tolist())
    with style.house_style():
        (axes,) = typicality_figure(Canvas(), trimming).axes
    kept, removed = (patch.get_data() for patch in axes.patches)
    cut = axes.lines[0].get_xdata()[0]
    assert expected[0] < cut < expected[1]
    assert kept.values[kept.edges[:-1] >= cut].sum() == 8
    assert (removed.values - removed.baseline)[removed.edges[1:] <= cut].sum() == 1


def test_each_rule_on_typicality_gets_a_histogram(lab, odd):
    rules = ["typicality:1", "typicality:1", "typicality:below=-5000"]
    found = list(trimmings(lab._session.filtered(odd.dataset, rules)))
    assert [(len(each.kept), len(each.removed)) for each in found] == [(11, 1), (10, 1), (10, 0)]
    assert found[-1].cuts == [-5000]
    (uncut,) = trimmings(lab._session.filtered(odd.dataset, ["keep:group=B"]))
    assert (len(uncut.kept), uncut.cuts) == (3, [])
