"""A fit repeated: on other data, in a sweep, and for each group."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lotfit import GrammarError, InputError, JobError
from tests.support.variants import CHILD, trials

CLOCKS = Path(__file__).parents[1] / "examples/clocks"
SHORT = {"chains": 2, "draws": 100}
NUMBERS = ["mean", "sd", "q05", "q95"]


def key(fit):
    return fit._detail().key


@pytest.fixture
def two_datasets(idle_lab):
    frame = trials("negatives")
    idle_lab.import_data(frame[:480], "three people", domain=20)
    idle_lab.import_data(frame, "thirty people", domain=20)


@pytest.mark.parametrize(
    ("chosen", "changes"),
    [
        ({}, {}),
        ({"draws": 500, "alpha": 0.8, "seed": 3, "exclude": ["typicality:1"]}, {"lapse": "fit"}),
        ({"max_draws": 900, "intervals": "independent"}, {}),
        ({"preset": "quick", "chains": 3}, {"preset": "paper"}),
        ({"preset": "paper"}, {"preset": "standard"}),
        ({"vary": ["lapse"]}, {"vary": []}),
        ({"exclude": ["typicality:1"]}, {"exclude": []}),
    ],
)
def test_a_refit_is_the_fit_that_typing_it_all_would_give(idle_lab, two_datasets, variants, chosen, changes):
    again = idle_lab.fit("three people", variants.grammar, **chosen).refit("thirty people", **changes)
    typed = idle_lab.fit("thirty people", variants.grammar, **chosen | changes)
    assert again == typed and again.settings == typed.settings


def test_a_small_pilots_intervals_are_not_handed_on(idle_lab, two_datasets, variants):
    pilot = idle_lab.fit("three people", variants.grammar)
    assert pilot.settings["intervals"] != "participants" == pilot.refit("thirty people").settings["intervals"]


def test_a_refit_takes_its_rules_from_the_new_data(idle_lab):
    shown = pd.DataFrame({"trial": [1, 2], "label": [1, 0], "response": 1})
    idle_lab.import_data(shown.assign(participant="a", color=["red", "blue"]), "first", features="color")
    idle_lab.import_data(shown.assign(participant="b", color=["red", "green"]), "both", onto="first")
    assert idle_lab.fit("first", "conjunctions").refit("both") == idle_lab.fit("both", "conjunctions")
    similarity = idle_lab.fit("first", "conjunctions", lapse=1, guess="exemplar")
    assert similarity.refit("both").grammar == "exemplar"
    with pytest.raises(InputError, match="has no rules, so another lapse or guess needs a --grammar"):
        similarity.refit(lapse=0.5)


def test_only_new_inputs_need_the_primitives_again(idle_lab, tmp_path):
    shutil.copytree(CLOCKS, tmp_path, dirs_exist_ok=True)
    frame, primitives = pd.read_csv(tmp_path / "clocks.csv"), tmp_path / "clocks.py"
    idle_lab.import_data(frame, "few", inputs="hour,dots", choices="1..12")
    idle_lab.import_data(frame[:1].assign(participant="late", sequence="new", hour=700), "all", onto="few")
    fit = idle_lab.fit("few", tmp_path / "clocks.grammar", primitives=primitives)
    assert len(fit.sweep(alpha=[0.7, 0.8]).fits) == 2
    with pytest.raises(GrammarError, match="--primitives"):
        fit.refit("all")
    assert fit.refit("all", primitives=primitives).dataset == "all"


@pytest.fixture(scope="module")
def fit(lab, variants):
    rules = ["participants:p3"]
    return lab.fit(variants.dataset("vary"), variants.grammar, name="refits", exclude=rules, **SHORT).wait(
        120
    )


@pytest.fixture(scope="module")
def sweep(fit):
    return fit.sweep(alpha=[0.5, "0.50", "fit"], exclude=[[], ["participants:p3", "typicality:10%"]]).wait(
        120
    )


def test_a_sweep_has_the_fit_of_every_combination(lab, fit, sweep, variants):
    summary = sweep.summary()
    combinations = summary.groupby(["alpha", "exclude"], sort=False)
    both = "participants:p3 + typicality:10%"
    assert [name for name, _ in combinations] == [(0.5, "none"), (0.5, both), ("fit", "none"), ("fit", both)]
    for ((alpha, rules), rows), own in zip(combinations, sweep.fits, strict=True):
        exclude = [] if rules == "none" else rules.split(" + ")
        typed = lab.fit(fit.dataset, variants.grammar, alpha=alpha, exclude=exclude, **SHORT).wait(120)
        assert key(typed) == key(own) and set(rows["fit"]) == {own.name} and "p3" not in own.name
        assert rows[NUMBERS].to_numpy() == approx(typed.summary()[NUMBERS].to_numpy())
        assert set(rows["log_score"]) == {typed.scores().set_index("stage")["log_score"]["map"]}
    assert fit.sweep(alpha=["fit"], exclude="none").fits == [sweep.fits[2]]


def test_a_sweeps_table_and_figure_hold_its_numbers(sweep):
    math = sweep.summary().query("estimate == 'Start.math'")
    table = sweep.table(estimate=["math", "alpha"], labels={"none": "nobody"})
    for row in math.itertuples():
        cells = f"{row.mean:.3f} [{row.q05:.3f}, {row.q95:.3f}]"
        assert f"| {row.alpha} | {row.exclude.replace('none', 'nobody')} | {cells} |" in table
    assert "| Start: math | alpha, fitted |" in table and table.count("| – |") == 2
    assert "different responses do not say which model is better" in table
    estimates, scores, _ = sweep.plot(estimate="math").axes
    assert estimates.lines[1].get_xdata() == approx(math["mean"].to_numpy())
    assert estimates.lines[0].get_xdata()[1::3] == approx(math["q95"].to_numpy())
    assert scores.lines[1].get_xdata() == approx(math["log_score"].to_numpy())
    assert estimates.get_yticklabels()[0].get_text() == "alpha 0.5, exclude none"


def test_a_sweep_shows_what_moves_most_and_no_mirror_image(sweep):
    own = sweep.summary().query("estimate != 'Start.interval'").groupby("estimate")
    moved = own["mean"].agg(np.ptp).nlargest(4).index
    shown = [axes.get_xlabel() for axes in sweep.plot().axes[:4]]
    assert shown == [name.replace(".", ": ").replace("_", " ") for name in moved]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "needs values to try"),
        ({"alpha": []}, "alpha has no values"),
        ({"alpha": [0.5, 2]}, "alpha is 2"),
        ({"seed": range(10**12)}, "seed has more than 200 values"),
        ({"alfa": [0.5]}, "no setting 'alfa'"),
        ({"seed": range(15), "chains": range(1, 15)}, "210 combinations, and the limit is 200"),
        ({"exclude": ["typicality:1", "rt:below=200"]}, "With exclude rt:below=200: .* Nothing was queued"),
    ],
)
def test_a_sweep_with_a_mistake_queues_nothing(idle_lab, two_datasets, variants, values, message):
    fit = idle_lab.fit("thirty people", variants.grammar)
    with pytest.raises(InputError, match=message):
        fit.sweep(**values)
    assert len(idle_lab.jobs()) == 1


def test_a_fit_that_fails_is_named_and_the_others_are_shown(fit):
    sweep = fit.sweep(draws=20, max_draws=[20, 8000])
    with pytest.raises(JobError, match="did not converge"):
        sweep.wait(120)
    assert set(sweep.summary()["max_draws"]) == {8000}
    assert f"Warning: {sweep.fits[0].name} is left out. The chains did not converge" in sweep.table().replace(
        "\\", ""
    )


@pytest.fixture(scope="module")
def groups(lab, fit, variants):
    rules = [["participants:p3", f"keep:group={name}"] for name in (CHILD, "adult")]
    return [lab.fit(fit.dataset, variants.grammar, exclude=own, **SHORT).wait(120) for own in rules]


def test_the_difference_of_groups_is_that_of_their_fits(lab, fit, groups, tmp_path):
    frame = groups[0].difference(groups[1], level=0.9)
    assert fit.difference(by="group", level=0.9).equals(frame) and frame["low"][0] > 0
    latex = fit.difference(
        by="group", level=0.9, table="latex", plot=tmp_path / "a.svg", labels={"adult": "old"}
    )
    math = frame.iloc[0]
    assert (
        "math & {first:.3f} & {second:.3f} & {difference:.3f} & {{[}}{low:.3f}, {high:.3f}".format(**math)
        in latex
    )
    assert r"Estimate & group $<$i$>$child$<$/i$>$ & group old & Difference & 90\% interval" in latex
    assert "less group old" in (tmp_path / "a.svg").read_text("utf-8")
    start = lab.plot(groups, kind="difference", level=0.9, nonterminal="Start").axes[0]
    drawn = frame.set_index("rule").loc[[text.get_text() for text in start.get_yticklabels()]]
    assert start.lines[0].get_xdata().reshape(-1, 3)[:, :2] == approx(drawn[["low", "high"]].to_numpy())


def test_groups_and_fits_are_drawn_side_by_side(lab, fit, groups):
    summaries = [own.summary().set_index("rule") for own in groups]
    for figure in (fit.plot(by="group"), lab.plot(groups, kind="rules")):
        axes = figure.axes[1]
        rules = [text.get_text().replace(" ", "_").removesuffix("_†") for text in axes.get_yticklabels()]
        for dots, summary in zip(axes.lines[1::2], summaries, strict=True):
            assert dots.get_xdata() == approx(summary["mean"][rules].to_numpy())
    (axes,) = fit.plot(by="group", estimate="multiples_of_3").axes
    assert axes.lines[1].get_xdata() == approx([summary["mean"]["multiples_of_3"] for summary in summaries])


def test_how_people_differ_can_be_drawn_beside_a_fit_that_lacks_it(lab, fit, variants):
    (axes,) = lab.plot([fit, variants["vary"]], estimate="lapse.sd").axes
    spread = variants["vary"].population().query("parameter == 'lapse' and term == 'sd'")["mean"].item()
    assert axes.lines[1].get_xdata() == approx([np.nan, spread], nan_ok=True)


def test_a_difference_needs_two_groups(fit, groups):
    with pytest.raises(InputError, match="two groups, but 'n_examples' has '1', '2', '3'"):
        fit.difference(by="n_examples")
    for arguments in ({}, {"other": groups[0], "by": "group"}):
        with pytest.raises(InputError, match="Give either another fit"):
            fit.difference(**arguments)
