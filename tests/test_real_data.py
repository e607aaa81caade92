"""The paper's analysis on the paper's data, through the store and its workers, at the default settings."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import intervals
from benchmarks.groups import Crowd
from benchmarks.halves import fit_halves
from tests import plain

TRIM = ["typicality:31"]
TRIMMED = [6, 10, 26, 65, 81, 104, 105, 112, 114, 120, 123, 136, 137, 149, 217, 236]
TRIMMED += [270, 289, 308, 314, 321, 359, 367, 409, 414, 425, 452, 462, 561, 572, 605]


pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def paper(lab, real_data):
    return lab.import_data(real_data / "bigelow2016_trials.csv.gz", "paper")


@pytest.fixture(scope="module")
def fits(lab, paper):
    queued = {
        name: lab.fit("paper", name, exclude=TRIM) for name in ("mixture", "independent", "compositional")
    }
    lab.wait(queued.values())
    return queued


@pytest.fixture(scope="module")
def searched(lab, paper):
    """The paper's method, with shorter chains than its own."""
    return lab.fit(
        "paper", "compositional", exclude=TRIM, preset="paper", chains=2, draws=50, warmup=50
    ).wait()


def estimates(fit, nonterminal=None):
    summary = fit.summary().set_index("rule")
    return summary if nonterminal is None else summary[summary["nonterminal"] == nonterminal]


def ranking(fit, nonterminal):
    return estimates(fit, nonterminal)["map"].sort_values(ascending=False)


def test_the_trimmed_data(lab, paper, fits):
    assert (paper.responses, paper.participants, paper.example_sets) == (272_700, 606, 255)
    assert sorted(map(int, fits["mixture"].exclusions()["participant"])) == TRIMMED
    lowest = lab.sql("SELECT * FROM participants WHERE dataset = 'paper' ORDER BY typicality LIMIT 1").iloc[0]
    assert (lowest["participant"], round(lowest["typicality"], 3)) == ("217", -431.980)
    cells = fits["mixture"].predictions()
    assert (len(cells), cells["total"].sum(), cells["yes"].sum()) == (25_499, 258_750, 79_583)


@pytest.mark.parametrize(
    ("grammar", "stage", "printed"),
    [
        ("mixture", "initial", "0.5 -65941.612 -0.5865 0.3598 0.9712 0.771"),
        ("independent", "initial", "0.5 -65941.612 -0.5865 0.3598 0.9712 0.771"),
        ("mixture", "map", "0.663 -65095.4 -0.5833 0.393 0.963 0.771"),
        ("independent", "map", "0.679 -51408.6 -0.5304 0.581 0.966 0.771"),
    ],
)
def test_reference_scores_to_every_printed_digit(fits, grammar, stage, printed):
    scores = fits[grammar].scores().set_index("stage").loc[stage]
    values = [estimates(fits[grammar]).loc["math", stage]]
    values += scores[["log_likelihood", "log_score", "r2_cells", "r2_binned", "noise_ceiling"]].tolist()
    expected = printed.split()
    assert [f"{a:.{len(b.split('.')[1])}f}" for a, b in zip(values, expected, strict=True)] == expected


def test_the_mixture_posterior_and_its_clustered_error(lab, fits):
    cells = fits["mixture"].predictions().assign(examples=lambda frame: frame["examples"].map(tuple))
    yes, total = (cells.pivot(index="examples", columns="target", values=name) for name in ("yes", "total"))
    counts = yes.fillna(0).to_numpy(), total.fillna(0).to_numpy()
    mean, sd = plain.moments(*plain.mixture_quadrature(list(yes.index), *counts, points=1000))
    assert (round(mean, 4), round(sd, 4)) == (0.6633, 0.0038)
    math = estimates(lab.fit("paper", "mixture", exclude=TRIM, preset="paper").wait()).loc["math"]
    assert math["mean"] == pytest.approx(mean, abs=4 * sd / np.sqrt(math["ess_bulk"]))
    assert math["sd"] == pytest.approx(sd, rel=4 / np.sqrt(2 * math["ess_bulk"]))
    assert math["clustered_se"] == pytest.approx(0.020, abs=0.001)


