import numpy as np
import pandas as pd
import psycopg
import pytest
from pytest import approx

from lotfit import LotfitError

ESTIMATES = "initial map mean sd q05 q95 r_hat ess_bulk"
PROMISED = {
    "datasets": "dataset participants responses",
    "participants": "dataset participant responses typicality attributes",
    "trials": "dataset participant trial examples target response rt_ms attributes rating negatives",
    "cells": "dataset examples target yes total mean_rating negatives",
    "responses": "dataset participant sequence trial input label response",
    "response_predictions": "fit sequence trial input choice probability count total",
    "hypotheses": "space hypothesis expression extension size log_prior rule_counts",
    "fits": "fit dataset grammar space state settings owner created_at",
    "exclusions": "fit participant criterion",
    "lambda_samples": "fit chain draw nonterminal rule weight probability",
    "rule_estimates": f"fit nonterminal rule {ESTIMATES}",
    "parameter_samples": "fit chain draw parameter value",
    "parameter_estimates": f"fit parameter {ESTIMATES}",
    "predictions": "fit examples target yes total p_initial p_map p_mean mean_rating negatives",
    "class_estimates": f"fit class parameter {ESTIMATES}",
    "population_estimates": f"fit parameter term {ESTIMATES}",
    "participant_estimates": "fit participant parameter mean sd q05 q95",
    "participant_classes": "fit participant class probability",
    "participant_hypotheses": "fit participant examples negatives hypothesis expression probability",
    "fit_summaries": "fit stage responses log_likelihood log_score r2_cells r2_binned noise_ceiling",
}
TYPES = {"examples": "integer[]", "participant": "text", "response": "boolean", "extension": "bit varying"}
TYPES |= {"negatives": "integer[]", "class": "integer", "mean_rating": "double precision"}
ONE_CELL = pd.DataFrame({"examples": ["[16]"], "target": [64], "yes": [9], "no": [1]})


@pytest.fixture(scope="module")
def columns(lab):
    return lab.sql("""
        SELECT relname AS view, attname AS name, atttypid::regtype::text AS type,
            obj_description(attrelid, 'pg_class') AS view_comment,
            col_description(attrelid, attnum) AS comment
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
    """)


@pytest.fixture(scope="module")
def one_cell_fits(lab):
    """Fits to a single cell, by their alpha."""
    lab.import_data(ONE_CELL, name="views-cell")
    fits = {alpha: lab.fit("views-cell", "mixture", preset="quick", alpha=alpha) for alpha in (1, "fit")}
    lab.wait(fits.values(), timeout=120)
    return fits


@pytest.fixture
def administrator(store_url):
    """A transaction that is never committed."""
    with psycopg.connect(store_url) as connection:
        connection.execute("SET LOCAL search_path = public, lotfit_private")
        yield connection
        connection.rollback()


def ones(bits):
    return tuple(at for at, bit in enumerate(bits, 1) if bit == "1")


@pytest.mark.parametrize("view", PROMISED)
def test_the_promised_columns_exist(columns, view):
    assert set(PROMISED[view].split()) <= set(columns.query("view == @view")["name"])


def test_every_view_and_column_has_a_comment(columns):
    assert columns[columns[["view_comment", "comment"]].isna().any(axis=1)].to_numpy().tolist() == []


def test_a_name_has_one_type_in_every_view(columns):
    """The exception is a response of any experiment, which need not be a yes or a no."""
    is_any_choice = (columns["view"] == "responses") & (columns["name"] == "response")
    named = columns[~is_any_choice].query("name in @TYPES")
    assert set(named[["name", "type"]].itertuples(index=False)) == {*TYPES.items()}
    assert columns["type"][is_any_choice].tolist() == ["text"]


