"""Every query in docs/reference/sql.md, checked against an answer reached without it."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

PAGE = (Path(__file__).parents[3] / "docs/reference/sql.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
CHECKS = {}


def answers(words):
    (question,) = [question for question in RECIPES if words in question]
    return lambda check: CHECKS.setdefault(question, check)


def theta(fit, rule):
    return fit.draws().query("rule == @rule").sort_values(["chain", "draw"])["probability"].to_numpy()


@cache
def members_by_expression(fit):
    listed = fit.predict([1], top=10_000).hypotheses
    assert len(listed) == 5094
    return dict(zip(listed["expression"], listed["members"], strict=True))


@pytest.mark.parametrize("question", RECIPES)
def test_recipe(lab, small, small_fits, searched, question):
    found = lab.sql(RECIPES[question].replace("'exp1", f"'{small}"))
    assert len(found)
    CHECKS[question](found, small_fits, lab)


def test_no_query_escapes_the_tests():
    assert len(RECIPES) == PAGE.count("```sql") >= 12


def test_the_reference_names_every_view_and_function(lab):
    views = lab.sql("SELECT viewname AS name FROM pg_views WHERE schemaname = 'public'")
    functions = lab.sql("SELECT proname AS name FROM pg_proc WHERE pronamespace = 'public'::regnamespace")
    assert {*views["name"], *functions["name"]} <= set(re.findall(r"`(\w+)[`(]", PAGE))


@answers("16 and 64 but not 15")
def contain(found, fits, lab):
    members = members_by_expression(fits["independent"])
    expected = {
        text: len(numbers) for text, numbers in members.items() if {15, 16, 64} & set(numbers) == {16, 64}
    }
    assert dict(found.to_numpy()) == expected
    # Intervals from 16 to 64..100; powers of 2 and 4, multiples of 4 and 8, contains 6, even and squares.
    assert len(found) == 37 + 7


@answers("share an extension")
def share(found, fits, lab):
    groups = defaultdict(set)
    for text, members in members_by_expression(fits["independent"]).items():
        groups[members].add(text)
    tens = tuple(range(10, 101, 10))
    assert [(members, set(texts)) for members, texts in found.to_numpy()] == [(tens, groups[tens])]
    assert len(groups[tens]) == 3


@answers("use `prime`")
def use_prime(found, fits, lab):
    expected = []
    for text in fits["compositional"].hypotheses()["expression"]:
        outside_ranges = re.sub(r"range\(\d+, \d+\)|1\.\.domain", "", text)
        if "prime(" in text and not re.search(r"\d", outside_ranges):
            expected.append((text, text.count("prime(")))
    assert sorted(map(tuple, found.to_numpy())) == sorted(expected)


@answers("fitted learner")
def learner(found, fits, lab):
    expected = fits["independent"].predict([16, 8, 2, 64], top=3).hypotheses
    assert found[["expression", "members"]].equals(expected[["expression", "members"]])
    assert found["posterior"].tolist() == approx(expected["posterior"].tolist())
    assert found["members"][0] == (2, 4, 8, 16, 32, 64)


@answers("outside the concept")
def negative(found, fits, lab):
    without = fits["independent"].predict([16, 8], top=10_000).hypotheses
    weight = without["posterior"] * [0.05 if 10 in numbers else 0.95 for numbers in without["members"]]
    holding = [12 in numbers for numbers in without["members"]]
    assert found.iat[0, 0] == approx(weight[holding].sum() / weight.sum())


@answers("`even` outweighs `odd`")
def outweighs(found, fits, lab):
    fit = fits["independent"]
    assert found["probability"][0] == approx(np.mean(theta(fit, "even") > theta(fit, "odd")))
    # The simulated `even` always wins, so also ask about two rules that the data cannot separate.
    (query,) = [query for query in RECIPES.values() if "'odd'" in query]
    query = query.replace("'even'", "'contains_0'").replace("'odd'", "'ends_with_0'")
    close = lab.sql(query.replace("exp1/independent", fit.name))["probability"][0]
    assert close == approx(np.mean(theta(fit, "contains_0") > theta(fit, "ends_with_0")))
    assert 0.3 < close < 0.7


@answers("total probability")
def total(found, fits, lab):
    sums = sum(theta(fits["independent"], rule) for rule in ("multiples_of_10", "ends_with_0", "contains_0"))
    assert found.iloc[0].tolist() == approx([sums.mean(), *np.quantile(sums, [0.05, 0.95])])


@answers("rose above")
def rose(found, fits, lab):
    assert found["rule"][0] == "even"
    assert "math" in set(found["rule"]) and "interval" not in set(found["rule"])
    for row in found.itertuples():
        assert row.mean == approx(theta(fits["independent"], row.rule).mean())
        assert row.initial == approx({"Start": 1 / 2, "Math": 1 / 44}[row.nonterminal])


@answers("differ between grammars")
def grammars(found, fits, lab):
    for fit in fits.values():
        (row,) = found[found["fit"] == fit.name].to_numpy()
        scores = fit.evaluate().overall().loc[0, ["log_score", "r2_cells", "noise_ceiling"]]
        assert row[1:].tolist() == approx([theta(fit, "math").mean(), *scores], rel=1e-5)


@answers("predict worst")
def worst(found, fits, lab):
    expected = fits["independent"].evaluate().by("examples").nlargest(5, "rmse")
    assert found["examples"].tolist() == expected["examples"].tolist()
    assert found["rmse"].tolist() == approx(expected["rmse"].tolist(), rel=1e-5)


@answers("after more examples")
def narrowing(found, fits, lab):
    expected = fits["independent"].evaluate().by("n_examples")[["n_examples", "yes_rate", "predicted_rate"]]
    assert found.to_numpy() == approx(expected.to_numpy(), rel=1e-5)


@answers("Who was excluded")
def excluded(found, fits, lab):
    dataset = fits["independent"].dataset
    removals = lab.preview_exclusions(dataset, ["typicality:3"]).removals.sort_values("value")
    rates = fits["independent"].evaluate(dataset, exclude=[]).by("participant").set_index("participant")
    assert found["participant"].tolist() == removals["participant"].tolist()
    assert found["value"].tolist() == approx(removals["value"].tolist())
    assert found["yes_rate"].tolist() == approx(rates["yes_rate"][found["participant"]].tolist())


@answers("converged")
def converged(found, fits, lab):
    from arviz_stats import ess, rhat

    for fit in fits.values():
        (row,) = found[found["fit"] == fit.name].to_numpy()
        posterior = fit.to_arviz()
        r_hat, size = (measure(posterior, var_names="theta")["theta"] for measure in (rhat, ess))
        expected = [r_hat.max().item(), size.min().item(), fit.chains()["divergences"].sum()]
        assert row[1:].tolist() == approx(expected)


@answers("space miss")
def coverage(found, fits, lab):
    fit = fits["compositional"]
    assert found["coverage_map"].tolist() == sorted(fit.coverage()["coverage_map"])[:5]
    searched = lab.sql(
        "SELECT * FROM search_chains JOIN fits USING (space) WHERE fit = 'searched/compositional'"
    )
    at_start = dict(zip(searched["examples"], searched["coverage"], strict=True))
    assert found["coverage_initial"].tolist() == [at_start[examples] for examples in found["examples"]]
