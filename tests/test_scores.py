"""Scores mean the same under every model, and in results that an earlier release stored."""

import numpy as np
import pandas as pd
import psycopg
import pytest
from pytest import approx
from scipy.special import comb

from lotfit.model import metrics
from lotfit.store.admin.rescoring import rescore
from tests.support import variants as tiny

OLD_DEFINITIONS = """
UPDATE lotfit_private.score SET r2_cells = abs(r2_cells), r2_binned = abs(r2_binned), noise_ceiling = -1,
    log_likelihood = log_score * responses, baseline = NULL;
UPDATE lotfit_private.held_out_score SET r2_cells = abs(r2_cells), noise_ceiling = -1, r2_cells_difference = 1
"""


@pytest.fixture(scope="module")
def backwards(lab, variants):
    """A fit to people who say the opposite of what the model does, and its comparison."""
    trials = tiny.trials("negatives").eval("response = 1 - response")
    data = lab.import_data(trials, "scores/backwards", domain=20).name
    fit = lab.fit(data, variants.grammar, **tiny.QUICK).wait(120)
    return fit, lab.compare([fit], folds=2).wait(120)


def test_a_model_that_predicts_backwards_has_a_negative_r2(backwards):
    fit, comparison = backwards
    cells = fit.predictions()
    correlation = cells["p_map"].corr(cells["yes"] / cells["total"])
    assert correlation < -0.5
    for scores in (fit.scores().query("stage == 'map'"), fit.evaluate().overall()):
        assert scores["r2_cells"].item() == approx(-(correlation**2)) and scores["r2_binned"].item() < 0
    assert comparison.summary()["r2_cells"].item() < 0


def test_cells_that_differ_less_than_their_noise_have_a_ceiling_of_zero():
    assert metrics.noise_ceiling(np.array([5, 5, 5, 6]), np.full(4, 10)) == 0


@pytest.mark.parametrize("name", ["pooled", "sample-classes", "ratings"])
def test_the_log_likelihood_has_the_datas_coefficients_under_every_model(variants, name):
    fit = variants[name]
    cells = fit.predictions()
    coefficients = 0 if name == "ratings" else np.log(comb(cells["total"], cells["yes"])).sum()
    scores = pd.concat([fit.scores(), fit.evaluate().overall()])
    assert scores.eval("log_likelihood - log_score * responses").tolist() == approx([coefficients] * 3)


def test_rescoring_gives_old_results_todays_scores_however_often_it_runs(store_url, variants, backwards):
    assert variants["sample-classes"].state == variants["ratings"].state == "done"
    queries = [
        f"SELECT * FROM lotfit_private.{name} ORDER BY 1, 2, 3" for name in ("score", "held_out_score")
    ]
    with psycopg.connect(store_url) as connection, connection.transaction(force_rollback=True):
        today = [connection.execute(query).fetchall() for query in queries]
        connection.execute(OLD_DEFINITIONS)
        for _ in range(2):
            rescore(connection)
            for query, rows in zip(queries, today, strict=True):
                # A worker sums the responses in another order.
                assert connection.execute(query).fetchall() == [approx(row, abs=1e-10) for row in rows]
