"""The SQL for variants of the model, on results that are edited into a fit and never committed."""

import re

import numpy as np
import psycopg
import pytest
from psycopg.types.json import Jsonb
from pytest import approx

from lotfit.store.copying import copy_records
from lotfit.store.sql import to_frame

FIGURES = {"mean": 0.3, "sd": 0.1, "q05": 0.2, "q95": 0.4}


class Edited:
    def __init__(self, connection, fit):
        self.connection, self.name = connection, fit.name
        query = "SELECT computation_id FROM request WHERE name = %s"
        (self.id,) = connection.execute(query, [fit.name]).fetchone()

    def sql(self, query, **arguments):
        return to_frame(self.connection.execute(query, {"fit": self.name, "id": self.id, **arguments}))

    def view(self, view, columns):
        return self.sql(f"SELECT {columns} FROM {view} WHERE fit = %(fit)s").to_numpy().tolist()

    def set_spec(self, key, **values):
        merged = "jsonb_build_object(%(key)s::text, coalesce(spec -> %(key)s::text, '{}') || %(values)s)"
        statement = f"UPDATE computation SET spec = spec || {merged} WHERE id = %(id)s"
        self.sql(statement, key=key, values=Jsonb(values))

    def add(self, table, *records):
        numbered = [{"position": 1000 + at, **record} for at, record in enumerate(records)]
        copy_records(self.connection, table, numbered, computation_id=self.id)

    def add_estimates(self, *rows):
        keys = "nonterminal", "name", "class", "term", "map"
        self.add("estimate", *(dict(zip(keys, row, strict=True), initial=1, **FIGURES) for row in rows))

    def best(self, examples, negatives=()):
        query = "SELECT * FROM best_hypotheses(%(fit)s, %(e)s::int[], 9999, negatives => %(n)s::int[])"
        return self.sql(query, e=list(examples), n=list(negatives))


@pytest.fixture
def edit(store_url, small_fits, searched):
    with psycopg.connect(store_url) as connection:
        connection.execute("SET LOCAL search_path = public, lotfit_private")
        # This turns off the trigger that keeps finished computations as they are.
        connection.execute("SET LOCAL session_replication_role = replica")
        yield lambda grammar: Edited(connection, (small_fits | {"compositional": searched})[grammar])
        connection.rollback()


def members(found):
    return np.array([list(bits) for bits in found["extension"]]) == "1"


@pytest.mark.parametrize(("negatives", "q"), [([10], [0.008392, 0.052993]), ([], [0.138524, 0.176608])])
def test_a_negative_example_under_the_initial_mixture(edit, negatives, q):
    fit = edit("mixture")
    fit.sql("UPDATE estimate SET map = initial WHERE computation_id = %(id)s")
    found = fit.best([16, 8], negatives)
    assert (found["posterior"].to_numpy() @ members(found))[[9, 11]] == approx(q, abs=5e-7)


def test_without_noise_a_negative_example_rules_hypotheses_out(edit):
    fit = edit("mixture")
    fit.set_spec("noise", alpha=1)
    without, found = members(fit.best([16, 8])), members(fit.best([16, 8], [10]))
    assert len(found) == (~without[:, 9]).sum() > 0 and not found[:, 9].any()
    with pytest.raises(psycopg.Error, match=re.escape("all of {16,8} and none of {8}")):
        fit.best([16, 8], [8])


@pytest.mark.parametrize("negatives", [[0], [-10], [101], [10, None]])
def test_impossible_negatives_are_refused(edit, negatives):
    with pytest.raises(psycopg.Error, match="Negative examples must be numbers from 1 to 100"):
        edit("mixture").best([16], negatives)


