"""Tables for a paper, for R and for a notebook."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lotfit import InputError
from lotfit.query.results import Table
from lotfit.writing import markup


@pytest.mark.parametrize("kind", ["classes", "vary"])
def test_wide_draws_are_the_draws_counted_from_one(variants, kind, tmp_path):
    fit = variants[kind]
    fit.export(tmp_path)
    wide, long = pd.read_csv(tmp_path / "draws_wide.csv", float_precision="round_trip"), fit.draws()
    pd.testing.assert_frame_equal(wide, fit.draws(wide=True))
    math = long.query("rule == 'math'")
    assert list(wide)[:4] == [".chain", ".iteration", ".draw", "Start.math"]
    assert np.array_equal(wide[[".chain", ".iteration"]] - 1, math[["chain", "draw"]])
    assert np.array_equal(wide[["Start.math", "lambda.Start.math"]], math[["probability", "weight"]])
    assert wide[".draw"].tolist() == list(range(1, len(wide) + 1))
    for row in fit.population().to_dict("records"):
        which = f"class{row['class']}" if kind == "classes" else row["term"]
        assert wide[f"{row['parameter']}.{which}"].mean() == approx(row["mean"])


def test_a_table_holds_the_estimates_and_one_interval(small_fits):
    fit = small_fits["independent"]
    row = fit.summary().set_index("rule").loc["even"]
    numbers = f"{row['mean']:.3f} | [{row.q05:.3f}, {row.q95:.3f}]"
    assert f"| pairs | {numbers} |" in fit.table(labels={"even": "pairs"})
    latex = fit.table("latex")
    assert f"even & {numbers.replace('|', '&').replace('[', '{[}').replace(']', '{]}')} \\\\" in latex
    assert r"multiples of 10 $\dagger$ &" in latex and "generalise over participants" in latex
    with pytest.raises(InputError, match="latex or markdown"):
        fit.table("docx")


def test_users_text_stays_text_in_every_form():
    name = "\\input{x} 5% a_b|<i>$ [a](b)\n&"
    table = Table(name, ["a", "b"], [[name], [name, "1"]], [name])
    latex = r"\textbackslash{}input\{x\} 5\% a\_b\textbar{}$<$i$>$\$ {[}a{]}(b) \&"
    assert markup.latex(table).count(latex) == 4
    assert markup.markdown(table).count(r"\\input{x} 5% a\_b\|\<i>\$ [a\](b) \&") == 4
    assert "<i>" not in markup.notebook_html(name, [name], table)


def test_comparisons_and_recoveries_are_exported(studies, tmp_path):
    comparison, recovery = studies
    tables = {path.stem: pd.read_csv(path) for job in studies for path in job.export(tmp_path)}
    assert tables["comparison"]["log_score"].tolist() == approx(comparison.summary()["log_score"].tolist())
    assert tables["folds"]["fold"].tolist() == comparison.folds()["fold"].tolist()
    assert len(tables["comparison_folds"]) == 4 and len(tables["recovery_replicates"]) == 8
    assert json.loads((tmp_path / "recovery.json").read_text())["recovery"] == recovery.name
    assert (tmp_path / "comparison.md").read_text("utf-8") == comparison.table()


def test_a_search_has_no_figures_or_tables(lab, small):
    search = lab.search(small, "mixture").wait(120)
    with pytest.raises(InputError, match="is a search, but this takes"):
        search.table()
    assert "Done." in search._repr_html_()


def test_a_notebook_shows_summaries(lab, odd, small_fits, studies):
    fit = small_fits["compositional"]
    shown = fit._repr_html_()
    assert f"<td>{fit.summary().set_index('rule')['mean']['math']:.3f}</td>" in shown
    assert "Warning: " in shown and "Excluded: typicality:3 (3 participants)" in shown
    assert "Scores on held-out example sets" in studies[0]._repr_html_()
    dataset = lab.import_data(odd.trials, odd.dataset, domain=30)._repr_html_()
    assert "1,344 responses from 12 participants, on 4 example sets" in dataset
    assert not any(tag in dataset + odd.fit._repr_html_() for tag in ("<i ", "<b>", "<script"))


def test_a_notebook_shows_an_unfinished_or_deleted_fit_without_waiting(idle_lab):
    fit = idle_lab.fit(idle_lab.simulate("waiting", participants=2).name, "mixture")
    assert "Queued." in fit._repr_html_()
    fit.delete()
    assert "has been deleted" in fit._repr_html_()