def test_the_leftmost_bit_is_the_number_one(lab, small_fits):
    hypotheses = small_fits["independent"].hypotheses().set_index("extension")["expression"]
    assert "range(1, 3)" in hypotheses["111" + "0" * 97]
    assert "range(100, 100)" in hypotheses["0" * 99 + "1"]
    assert lab.sql("SELECT extension_members(B'1000100')").iat[0, 0] == (1, 5)


@pytest.mark.parametrize("width", [2, 64, 65, 100, 300])
def test_membership_agrees_with_plain_python(lab, width):
    rows = np.random.default_rng(width).random((20, width)) < 0.6
    strings = ["".join(map(str, row.astype(int))) for row in rows] + ["0" * width, "1" * width]
    query = """
        SELECT extension_members(bits) AS members, extension_contains(bits, ARRAY[1, %(last)s]) AS has_ends,
            ARRAY(
                SELECT n FROM generate_series(-1, %(last)s + 2) AS n WHERE extension_contains(bits, n)
            ) AS held
        FROM unnest(%(strings)s::text[]::varbit[]) AS bits
    """
    found = lab.sql(query, {"strings": strings, "last": width})
    assert found["members"].tolist() == found["held"].tolist() == list(map(ones, strings))
    assert found["has_ends"].tolist() == [bits[0] == bits[-1] == "1" for bits in strings]


@pytest.mark.parametrize("bits", ["1" * 99, "1" * 101])
def test_an_extension_of_the_wrong_length_is_refused(administrator, small_fits, bits):
    copy = """
        INSERT INTO hypothesis (space_id, position, domain, log_prior, extension, tree, expression)
        SELECT space_id, %s, domain, log_prior, %s::varbit, tree, expression FROM hypothesis
        WHERE domain = 100 LIMIT 1
    """
    assert administrator.execute(copy, [-1, "1" * 100]).rowcount == 1
    with pytest.raises(psycopg.errors.CheckViolation, match="hypothesis_extension"):
        administrator.execute(copy, [-2, bits])


def best(lab, fit, examples, top=10):
    return lab.sql("SELECT * FROM best_hypotheses(%s, %s::integer[], %s)", [fit.name, list(examples), top])


def assert_agrees_with_predict(lab, fit, examples):
    found, prediction = best(lab, fit, examples, 10**6), fit.predict(examples, top=25)
    assert found["posterior"].is_monotonic_decreasing
    for column, values in {"prior": np.exp(found["log_prior"]), "posterior": found["posterior"]}.items():
        by_expression = dict(zip(found["expression"], values, strict=True))
        listed = [by_expression[text] for text in prediction.hypotheses["expression"]]
        assert listed == approx(prediction.hypotheses[column].tolist(), rel=1e-9, abs=0)
    members = np.array([list(bits) for bits in found["extension"]]) == "1"
    assert found["posterior"].to_numpy() @ members == approx(prediction.generalisation["q"].to_numpy())


@pytest.mark.parametrize(("alpha", "examples"), [(1, [16, 8, 2, 64]), ("fit", [60, 60, 1, 100])])
def test_best_hypotheses_agree_with_predict(lab, one_cell_fits, alpha, examples):
    assert_agrees_with_predict(lab, one_cell_fits[alpha], examples)


def test_best_hypotheses_of_a_searched_grammar_take_seen_examples_in_any_order(lab, small_fits):
    fit = small_fits["compositional"]
    assert_agrees_with_predict(lab, fit, fit.predictions()["examples"].iloc[-1][::-1])
    with pytest.raises(LotfitError, match="No chain of this fit has searched"):
        best(lab, fit, [1, 2, 3, 5, 8, 13])


