"""Choosing stimuli, and using a table of them."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats

from lotfit import Design, InputError, JobError
from tests.support import variants as tiny

SMALL = {"sets": 6, "targets": 5}
TABLE = pd.DataFrame({"examples": ["[4, 8]"] * 3 + ["10", "10", "6 9"], "target": [2, 6, 12, 5, 11, 3]})


def cells_of(table):
    return list(zip(map(tuple, table["examples"]), table["target"], strict=True))


def plain_p_yes(cells, estimates):
    """Take six weights, and perhaps the size exponent, the prior exponent and the slope."""
    (math, interval, *rules), (size, power, slope) = estimates[:6], np.r_[estimates[6:], 1, 1, 1][:3]
    prior = np.r_[math * np.array(rules), np.full(15, interval / 15)] ** power / tiny.posterior(())
    beliefs = np.array([prior * tiny.posterior(examples, size_exponent=size) for examples, _ in cells])
    inside = (beliefs * tiny.MEMBERS[:, [target - 1 for _, target in cells]].T).sum(axis=1)
    return tiny.p_yes(inside / beliefs.sum(axis=1), slope=slope)


def plain_attribution(cells, people, truth, rival):
    """Return the share of studies, simulated from the truth's draws, that its MAP predicts better."""
    draws = np.concatenate(truth._results().drawn_estimates())
    chances = np.array([plain_p_yes(cells, each) for each in draws])
    yes = np.random.default_rng(0).binomial(people, chances, (100, *chances.shape))
    own, other = (
        stats.binom.logpmf(yes, people, plain_p_yes(cells, each.summary()["map"].to_numpy())).sum(axis=2)
        for each in (truth, rival)
    )
    return (own > other).mean()


def plain_information(cells, theta):
    """Return one answer's mean information, and the prior's, in log ratios to the first rules."""

    def weights(ratios):
        return np.r_[special.softmax([0, ratios[0]]), special.softmax([0, *ratios[1:]])]

    def p_yes(ratios):
        return plain_p_yes(cells, weights(ratios))

    point = np.log(np.r_[theta[1] / theta[0], theta[3:] / theta[2]])
    slopes, logs = (optimize.approx_fprime(point, each) for each in (p_yes, lambda at: np.log(weights(at))))
    return slopes.T / (p_yes(point) * (1 - p_yes(point))) @ slopes / len(cells), 2 * logs.T @ logs


@pytest.fixture(scope="module")
def fit(lab, variants):
    data = lab.simulate("design/pilot", variants.grammar, like=variants.dataset("exponents")).name
    return lab.fit(data, variants.grammar, **tiny.QUICK).wait(120)


@pytest.fixture(scope="module")
def design(lab, fit):
    return lab.design(fit, **SMALL).wait(120)


def test_the_gain_is_that_of_a_plain_calculation(fit, design):
    piloted, chosen = [(each, at) for each in tiny.SETS for at in range(1, 21)], cells_of(design.stimuli())
    draws = fit._results().drawn_estimates().reshape(-1, 6)[::12]
    contests = [(*plain_information(chosen, theta), plain_information(piloted, theta)[0]) for theta in draws]

    def lead(times):
        logs = [
            np.linalg.slogdet([prior + 750 * own, prior + 750 * times * pilot])[1]
            for own, prior, pilot in contests
        ]
        return np.diff(logs).sum()

    reported, expected = design.summary().set_index("baseline").loc["pilot"], optimize.brentq(lead, 0.1, 100)
    assert reported["responses"] == 750 and reported["gain"] == approx(expected, rel=0.05) and expected > 2
    assert reported["gain_low"] < reported["gain"] < reported["gain_high"]


def test_a_named_weight_is_measured_better_than_by_the_design_for_all(lab, fit, design):
    def variance_of_math(job):
        information, prior = plain_information(cells_of(job.stimuli()), fit.summary()["mean"].to_numpy())
        return np.linalg.inv(prior + 750 * information)[0, 0]

    aimed, by_nonterminal = (lab.design(fit, about=name, **SMALL).wait(120) for name in ("math", "Start"))
    assert variance_of_math(aimed) < 0.8 * variance_of_math(design)
    assert aimed.stimuli().equals(by_nonterminal.stimuli())


