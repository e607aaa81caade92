"""Power analyses, against studies that are drawn and fitted without lotfit's own code."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats

from lotfit import InputError, NotFoundError, Power, StoreError
from tests.support import variants as tiny

GRID = (np.arange(400) + 0.5) / 400
LOG_PRIOR = np.log(GRID * (1 - GRID))
DESIGN = pd.DataFrame(
    [
        (str(list(examples)), target)
        for examples in [(8, 10), (6,), (12, 15), (20,)]
        for target in (3, 9, 14, 18)
    ],
    columns=["examples", "target"],
)


def p_yes(examples, math):
    return tiny.p_yes(tiny.posterior(examples, math=math) @ tiny.MEMBERS)


def answer(cells, maths, rng):
    """Return each person's answers to some cells, and their log likelihood at each point of the grid."""
    chances = np.array([[p_yes(examples, math)[target - 1] for examples, target in cells] for math in GRID])
    yes = rng.random((len(maths), len(cells))) < chances[(maths * len(GRID)).astype(int)]
    return yes, yes @ np.log(chances).T + ~yes @ np.log(1 - chances).T


def population(count, rng):
    return special.expit(rng.normal(0, 1.2, count))


def fit_groups(curves, size, rng, chances=None):
    """Return the posterior means of many groups, and their errors clustered by participant."""
    drawn = curves[rng.choice(len(curves), (1500, size), p=chances).T]
    posterior = special.softmax(drawn.sum(axis=0) + LOG_PRIOR, axis=1)
    means, variances = posterior @ GRID, posterior @ GRID**2 - (posterior @ GRID) ** 2
    at, groups = (means * len(GRID)).astype(int), np.arange(len(means))
    scores = (drawn[:, groups, at + 1] - drawn[:, groups, at - 1]) * len(GRID) / 2
    return means, variances * scores.std(axis=0, ddof=1) * np.sqrt(size)


def sandwich(fit):
    arrays = fit._results().arrays()
    return np.sqrt((arrays["influence"] ** 2).sum(axis=0) + arrays["prior_variance"])


@pytest.fixture(scope="module")
def one_weight(tmp_path_factory):
    grammar = tmp_path_factory.mktemp("power") / "one.grammar"
    grammar.write_text(tiny.GRAMMAR.replace("fitted Math", "fixed Math"))
    return grammar


@pytest.fixture(scope="module")
def pilot(lab, one_weight):
    """A pooled fit of people who differ, with each one's log likelihood on the grid."""
    cells, rng = (
        [(examples, target) for examples in tiny.SETS for target in range(1, 21)],
        np.random.default_rng(3),
    )
    yes, curves = answer(cells, population(300, rng), rng)
    trials = pd.DataFrame(cells * len(yes), columns=["examples", "target"]).assign(
        participant=np.arange(len(yes)).repeat(len(cells)), response=yes.ravel()
    )
    lab.import_data(trials, "power-pilot", domain=20)
    return lab.fit("power-pilot", one_weight, name="power/pilot", **tiny.QUICK).wait(120), curves


@pytest.mark.long
def test_errors_and_power_are_those_of_groups_drawn_from_the_pilot(lab, pilot):
    (fit, curves), rng = pilot, np.random.default_rng(0)
    job = lab.power(fit, [15, 40], effect={"math": 0.15}).wait(120)
    assert isinstance(lab.get_job(job.name), Power) and lab.power(fit, "15, 40", effect={"math": 0.15}) == job
    leaning = stats.zscore(GRID[(curves + LOG_PRIOR).argmax(axis=1)])

    def centre(tilt):
        return special.softmax(special.softmax(tilt * leaning) * len(curves) @ curves) @ GRID

    tilts = [
        optimize.brentq(lambda t, s=shift: centre(t) - centre(0) - s, -2, 2) for shift in (0.075, -0.075)
    ]
    for row in job.summary().query("rule == 'math'").itertuples():
        assert row.se == approx(fit_groups(curves, row.participants, rng)[0].std(), rel=0.1)
        (high, high_se), (low, low_se) = (
            fit_groups(curves, row.participants, rng, special.softmax(tilt * leaning)) for tilt in tilts
        )
        found = np.abs(high - low) > stats.t.ppf(0.975, row.participants - 1) * np.hypot(high_se, low_se)
        assert row.power == approx(found.mean(), abs=0.07)
        assert row.power_low < row.power < row.power_high and row.needed_low < row.needed < row.needed_high
    assert job.summary().query("rule == 'interval'")["power"].isna().all()
    around = lab.power(fit, [row.needed - 1, row.needed], effect={"math": 0.15}).wait(120).summary()
    below, above = around["power"].dropna()
    assert below < 0.8 <= above


