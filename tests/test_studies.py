"""Users' grammars, simulation, recovery, comparison and refinement."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from lotfit import InputError
from lotfit.model.folds import assign_folds
from tests import plain

TUTORIAL = re.findall(r"```grammar\n(.*?)```", Path("docs/how-to/writing-a-grammar.md").read_text(), re.S)[:3]
FITTED_NOISE = dict.fromkeys(["alpha", "lapse", "guess"], "fit")


@pytest.mark.long
def test_compare_picks_the_generating_grammar_from_the_tutorials(lab, tmp_path):
    paths = [tmp_path / f"{name}.grammar" for name in ("mine", "derived", "recursive")]
    for path, text in zip(paths, TUTORIAL, strict=True):
        path.write_text(text)
    for path in paths:
        dataset = lab.simulate(f"from {path.stem}", path, participants=20, preset="quick", refine=False).name
        fits = [lab.fit(dataset, rival, preset="quick", draws=20, refine=False) for rival in paths]
        table = lab.compare(fits, folds=3).wait().summary()
        assert table["fit"][0] == f"{dataset}/{path.stem}"
        assert (table["log_score_difference"][1:] < -3 * table["log_score_difference_se"][1:]).all()
        assert table["log_score"][0] > table["baseline_log_score"][0]


@pytest.mark.parametrize("holdout", ["sets", "participants"])
def test_held_out_scores_equal_fitting_without_the_fold(lab, small, holdout):
    fit = lab.fit(small, "mixture", preset="quick")
    scores = lab.compare([fit], folds=2, holdout=holdout).wait().by_fold()
    data = lab._session.filtered(small, []).observations
    fold = assign_folds(data, holdout, 2, 0)
    yes, total = (
        [
            np.bincount(data.cell, column * (fold == each), data.counts[0].size).reshape(-1, 100)
            for each in (0, 1)
        ]
        for column in (data.yes, data.total)
    )
    sets = [stimulus.examples for stimulus in data.stimuli]
    grid, posterior = plain.mixture_quadrature(sets, yes[1], total[1], points=1000)
    p_yes = plain.p_yes(plain.MEMBERS, plain.independent_prior(grid[posterior.argmax()]), sets)
    assert scores["responses"][0] == total[0].sum()
    assert scores["log_score"][0] == pytest.approx(
        plain.log_probability(p_yes, yes[0], total[0]) / total[0].sum(), abs=1e-5
    )
    rate = yes[1].sum() / total[1].sum()
    assert scores["baseline_log_score"][0] == pytest.approx(
        plain.log_probability(rate, yes[0], total[0]) / total[0].sum()
    )


def test_reorderings_share_a_fold(lab):
    sets = [f"{a} {b}" for a in range(1, 7) for b in range(1, 7) if a != b]
    lab.import_data(pd.DataFrame({"examples": sets, "target": 1, "yes": 1, "no": 1}), "reorderings")
    data = lab._session.filtered("reorderings", []).observations
    folds = dict(
        zip([shown.examples for shown in data.stimuli], assign_folds(data, "sets", 5, 0), strict=True)
    )
    assert len(folds) == 30 and all(folds[a, b] == folds[b, a] for a, b in folds)
    assert np.bincount(list(folds.values())).tolist() == [6] * 5


def test_fits_of_different_data_are_not_compared(lab, small, small_fits):
    with pytest.raises(InputError, match="different data"):
        lab.compare([small_fits["mixture"], lab.fit(small, "mixture", preset="quick")])


def test_known_noise_and_weights_are_recovered(lab):
    truth = {"alpha": 0.75, "lapse": 0.25, "guess": 0.2}
    dataset = lab.simulate("noisy", weights={"math": 3, "even": 9, "primes": 5}, participants=200, **truth)
    truth |= {"math": 0.75, "even": 9 / 56, "primes": 5 / 56}
    assert dataset.provenance["simulated"]["theta"]["Math"]["even"] == pytest.approx(truth["even"])
    fit = lab.fit("noisy", preset="quick", **FITTED_NOISE).wait()
    found = fit.summary().set_index("rule").loc[list(truth)]
    assert ((found["mean"] - pd.Series(truth)).abs() < 3.5 * found["sd"]).all() and (found["sd"] < 0.02).all()
    # Simulated responses are independent, so clustering them changes little.
    assert (found["clustered_se"] / found["sd"]).between(0.75, 1.3).all()
    stored = lab.sql(
        "SELECT parameter, avg(value) FROM parameter_samples WHERE fit = %s GROUP BY 1", [fit.name]
    )
    assert stored.set_index("parameter")["avg"].to_dict() == pytest.approx(found["mean"][:3].to_dict())


def test_a_difference_between_groups_is_found(lab):
    fits = [
        lab.fit(
            lab.simulate(f"group {math}", "mixture", weights={"math": math}, participants=60, seed=math).name,
            "mixture",
            preset="quick",
        )
        for math in (3, 1)
    ]
    lab.wait(fits)
    gap = fits[0].difference(fits[1], level=0.999).iloc[0]
    assert 0 < gap["low"] < 0.25 < gap["high"]


def test_simulating_from_a_fit_keeps_its_design(lab, small_fits):
    fit = small_fits["compositional"]
    lab.simulate("from a fit", fit=fit)
    keyed = lambda frame: frame.set_index([frame["examples"].map(tuple), "target"]).sort_index()  # noqa: E731
    cells, expected = (
        keyed(lab.sql("SELECT * FROM cells WHERE dataset = 'from a fit'")),
        keyed(fit.predictions()),
    )
    assert cells["total"].to_dict() == expected["total"].to_dict()
    mean = expected["total"] * expected["p_map"]
    assert ((cells["yes"] - mean) ** 2 / (mean * (1 - expected["p_map"]))).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.long
def test_intervals_cover_truths_from_the_prior(lab, tmp_path):
    (tmp_path / "mine.grammar").write_text(TUTORIAL[0])
    settings = {"chains": 1, "draws": 200, "warmup": 50, "intervals": "independent", **FITTED_NOISE}
    recovery = lab.recover(tmp_path / "mine.grammar", participants=2, replicates=100, **settings).wait()
    summary, replicates = recovery.summary(), recovery.replicates()
    assert len(summary) == 17 and summary["covered_90"].mean() == pytest.approx(0.9, abs=0.03)
    assert (summary["bias"].abs() < 4 * summary["bias_se"]).all()
    assert min(kstest(ranks, "uniform").pvalue for _, ranks in replicates.groupby("rule")["rank"]) > 1e-4


def test_a_recovery_of_a_recursive_grammar_has_one_summed_space(lab, tmp_path):
    (tmp_path / "recursive.grammar").write_text(
        "domain 12\nmax_nodes 9\nfitted Set:\n    union -> union(Set, Set) [0.3]\n    one -> One\n"
        "fixed One:\n    {n} for n in 1..12\n"
    )
    settings = {"weights": {"union": 0.5}, "participants": 6, "replicates": 2, "preset": "quick", "draws": 50}
    recovery = lab.recover(tmp_path / "recursive.grammar", **settings).wait(120)
    assert lab.sql("SELECT summed FROM spaces WHERE space = %s", [recovery._detail().space_id])[
        "summed"
    ].item()
    assert recovery.settings["intervals"] == "participants" and recovery.settings["max_draws"] is None
    assert recovery.replicates().query("rule == 'union'")["mean"].tolist() == pytest.approx(
        [1 / 3] * 2, abs=0.1
    )


def test_a_grammar_with_nothing_to_fit_in_another_domain(lab, tmp_path):
    path = tmp_path / "rigid.grammar"
    path.write_text("extends mixture\ndomain 30\nfixed Start:\n")
    assert lab.simulate("thirty", path, participants=6).domain == 30
    fit = lab.fit("thirty", path, preset="quick").wait()
    assert fit.summary().empty and fit.draws().empty
    assert [text.split()[0] for text in fit.warnings()] == ["noise_ceiling"]
    assert fit.scores()["log_score"].nunique() == 1
    assert {len(bits) for bits in fit.hypotheses()["extension"]} == {30}


@pytest.mark.long
def test_a_refined_fit_stands_for_the_whole_grammar(lab, small, tmp_path):
    parent = lab.fit(small, "compositional", preset="quick", draws=20, refine=False).wait()
    refined = parent.refine().wait()
    row = lab.sql("SELECT * FROM fits JOIN space_errors USING (fit) WHERE fit = %s", [refined.name]).iloc[0]
    assert row["parent"] == parent.name and row["q_error"] < 0.03 and 0 < row["q_noise"] < 0.05
    assert f"whole grammar by {row['q_error']:.3f}" in lab.report([refined], tmp_path).read_text()
    hypotheses, examples = refined.hypotheses(), refined.predictions()["examples"][0]
    assert hypotheses["extension"].is_unique and hypotheses["log_prior"].is_monotonic_decreasing

    prediction = refined.predict(examples)
    stored = refined.predictions()[:10].merge(prediction.generalisation, on="target")
    assert stored["p_yes"].tolist() == pytest.approx(stored["p_map"].tolist(), abs=1e-5)
    in_sql = lab.sql("SELECT * FROM best_hypotheses(%s, %s::int[])", [refined.name, list(examples)])
    assert in_sql["expression"].tolist() == prediction.hypotheses["expression"].tolist()
    assert in_sql["posterior"].tolist() == pytest.approx(prediction.hypotheses["posterior"].tolist())

    weights = dict(zip(refined.summary()["rule"], refined.summary()["map"], strict=True))
    whole = lab.predict([15, 71], "compositional", weights=weights, preset="quick").generalisation["q"]
    assert np.sqrt(((refined.predict([15, 71]).generalisation["q"] - whole) ** 2).mean()) < 0.015
    with pytest.raises(InputError, match="sampled mass"):
        refined.predict(examples, prior_exponent=0.5)
