"""Real fits that must not be trusted say so. tests/query/test_warnings.py has the exact limits."""

import numpy as np
import pandas as pd
import pytest

from tests import plain

TWO_MODES = """
domain 12
max_nodes 7
fixed Start:
    pair  -> union(A, B)
    again -> intersection(Start, Start)   [0.01]
fitted A:
    low  -> 1..5
    high -> 6..10
fitted B:
    low  -> 1..5
    high -> 6..10
"""
GROWING = """
domain 12
max_nodes 21
fitted Set:
    union_{n} -> union(Set, Set)   for n in 1..20   [0.01]
    one       -> One
fixed One:
    {n}   for n in 1..12
"""


def counts(examples, yes, total):
    return pd.DataFrame({"examples": examples, "target": np.arange(len(yes)) + 1, "yes": yes, "total": total})


def said(lab, fit):
    warnings = fit.wait().warnings()
    in_sql = lab.sql("SELECT warning FROM fit_warnings WHERE fit = %s ORDER BY position", [fit.name])
    assert in_sql["warning"].tolist() == warnings
    return " ".join(warnings)


def test_a_fit_worse_than_a_constant(lab):
    lab.import_data(counts("2 4 6 8", [9, 1] * 50, 10), "contrary")
    assert "worse than a constant baseline" in said(lab, lab.fit("contrary", "mixture", preset="quick"))


def test_counts_with_less_noise_than_chance_gives(lab):
    (p_yes,) = plain.p_yes(plain.MEMBERS, plain.independent_prior(0.5), [[16]])
    lab.import_data(counts("16", np.round(8 * p_yes).astype(int), 8), "too neat")
    text = said(lab, lab.fit("too neat", "mixture", preset="quick"))
    assert "well above the noise ceiling" in text and "baseline" not in text


def test_cells_of_one_response(lab):
    lab.import_data(counts("16", [1] * 20 + [0] * 80, 1), "single")
    assert "noise_ceiling is undefined" in said(lab, lab.fit("single", "mixture", preset="quick"))


@pytest.mark.parametrize("refine", [False, True])
def test_a_rival_mode(lab, tmp_path, refine):
    """Everyone takes the union of both halves, which A and B can share out in two ways.

    The seed is one whose scattered starts fall on both sides.
    """
    (tmp_path / "two.grammar").write_text(TWO_MODES)
    lab.import_data(counts("12", [19] * 10 + [1, 1], 20), "both halves", domain=12)
    fit = lab.fit("both halves", tmp_path / "two.grammar", preset="quick", refine=refine, seed=1)
    assert "Another mode fits almost as well" in said(lab, fit)


@pytest.mark.long
def test_a_recursion_that_is_pressed_against_its_limit(lab, tmp_path):
    """The data say little, and the prior gives most of the weight to the many recursive rules."""
    (tmp_path / "growing.grammar").write_text(GROWING)
    lab.import_data(counts("1", [1, 0], 1), "scant", domain=12)
    fit = lab.fit("scant", tmp_path / "growing.grammar", preset="quick")
    rules = fit.wait().summary()
    assert set(rules["flag"]) == {"set by the limit on recursion, not by the data"}
    assert rules["use"].sum() == pytest.approx(1) and "limit" not in said(lab, fit)