def test_the_default_errors_are_over_participants(lab, real_data, fits):
    rules = estimates(fits["independent"]).loc[["math", "even", "multiples_of_11", "odd"]]
    assert rules["sd"].tolist() == pytest.approx([0.018, 0.012, 0.012, 0.0065], rel=0.12)
    lab.import_data(real_data / "bigelow2016_counts.tsv", "counts")
    of_counts = lab.fit("counts", preset="quick").wait()
    assert estimates(of_counts).loc["math", "sd"] == pytest.approx(0.025, rel=0.2)


def test_a_difference_allows_for_people_whom_two_datasets_share(lab, real_data, paper):
    trials = pd.read_csv(real_data / "bigelow2016_trials.csv.gz").query("id < 60")
    for name, rows in (("low targets", trials["target"] <= 50), ("high targets", trials["target"] > 50)):
        lab.import_data(trials[rows], name)
    lab.import_data(trials.query("target > 50").assign(id=lambda rows: rows["id"] + 1000), "other ids")
    low, high, other = (
        lab.fit(name, "mixture").wait() for name in ("low targets", "high targets", "other ids")
    )
    paired, unpaired = (low.difference(second)["clustered_se"][0] for second in (high, other))
    assert paired < 0.6 * unpaired
    assert unpaired == pytest.approx(np.hypot(low.summary()["sd"][0], high.summary()["sd"][0]), rel=0.1)


def test_the_whole_compositional_grammar(fits):
    rules, scores = estimates(fits["compositional"]), fits["compositional"].scores().set_index("stage")
    expected = {
        "constant": 0.425,
        "plus": 0.217,
        "times": 0.195,
        "prime": 0.076,
        "ends_with": 0.049,
        "const_2": 0.495,
    }
    # The reference is a sampled sum too, and another sample moves a rule by up to 0.7 of its sd.
    moves = (rules["map"] - pd.Series(expected)) / rules["sd"]
    assert moves[list(expected)].abs().max() < 1 and rules.loc[list(expected), "sd"].max() < 0.025
    assert scores.loc["map", ["log_score", "r2_cells", "baseline"]].tolist() == pytest.approx(
        [-0.630, 0.174, -0.617], abs=0.002
    )
    intersection = rules.loc["intersection"]
    assert (
        intersection["q05"] < 0.1
        and intersection["q95"] > 0.5
        and "limit on recursion" in intersection["flag"]
    )
    assert intersection["use_q95"] < 0.06 and rules.loc["math", "use_q05"] > 0.85
    assert rules.query("nonterminal != 'Set'")["use"].isna().all()


@pytest.mark.parametrize("size", intervals.LEAST)
def test_intervals_of_real_groups_hold_the_value_of_everyone(fits, size):
    for share in intervals.coverage(fits["independent"]._results().observations(), size, 150).values():
        assert intervals.LEAST[size] <= share <= intervals.MOST


def test_the_papers_order_of_rules(fits, searched):
    leaders = list(ranking(fits["independent"], "Math").round(3).head(4).items())
    assert leaders == [("even", 0.164), ("multiples_of_11", 0.094), ("multiples_of_5", 0.088), ("odd", 0.059)]
    operators = list(ranking(searched, "Expr").index)
    assert operators[0] == "constant" and set(operators[1:4]) == {"ends_with", "times", "prime"}
    assert ranking(searched, "Constant").index[0] == "const_2"
    math = [estimates(fit).loc["math", "map"] for fit in (fits["mixture"], fits["independent"], searched)]
    assert math[0] < math[1] < math[2]


def test_the_papers_search_is_near_the_rough_references(lab, searched):
    fit = searched
    expected = {"math": 0.89, "interval": 0.07, "constant": 0.40, "ends_with": 0.18, "times": 0.16}
    expected |= {"prime": 0.14, "plus": 0.08, "const_2": 0.25}
    assert estimates(fit).loc[list(expected), "map"].to_dict() == pytest.approx(expected, abs=0.02)
    scores = fit.scores().set_index("stage").loc["map", ["r2_cells", "r2_binned"]]
    assert scores.tolist() == pytest.approx([0.12, 0.86], abs=0.01)
    space = lab.sql("SELECT * FROM spaces JOIN fits USING (space) WHERE fit = %s", [fit.name]).iloc[0]
    assert (space["hypotheses"], space["extensions"]) == pytest.approx((37_000, 6800), rel=0.08)
    coverage = fit.coverage()
    assert len(coverage) == 255 and coverage["coverage_initial"].median() == pytest.approx(0.85, abs=0.02)
    assert any("the space holds only" in warning for warning in fit.warnings())