@pytest.mark.parametrize("fitted", [False, True])
def test_best_hypotheses_follow_the_exponents(edit, fitted):
    fit, s, t = edit("independent"), 0.5, 0.3
    plain = fit.best([10]).sort_values("hypothesis")
    prior, inside = np.exp(plain["log_prior"]), members(plain)
    mass = prior.groupby(plain["extension"]).transform("sum")
    assert (mass > 1.01 * prior).any()
    prior *= mass ** (t - 1)
    likelihood = (0.9 * inside[:, [9, 19]] / inside.sum(1, keepdims=True) ** s + 0.1 / 100**s).prod(1)
    likelihood *= (0.9 * ~inside[:, [14, 14, 19]] + 0.05).prod(1)

    # The rows of classes and terms are not the fit's own values.
    others = [(None, "alpha", 1, None, 0.2), (None, "size_exponent", None, "sd", 3.0)]
    others += [("Start", "math", 2, None, 0.01), ("Start", "math", None, "age", -1.0)]
    own = [(None, "size_exponent", None, None, s), (None, "prior_exponent", None, None, t)]
    fit.add_estimates(*others, *own * fitted)
    fit.set_spec("noise", size_exponent="fit" if fitted else s, prior_exponent="fit" if fitted else t)

    found = fit.best([10, 20], [15, 15, 20]).sort_values("hypothesis")
    np.testing.assert_allclose(np.exp(found["log_prior"]), prior, rtol=1e-10)
    np.testing.assert_allclose(np.exp(found["log_likelihood"]), likelihood, rtol=1e-10)
    np.testing.assert_allclose(found["posterior"], prior * likelihood / (prior @ likelihood), rtol=1e-10)


def test_a_searched_fit_shows_and_knows_its_negatives(edit):
    fit = edit("compositional")
    for table in ("prediction", "coverage"):
        fit.sql(f"UPDATE {table} SET examples = '{{16,8,-12,-10}}' WHERE position = 0")
    for view in ("predictions", "fit_coverage", "search_chains JOIN fits USING (space)"):
        shown = fit.view(view, "DISTINCT examples, negatives")
        assert [row for row in shown if row[1]] == [[(16, 8), (12, 10)]]
    assert len(fit.best([8, 16], [10, 12]))
    with pytest.raises(psycopg.Error, match=re.escape("searched for {16,8} with the negatives {10}")):
        fit.best([16, 8], [10])


def test_predictions_of_ratings_have_means_and_no_counts(edit):
    fit = edit("mixture")
    assert fit.view("predictions", "bool_and(yes IS NOT NULL), count(mean_rating)") == [[True, 0]]
    fit.set_spec("parts", responding="ratings")
    fit.sql("DELETE FROM prediction WHERE computation_id = %(id)s AND position > 0")
    fit.sql("UPDATE prediction SET yes = '{0.75,0}', total = '{3,0}' WHERE computation_id = %(id)s")
    assert fit.view("predictions", "target, yes, total, mean_rating") == [[1, None, 3, 0.25]]


def test_classes_and_terms_have_views_of_their_own(edit):
    fit = edit("mixture")
    central = ("rule_estimates", "parameter_estimates", "lambda_samples", "parameter_samples")
    before = [fit.view(view, "count(*)") for view in central]
    fit.add_estimates(
        (None, "share", 1, None, 0.6),
        ("Start", "math", 2, None, 0.7),
        (None, "lapse", None, "sd", 2.0),
        ("Start", "math", None, "group=child", -0.5),
    )
    fit.add("draw", *[{"chain": 0, "value": np.ones(3)}] * 4)
    assert [fit.view(view, "count(*)") for view in central] == before
    assert sorted(fit.view("class_estimates", "class, parameter, map, position")) == [
        [1, "share", 0.6, 1000],
        [2, "Start.math", 0.7, 1001],
    ]
    assert sorted(fit.view("population_estimates", "parameter, term, map")) == [
        ["Start.math", "group=child", -0.5],
        ["lapse", "sd", 2.0],
    ]


def test_the_results_of_participants(edit, small_fits):
    fit, who = edit("independent"), {"participant": "007"}
    held = small_fits["independent"].hypotheses().set_index("extension").loc["111" + "0" * 97]
    fit.add("participant_estimate", {**who, "parameter": "Start.math", **FIGURES})
    fit.add("participant_class", {**who, "class": 2, "probability": 0.8})
    record = {**who, "examples": [3, 1, -9], "hypothesis": int(held["hypothesis"]), "probability": 0.6}
    fit.add("held_hypothesis", record)
    assert fit.view("participant_estimates", "*") == [
        [fit.name, "007", "Start.math", 0.3, 0.1, 0.2, 0.4, 1000]
    ]
    assert fit.view("participant_classes", "*") == [[fit.name, "007", 2, 0.8, 1000]]
    assert fit.view("participant_hypotheses", "*") == [
        [fit.name, "007", (3, 1), (9,), held["hypothesis"], held["expression"], held.name, 3, 0.6, 1000]
        + [None, None]
    ]
