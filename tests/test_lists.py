"""The built-in grammar of lists, on the functions of its example."""

import runpy
from pathlib import Path

import pytest

from lotfit.model.values import written

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/lists/simulate.py"))
FUNCTIONS = EXAMPLE["FUNCTIONS"]


def test_eight_examples_teach_each_function(lab):
    shown = EXAMPLE["design"](list(FUNCTIONS)[:6], seed=1)
    rows = lab.predict(shown, "lists", inputs="items").generalisation
    assert rows.drop_duplicates(["sequence", "trial"])["label"].dropna().sort_values().tolist() == sorted(
        shown["label"][shown["label"] != ""]
    )
    answers = rows[rows["trial"] == 9].sort_values("q").groupby("sequence").tail(1)
    assert len(answers) == 6 and answers["q"].min() > 0.9
    for row in answers.itertuples():
        right = FUNCTIONS[row.sequence](list(row.input["items"]))
        assert row.choice == written(tuple(right) if isinstance(right, list) else right)


@pytest.mark.long
def test_weights_are_recovered_from_typed_responses(lab):
    lab.import_data(EXAMPLE["simulate"](lab, "simulated lists", 100), "typed lists", inputs="items")
    fit = lab.fit("typed lists", "lists").wait(1200)
    summary = fit.summary().set_index("rule")
    truth = fit._results().model.estimates_with(EXAMPLE["TRUTH"])
    assert ((summary["q05"] < truth) & (truth < summary["q95"])).mean() >= 0.8
    changed = summary.assign(truth=truth).loc[["map", "reverse", "first"]]
    assert (abs(changed["mean"] - changed["truth"]) < abs(changed["initial"] - changed["truth"]) / 2).all()