def test_errors_with_new_stimuli_are_those_of_new_people_who_see_them(lab, pilot):
    rng, cells = (
        np.random.default_rng(1),
        [(tuple(map(int, e[1:-1].split(","))), t) for e, t in DESIGN.to_numpy()],
    )
    found = fit_groups(answer(cells, population(4000, rng), rng)[1], 40, rng)[0].std()
    as_piloted, redesigned = (
        lab.power(pilot[0], 40, design=each).wait(120).summary() for each in (None, DESIGN)
    )
    assert redesigned["se"][0] == approx(found, rel=0.1)
    assert as_piloted["se"][0] != approx(found, rel=0.1)


@pytest.mark.parametrize("design", [None, DESIGN], ids=["own stimuli", "new stimuli"])
@pytest.mark.long
def test_a_recovery_from_a_fit_has_the_errors_of_a_power_analysis(lab, pilot, design):
    fit = pilot[0]
    design = design if design is None else pd.concat([design] * 10)
    size = {"participants": 40, "design": design, "replicates": 80, "chains": 1, "draws": 30, "warmup": 10}
    recovery = lab.recover(fit=fit, **size).wait(200)
    math = recovery.summary().iloc[0]
    # The RMSE of 80 replicates is good to 8%. People who were all alike would give under half of it.
    assert math["rmse"] == approx(lab.power(fit, 40, design=design).wait(120).summary()["se"][0], rel=0.2)
    assert abs(math["bias"]) < 3 * math["bias_se"] and math["covered_90"] > 0.75
    assert "identical people" not in recovery.table()


def test_a_smaller_pilot_leaves_a_wider_interval(lab, pilot, one_weight):
    all_but_twelve = "participants:" + ",".join(map(str, range(12, 300)))
    few = lab.fit("power-pilot", one_weight, exclude=[all_but_twelve], **tiny.QUICK).wait(120)
    small, large = (lab.power(each, 100).wait(120) for each in (few, pilot[0]))
    spans = [each.summary().eval("se_high / se_low")[0] for each in (small, large)]
    # The prior's small part of the error has no interval.
    assert spans[0] > 2 and spans[1] == approx(
        np.sqrt(np.divide(*stats.chi2.ppf([0.95, 0.05], 299 / 2))), rel=1e-3
    )
    assert "plan for the worse end" in small.table() and "worse end" not in large.table()


@pytest.mark.parametrize(
    "name", ["pooled", "ratings", "negatives", "sample-classes", pytest.param("vary", marks=pytest.mark.long)]
)
def test_at_the_pilots_own_size_no_error_is_below_the_sandwich(lab, variants, name):
    fit, people = variants[name], len(tiny.people(tiny.FITS[name][0]))
    rows = lab.power(fit, [people, 10 * people]).wait(120).summary()
    own, larger = (each["se"].to_numpy() for _, each in rows.groupby("participants"))
    clustered = sandwich(fit)
    assert (np.sort(own) > 0.97 * np.sort(clustered)).all()
    assert np.median(np.sort(own) / np.sort(clustered)) == approx(1, abs=0.03)
    assert 2 < own[0] / larger[0] < 4
    redesigned = lab.power(fit, people, design=DESIGN, sets_per_participant=2).wait(120).summary()
    assert redesigned["se"][0] > own[0]


def test_objects_have_power_and_a_design(lab):
    data = lab.simulate("power/objects", "conjunctions", participants=8).name
    fit = lab.fit(data, "conjunctions", chains=1, draws=20, warmup=20).wait(120)
    rows = lab.power(fit, 8).wait(120).summary()
    assert (rows["se"] > 0.97 * sandwich(fit)).all() and (rows["se"] / sandwich(fit)).median() < 1.03
    design = lab.design(fit, sets=2, targets=2).wait(120)
    assert design.stimuli().groupby("sequence")["asked"].sum().tolist() == [2, 2]
    fewer = lab.power(fit, 8, design=design).wait(120).summary()
    assert (fewer["se"] / rows["se"]).median() > 1