def test_the_table_has_the_size_asked_for_and_is_in_sql(lab, fit, design, tmp_path):
    again = lab.design([fit.name], out=tmp_path / "new/design.csv", **SMALL)
    written = pd.read_csv(tmp_path / "new/design.csv", converters={"examples": json.loads})
    assert again == design and isinstance(lab.get_job(design.name), Design) and design.attributions().empty
    assert list(written) == ["examples", "target"] and cells_of(written) == cells_of(design.stimuli())
    assert len(set(cells_of(written))) == 30 and written["examples"].map(frozenset).nunique() == 6
    assert all(1 <= len(examples) <= 4 and target not in examples for examples, target in cells_of(written))
    stored = lab.sql("SELECT examples, target FROM design_stimuli WHERE design = %s", [design.name])
    assert sorted(cells_of(stored)) == sorted(cells_of(written))


def test_what_must_be_in_or_out_is(lab, fit, design):
    liked = [examples for examples, _ in cells_of(design.stimuli())]
    asked = {"include_sets": ["19 1 7", "4 without 8"], "omit_sets": [each[::-1] for each in liked]}
    asked |= {"include_targets": [1], "omit_targets": "2, 4", "set_sizes": "2"}
    table = lab.design(fit, **SMALL, **asked).wait(120).stimuli()
    sets = set(zip(table["examples"], table["negatives"], strict=True))
    assert {((19, 1, 7), ()), ((4,), (8,))} < sets and sum(len(each) == 2 for each, _ in sets) == 4
    assert not {frozenset(each) for each, denied in sets if not denied} & set(map(frozenset, liked))
    assert (table["target"] == 1).sum() == 6 and not table["target"].isin([2, 4]).any()


def test_only_the_users_candidates_are_chosen(lab, fit):
    table = lab.design(fit, sets=2, targets=2, candidates=TABLE).wait(120).stimuli()
    assert set(cells_of(table)) < {((4, 8), 2), ((4, 8), 6), ((4, 8), 12), ((10,), 5), ((10,), 11)}
    for sets in (["1 2 3 4 5 6", "12"], ["3", "12"]):
        table = (
            lab.design(fit, sets=2, targets=9, candidates=pd.DataFrame({"examples": sets}))
            .wait(120)
            .stimuli()
        )
        assert {" ".join(map(str, each)) for each in table["examples"]} == set(sets)


@pytest.mark.long
def test_rivals_are_told_apart_sooner_by_the_chosen_stimuli(lab, fit, variants):
    rivals = [fit, variants["exponents"]]
    job = lab.design(rivals, participants=4, replicates=150, **SMALL).wait(300)
    rates = job.attributions().pivot_table("correct", ["responses", "fit"], "stimuli")
    assert rates.index.levels[0].tolist() == [5, 20, 120]
    assert (rates["chosen"] > rates["random"]).loc[[20, 120]].all()
    assert (rates.loc[120, "chosen"] > 0.95).all()
    for truth, rival in (rivals, rivals[::-1]):
        expected = plain_attribution(cells_of(job.stimuli()), 4, truth, rival)
        # The rival's `math` and prior exponent lie on a ridge, which its scenarios must not leave.
        assert rates["chosen"][120, truth.name] == approx(expected, abs=0.025) and expected > 0.95
    assert 0.5 < rates.loc[5, "random"].mean() < 0.75
    assert f"Simulated from {fit.name}" in job.table()


@pytest.mark.long
def test_fits_of_people_who_differ_can_be_rivals(lab, variants):
    fits = [variants[name] for name in ("vary", "sample-classes", "negatives")]
    job = lab.design(fits, participants=6, replicates=4, **SMALL).wait(300)
    whole = job.attributions().query("responses == 180")
    assert (
        whole["fit"].tolist() == [each.name for each in fits for _ in "cr"] and whole["correct"].mean() > 0.5
    )
    assert "central learner" in job.table()


@pytest.mark.long
def test_a_searched_grammar_is_searched_for_the_new_sets(lab, small_fits):
    fit, sets = small_fits["compositional"], pd.DataFrame({"examples": ["13 26 39", "97", "44 88"]})
    job = lab.design(fit, sets=2, targets=10, candidates=sets).wait(300)
    assert len(job._detail().spec["fits"][0]["spaces"]) == 1 and len(job.stimuli()) == 20
    assert (lab.power(fit, 30, design=job).wait(300).summary()["se"] > 0).all()


def test_sets_that_a_fit_holds_impossible_are_passed_over(lab, variants):
    data = lab.simulate("design/exact", variants.grammar, design=TABLE, participants=5).name
    fit = lab.fit(data, variants.grammar, alpha=1, **tiny.QUICK).wait(120)
    sets = pd.DataFrame({"examples": ["1 20", "4", "6"]})
    assert set(lab.design(fit, sets=2, targets=2, candidates=sets).wait(120).stimuli()["examples"]) == {
        (4,),
        (6,),
    }
    with pytest.raises(JobError, match=r"No hypothesis contains all of the examples \[1, 20\]"):
        lab.design(fit, sets=3, targets=2, candidates=sets).wait(120)