def test_best_hypotheses_agree_with_plain_python(lab, small_fits):
    fit, examples = small_fits["independent"], [16, 16, 23]
    theta, weights = dict(fit.summary()[["rule", "map"]].to_numpy()), {}
    for row in fit.hypotheses().itertuples():
        members, rules = ones(row.extension), row.rule_counts
        prior = theta["math"] * theta[[*rules["Math"]][0]] if "Math" in rules else theta["interval"] / 5050
        likelihood = np.prod([0.9 * (number in members) / len(members) + 0.001 for number in examples])
        weights[row.hypothesis] = prior * likelihood
    found, total = best(lab, fit, examples, 50), sum(weights.values())
    assert found["posterior"].tolist() == approx([weights[number] / total for number in found["hypothesis"]])
    assert found["posterior"].tolist() == approx(np.sort([*weights.values()])[::-1][:50] / total)


def test_best_hypotheses_stay_in_order_where_the_posterior_underflows(lab, small_fits):
    found = best(lab, small_fits["independent"], [16] * 200, 6000)
    assert (found["log_prior"] + found["log_likelihood"]).is_monotonic_decreasing
    assert found["posterior"].iloc[[0, -1]].tolist() == [1, 0]


@pytest.mark.parametrize("examples", [[], [0], [16, 101], [16, None]])
def test_best_hypotheses_refuse_impossible_examples(lab, small_fits, examples):
    with pytest.raises(LotfitError, match="numbers from 1 to 100"):
        best(lab, small_fits["mixture"], examples)


def test_best_hypotheses_refuse_an_unknown_fit(lab):
    with pytest.raises(LotfitError, match='no finished fit named "nobody"'):
        lab.sql("SELECT * FROM best_hypotheses('nobody', '{16}')")


def test_the_sample_views_equal_the_draws(lab, small_fits, one_cell_fits):
    query = """
        SELECT chain, draw, nonterminal, rule, weight, probability FROM lambda_samples WHERE fit = %(fit)s
        UNION ALL SELECT chain, draw, NULL, parameter, NULL, value FROM parameter_samples WHERE fit = %(fit)s
    """
    for fit in (small_fits["compositional"], one_cell_fits["fit"]):
        frames = [lab.sql(query, {"fit": fit.name}), fit.draws().astype({"nonterminal": str, "rule": str})]
        found, expected = (
            frame.sort_values(["chain", "draw", "rule"], ignore_index=True) for frame in frames
        )
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)
        rules = found.dropna()
        sums = rules.groupby(["chain", "draw", "nonterminal"])["weight"].transform("sum")
        np.testing.assert_allclose(rules["weight"] / sums, rules["probability"])


def test_undefined_metrics_are_null_and_not_nan(lab, one_cell_fits):
    query = """
        SELECT num_nulls(r2_cells, r2_binned, noise_ceiling),
            num_nulls(clustered_se, clustered_q05, clustered_q95),
            num_nulls(log_likelihood, log_score, mean, r_hat)
        FROM fit_summaries JOIN rule_estimates USING (fit) WHERE fit = %s
    """
    assert lab.sql(query, [one_cell_fits[1].name]).to_numpy().tolist() == [[3, 3, 0]] * 4


def test_trials_and_cells_hold_what_was_imported(lab, one_cell_fits):
    rows = [
        ("007", (16, 8), 4, True),
        ("7", (16, 8), 4, False),
        ("7", (8, 16), 4, True),
        ("7", (3,), 9, False),
    ]
    trials = pd.DataFrame(rows, columns=["participant", "examples", "target", "response"])
    lab.import_data(trials.astype({"examples": str}), name="views-trials")
    asked = "WHERE dataset IN ('views-trials', 'views-cell')"
    found = lab.sql(f"SELECT participant, examples, target, response FROM trials {asked}")
    assert sorted(map(tuple, found.to_numpy())) == sorted(rows)
    cells = lab.sql(f"SELECT examples, target, yes, total FROM cells {asked} ORDER BY examples")
    assert cells.to_numpy().tolist() == [
        [(3,), 9, 0, 1],
        [(8, 16), 4, 1, 1],
        [(16,), 64, 9, 10],
        [(16, 8), 4, 1, 2],
    ]