def test_a_rule_that_few_people_speak_against_has_the_error_of_groups_without_them(lab, one_weight):
    """One person in twenty sees the set that rules `math` out. The others are asked what tells nothing."""
    telling = [((3, 9, 18), target) for target in range(1, 21)] * 10
    rng = np.random.default_rng(0)
    chances = np.array([p_yes((3, 9, 18), math) for math in GRID])
    yes = rng.random((10, len(telling))) < np.tile(chances[0], 10)
    trials = pd.DataFrame(telling * 10 + [((1,), 19)] * 190, columns=["examples", "target"]).assign(
        participant=[*np.arange(10).repeat(len(telling)), *range(10, 200)],
        response=[*yes.ravel(), *[0] * 190],
    )
    lab.import_data(trials, "power-few", domain=20)
    fit = lab.fit("power-few", one_weight, **tiny.QUICK).wait(120)
    grid = special.expit(np.linspace(-16, 8, 600))
    on_grid = np.tile([p_yes((3, 9, 18), math) for math in grid], 10)
    curves = np.vstack([yes @ np.log(on_grid).T + ~yes @ np.log(1 - on_grid).T, np.zeros((190, len(grid)))])
    counts = np.vstack([np.ones(200), rng.multinomial(22, np.full(200, 1 / 200), 3000)])
    truth, *groups = special.softmax(counts @ curves + 2 * np.log(grid * (1 - grid)), axis=1) @ grid
    found = np.sqrt(np.mean((groups - truth) ** 2))
    job = lab.power(fit, 22).wait(120)
    assert truth < 0.002 and found > 0.2
    assert job.summary()["se"][0] == approx(found, rel=0.1) and "†" not in job.table()


def test_what_the_pilot_cannot_tell_keeps_a_large_error(lab, small_fits):
    job = lab.power(small_fits["independent"], [37, 3700]).wait(120)
    rough = job.summary().groupby("rule")["rough"].all()
    assert rough["multiples_of_10"] and not rough["math"]
    own, larger = (rows["se"].to_numpy() for _, rows in job.summary().groupby("participants"))
    assert (larger > 0.099 * own).all()
    twin = job.summary().query("rule == 'multiples_of_10'")["se"]
    assert twin.iloc[1] > 0.4 * twin.iloc[0], "no study can tell it from the rules with the same extension"


def test_results_are_in_sql_and_keep_their_fit(lab, pilot, tmp_path):
    job = lab.power(pilot[0], [7, 33], effect={"Start.math": -0.1}, name="power/stored").wait(120)
    stored = lab.sql(
        "SELECT se FROM power_estimates WHERE job = 'power/stored' ORDER BY participants, position"
    )
    assert stored["se"].tolist() == job.summary()["se"].tolist()
    curve = job.curves().query("rule == 'math'")
    assert {5, 7, 33, 20_000} < set(curve["participants"]) and curve["se"].is_monotonic_decreasing
    drawn = job.plot().axes[0].lines[-1].get_xydata()
    assert drawn == approx(job.summary().dropna(subset="power")[["participants", "power"]].to_numpy())
    assert [path.name for path in job.export(tmp_path)] == ["power_estimates.csv", "power_curves.csv"]
    with pytest.raises(StoreError, match="power/stored"):
        pilot[0].delete()
    with pytest.raises(InputError, match="is a power analysis"):
        lab.bundle(job, tmp_path / "bundle")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"participants": 4}, "greater than or equal to 5"),
        ({"participants": "20,50.5"}, "valid integer"),
        ({"participants": "1,000"}, "write a thousand as 1000"),
        ({"participants": []}, "1 to 50 sizes"),
        ({"participants": 10**6}, "less than or equal to 20000"),
        ({"effect": {"math": 0}}, "other than 0"),
        ({"effect": {"math": 10}}, "between probabilities"),
        ({"effect": {"math": float("nan")}}, "finite"),
        ({"effect": {"math": 0.1, "Start.math": 0.2}}, "two effects"),
        ({"effect": {"powers_of_2": 0.9}}, "so near a bound"),
        ({"sets_per_participant": 2}, "give --design too"),
        ({"design": DESIGN, "sets_per_participant": 5}, "only 4 sets"),
    ],
)
def test_mistakes_are_named(lab, small_fits, given, message):
    with pytest.raises(InputError, match=message):
        lab.power(small_fits["independent"], **given)


def test_pilots_that_cannot_tell_how_people_vary_are_refused(lab, variants):
    with pytest.raises(
        InputError, match="counts or name no participants, so they cannot tell how people vary"
    ):
        lab.power(variants["means"])
    three = lab.fit(lab.simulate("power/three", "mixture", participants=3).name, "mixture", **tiny.QUICK)
    with pytest.raises(InputError, match="at least 5"):
        lab.power(three.wait(120))
    with pytest.raises(NotFoundError, match="Did you mean 'math'"):
        lab.power(variants["pooled"], effect={"maths": 0.1})


@pytest.mark.long
def test_rules_that_the_stimuli_leave_open_do_not_hide_an_effect_on_another(lab, small_fits):
    fit = small_fits["independent"]
    design = lab.design(fit, about="math", sets=6, targets=10, set_sizes=2).wait(120)
    rows = lab.power(fit, 2000, effect={"math": 0.05}, design=design).wait(120).summary()
    math = rows.iloc[0]
    assert rows["rough"].mean() > 0.3
    assert math["power"] > stats.norm.cdf(0.9 * 0.05 / (np.sqrt(2) * math["se"]) - 1.96)