def test_every_estimate_has_converged(fits):
    for fit in fits.values():
        summary = fit.summary()
        assert (summary["r_hat"] <= 1.01).all() and (summary["ess_bulk"] >= 400).all()
        assert fit.chains()["divergences"].sum() == 0
        assert fit.warnings() == []


def test_random_halves_differ_as_often_as_the_level_says(lab, paper):
    """Of 40 splits, a 70% interval should exclude zero in 12, and in 5 to 19 with probability 0.99."""
    pairs = fit_halves(lab, paper.name, 40)
    gaps = pd.DataFrame([first.difference(second, level=0.7).iloc[0] for first, second in pairs])
    assert 5 <= ((gaps["low"] > 0) | (gaps["high"] < 0)).sum() <= 19
    posterior_sd = np.hypot(*(fit.summary()["sd"][0] for fit in pairs[0]))
    assert gaps["difference"].std() > 3 * posterior_sd


def test_resemblance_has_its_documented_score_on_the_sealed_fifth(lab, paper):
    noise = dict.fromkeys(["alpha", "lapse", "guess"], "fit")
    names = ["resemblance", "independent"]
    queued = [
        lab.fit("paper", name, name=f"noisy {name}", exclude=TRIM, chains=1, draws=2, **noise)
        for name in names
    ]
    sealed = lab.compare(queued, folds=5).wait().by_fold().query("fold == 0")
    assert sealed["fit"].tolist() == ["noisy resemblance", "noisy independent"]
    assert sealed["r2_cells"].round(3).tolist() == [0.652, 0.582]
    assert sealed["log_score"].round(4).tolist() == [-0.5216, -0.5374]
    assert sealed.iloc[1][["r2_cells_difference", "r2_cells_difference_se"]].tolist() == pytest.approx(
        [-0.070, 0.027], abs=5e-4
    )


def test_power_predicts_the_error_of_real_groups(lab, fits):
    rows = lab.power(fits["mixture"], [20, 200]).wait(300).summary().query("rule == 'math'")
    assert rows["se"].iloc[0] == pytest.approx(0.11, abs=0.01)
    crowd, rng = Crowd.of(fits["mixture"]), np.random.default_rng(0)
    shown = [crowd.estimates(size, 150, rng)[:, 0].std() for size in rows["participants"]]
    assert rows["se"].tolist() == pytest.approx(shown, rel=0.2)


def test_the_papers_stimuli_need_four_times_the_responses_of_chosen_ones(lab, fits):
    design = lab.design(fits["independent"], sets=60, targets=30).wait(300)
    theta = estimates(fits["independent"])["map"]
    paper, chosen = fits["independent"].predictions(), design.stimuli().assign(total=1)

    def log_determinant(cells, responses):
        """The three rules with one extension have one weight. The references are interval and even."""
        twins, sets = ["multiples_of_10", "ends_with_0", "contains_0"], cells["examples"].unique()
        free = [twins, *([rule] for rule in theta.index if rule not in [*twins, "interval", "even"])]
        likelihoods = np.array([plain.likelihood(plain.MEMBERS, each, 0.9) for each in sets])
        rows = cells["examples"].map({each: at for at, each in enumerate(sets)})

        def predicted(scaled):
            weights = theta * np.where(theta.index.isin(scaled), 1 + 1e-6, 1)
            weights /= weights.groupby(theta.index.isin(plain.MATH)).transform("sum")
            joint = likelihoods * plain.independent_prior(weights["math"], weights)
            q = joint @ plain.MEMBERS / joint.sum(axis=1, keepdims=True)
            return 0.9 * q[rows, cells["target"] - 1] + 0.05, np.log(weights.to_numpy())

        (p, logs), moved = predicted([]), [predicted(each) for each in free]
        slopes, prior = (
            np.array([(each[at] - base) / 1e-6 for each in moved]) for at, base in enumerate((p, logs))
        )
        answers = responses * cells["total"].to_numpy() / cells["total"].sum()
        return np.linalg.slogdet(slopes * answers / (p * (1 - p)) @ slopes.T + 2 * prior @ prior.T)[1]

    gain, reached = design.summary()["gain"][0], log_determinant(chosen, 45_000)
    assert gain > 5
    assert log_determinant(paper, 0.9 * gain * 45_000) < reached < log_determinant(paper, 1.1 * gain * 45_000)