def test_the_planner_expects_a_datasets_share_of_the_trials(administrator, small, one_cell_fits):
    """If it expects far fewer, it joins them to other views by nested loops, which take minutes."""
    administrator.execute("ANALYZE dataset, participant, example_set, response")
    (share,) = administrator.execute(
        "SELECT (SELECT count(*) FROM trials) / count(*) FROM datasets"
    ).fetchone()
    query = "EXPLAIN (FORMAT JSON) SELECT * FROM trials WHERE dataset = %s"
    assert administrator.execute(query, [small]).fetchone()[0][0]["Plan"]["Plan Rows"] > 0.8 * share


def add_copies(connection, fit, count):
    """Copy a fit's rows under new names, with shorter arrays, in place of running hundreds of fits."""
    (computation,) = connection.execute(
        "SELECT computation_id FROM request WHERE name = %s", [fit.name]
    ).fetchone()
    copies = f"generate_series(1000001, 1000000 + {count}) AS copy"
    changes = {
        "computation": (f"id = {computation}", {"id": "copy", "key": "copy::text", "arrays": "NULL"}),
        "request": (f"id = {fit._id}", {"id": "copy", "name": "'copy ' || copy"}),
        "estimate": (f"computation_id = {computation}", {}),
        "score": (f"computation_id = {computation}", {}),
        "draw": (f"computation_id = {computation}", {"value": "value[:20]", "weight": "weight[:20]"}),
        "prediction": (f"computation_id = {computation} AND position < 5", {}),
    }
    for table, (condition, changed) in changes.items():
        names = [column.name for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
        values = ", ".join({"computation_id": "copy", **changed}.get(name, name) for name in names)
        connection.execute(f"INSERT INTO {table} SELECT {values} FROM {table}, {copies} WHERE {condition}")


def rows_read(plan, table):
    own = plan["Actual Loops"] * (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0))
    below = sum(rows_read(child, table) for child in plan.get("Plans", []))
    return below + (own if plan.get("Relation Name") == table else 0)


def test_a_query_on_one_fit_reads_only_its_rows_among_hundreds_of_fits(administrator, small_fits):
    fit = small_fits["independent"]
    rules, chains, sets = len(fit.summary()), fit.settings["chains"], fit.predictions()["examples"].nunique()
    limits = {
        "lambda_samples WHERE fit = %s": {"estimate": rules, "draw": rules * chains},
        "lambda_samples WHERE fit = %s AND rule = 'even'": {"estimate": rules, "draw": chains},
        "lambda_samples WHERE fit = %s AND chain = 0 AND draw < 5": {
            "estimate": rules,
            "draw": rules * chains,
        },
        "rule_estimates WHERE fit = %s": {"estimate": rules},
        "rule_estimates WHERE fit = %s AND rule = 'even'": {"estimate": rules},
        "predictions WHERE fit = %s": {"prediction": sets},
        "predictions WHERE fit = %s AND cardinality(examples) = 1": {"prediction": sets},
        "response_predictions WHERE fit = %s": {"prediction": sets},
        "fit_summaries WHERE fit = %s": {"score": 2},
    }
    # With fewer, all the scores fit in a few pages, which the planner rightly reads whole.
    add_copies(administrator, fit, 400)
    # The planner's statistics lag behind a sweep of fits, so try it without any as well as with fresh ones.
    administrator.execute(
        "DELETE FROM pg_statistic WHERE starelid = ANY('{estimate,score,draw,prediction}'::regclass[])"
    )
    for statement in ("SELECT", "ANALYZE computation, request, estimate, score, draw, prediction"):
        administrator.execute(statement)
        for query, tables in limits.items():
            explained = administrator.execute(
                f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM {query}", [fit.name]
            )
            plan = explained.fetchone()[0][0]["Plan"]
            for table, limit in tables.items():
                assert 0 < rows_read(plan, table) <= limit, (statement, query, table)