def test_a_design_can_be_cancelled_and_resumed(lab, fit, design):
    job = lab.design(fit, sets=20, targets=5, seed=7)
    job.cancel()
    assert (
        job.state == "cancelled" and lab.sql("SELECT FROM design_gains WHERE design = %s", [job.name]).empty
    )
    assert len(job.retry().wait(120).stimuli()) == 100


def test_a_simulation_deals_the_tables_sets_evenly(lab, fit):
    query = "SELECT participant, examples, target FROM trials WHERE dataset = %s"
    everything = lab.simulate("design/all", fit=fit, design=TABLE, participants=4)
    assert everything.responses == 24 and everything.provenance["simulated"]["sets_per_participant"] == 3
    lab.simulate("design/one", fit=fit, design=TABLE[::-1], participants=9, sets_per_participant=1)
    trials = lab.sql(query, ["design/one"])
    assert (trials.groupby("participant")["examples"].nunique() == 1).all()
    assert trials.value_counts(["examples", "target"]).tolist() == [3] * 6


def test_a_recovery_with_a_design_is_bundled_whole(lab, fit, design, tmp_path):
    recovery = lab.recover(fit=fit, design=design, participants=6, sets_per_participant=2, replicates=2)
    bundle = lab.bundle(recovery.wait(120), tmp_path / "bundle")
    assert len(pd.read_csv(next(bundle.glob("data/*unanswered*")))) == 60
    assert lab.reproduce(bundle)["verdict"].tolist() == ["exact", "exact"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sets": 0}, "sets is 0"),
        ({"sets": 10**6}, "less than or equal to 300"),
        ({"targets": 20}, "Only 0 candidate sets"),
        ({"set_sizes": "4..1"}, "as in 1..4"),
        ({"set_sizes": 1, "sets": 21}, "Only 20 candidate sets"),
        ({"include_sets": ["4 8"], "omit_sets": ["8 4"]}, "included, but omitted too"),
        ({"include_targets": 3, "omit_targets": 3}, "both included and omitted"),
        ({"include_targets": range(1, 7)}, "6 targets are included, but --targets is 5"),
        ({"include_sets": ["21"]}, "outside the domain"),
        ({"sets_per_participant": 7}, "only 6 sets"),
        ({"out": "design.xlsx"}, "end the name"),
        ({"out": "mine.csv", "candidates": "mine.csv"}, "would overwrite"),
        ({"candidates": pd.DataFrame({"target": [1]})}, "Candidates have the header examples"),
        ({"colour": 1}, "no setting 'colour'"),
    ],
)
def test_mistakes_in_asking_are_named(lab, fit, given, message):
    with pytest.raises(InputError, match=message):
        lab.design(fit, **SMALL | given)


def test_fits_that_cannot_be_rivals_are_refused(lab, fit, variants, small_fits):
    for rival, message in [
        (fit, "different fits"),
        (variants["ratings"], "ratings"),
        (small_fits["mixture"], "domain"),
    ]:
        with pytest.raises(InputError, match=message):
            lab.design([fit, rival], **SMALL)
    with pytest.raises(InputError, match="takes a single fit"):
        lab.design([fit, variants["exponents"]], about="math", **SMALL)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"like": "variant-exponents"}, "not from both"),
        ({"design": TABLE[["examples"]]}, "headers examples and target"),
        ({"design": TABLE[:0]}, "lists no example sets"),
        ({"design": TABLE.assign(target=21)}, "column 'target'"),
        ({"design": pd.concat([TABLE] * 100), "participants": 20_000}, "the limit is 10,000,000"),
        ({"design": 5}, "a file or a DataFrame"),
    ],
)
def test_mistakes_in_a_table_are_named(lab, fit, given, message):
    with pytest.raises(InputError, match=message):
        lab.simulate("design/never", fit=fit, **{"design": TABLE} | given)


def test_a_rule_that_is_always_chosen_has_no_error_and_no_design(lab, variants, tmp_path):
    (grammar := tmp_path / "lone.grammar").write_text(tiny.GRAMMAR.replace("in 2..5", "in 2..2"))
    fit = lab.fit(variants.dataset("classes"), grammar, **tiny.QUICK).wait(120)
    for design in (None, TABLE):
        math, _, lone = lab.power(fit, 20, design=design).wait(120).summary()["se"]
        assert math > 0.01 and lone == approx(0)
    with pytest.raises(JobError, match="No prediction depends on"):
        lab.design(fit, about="Math", **SMALL).wait(120)
