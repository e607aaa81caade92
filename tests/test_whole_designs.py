"""The learner on a file of many sequences or sets, and the figures of what it learns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest

from lotfit import InputError

EXAMPLES = Path(__file__).parents[1] / "examples"
GRAMMAR = EXAMPLES / "categories/binary.grammar"
SHEPARD, FIVE_FOUR = (pd.read_csv(GRAMMAR.with_name(f"{name}.csv")) for name in ("shepard", "five_four"))
FEATURES = "shape,color,size"
SHORT = {"chains": 1, "draws": 30}


@pytest.fixture(scope="module")
def six_types(lab):
    return lab.predict(SHEPARD, GRAMMAR, features=FEATURES)


def test_each_sequence_is_predicted_as_it_would_be_alone(lab, six_types):
    rows = six_types.generalisation
    assert rows["type"].tolist() == SHEPARD["type"].tolist()
    assert rows["p_correct"].to_numpy() == approx(
        np.where(SHEPARD["label"], rows["p_yes"], 1 - rows["p_yes"])
    )
    alone = lab.predict(SHEPARD.query("sequence == 'IV-2'"), GRAMMAR, features=FEATURES).generalisation
    assert rows.query("sequence == 'IV-2'")["p_yes"].to_numpy() == approx(alone["p_yes"].to_numpy())


def test_the_six_types_are_as_hard_as_the_manual_says(six_types):
    accuracy = six_types.generalisation.groupby("type")["p_correct"].mean()
    assert (accuracy.idxmax(), accuracy.idxmin()) == ("I", "VI")
    assert accuracy[["II", "III"]].min() > accuracy[["IV", "V"]].max()


def test_a_prediction_of_many_sequences_is_drawn_as_learning_curves(six_types):
    rows = six_types.generalisation
    expected = rows.groupby(["type", (rows["trial"] + 7) // 8])["p_correct"].mean().unstack()
    (axes,) = six_types.plot(by="type", block=8).axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        f"type {name}" for name in expected.index
    ]
    assert np.array([line.get_ydata() for line in axes.lines[:6]]) == approx(expected.to_numpy())
    with pytest.raises(InputError, match="no column 'typ'"):
        six_types.plot(by="typ")
    with pytest.raises(InputError, match="Blocks need numbers"):
        six_types.plot(block="type")


def test_the_written_rows_have_a_column_for_each_feature(lab, six_types, tmp_path):
    lab.predict(SHEPARD, GRAMMAR, features=FEATURES, out=tmp_path / "rows.csv")
    written = pd.read_csv(tmp_path / "rows.csv")
    assert written[list(SHEPARD)].astype({"label": int}).equals(SHEPARD)
    assert written["p_yes"].to_numpy() == approx(six_types.generalisation["p_yes"].to_numpy())
    with pytest.raises(InputError, match="would overwrite"):
        lab.predict(tmp_path / "rows.csv", GRAMMAR, features=FEATURES, out=tmp_path / "rows.csv")


def test_many_example_sets_are_predicted_as_each_would_be(lab, small_fits, tmp_path):
    design = pd.DataFrame({"examples": ["[60, 80]", "[16]", "[16]"], "target": [10, 32, 4], "list": [*"bac"]})
    design.to_csv(path := tmp_path / "design.csv", index=False)
    for predict in (lab.predict, small_fits["independent"].predict):
        many = predict(str(path), top=2)
        for row in many.generalisation.itertuples():
            alone = predict(row.examples, top=2)
            assert row.p_yes == approx(alone.generalisation["p_yes"][row.target - 1])
            own = many.hypotheses.groupby("examples").get_group(row.examples)
            assert own["posterior"].to_numpy() == approx(alone.hypotheses["posterior"].to_numpy())
        assert dict(many.generalisation[["target", "list"]].to_numpy()) == {10: "b", 32: "a", 4: "c"}
    everything = lab.predict(design[:2].drop(columns="target"))
    assert everything.generalisation["list"].value_counts().to_dict() == {"a": 100, "b": 100}
    assert [text.get_text() for text in everything.plot().axes[0].get_yticklabels()] == ["{16}", "{60, 80}"]


def test_a_series_keeps_its_columns_on_every_trial(lab):
    design = pd.DataFrame({"series": ["a b a", "a a"], "kind": ["turns", "streak"], "response": "a"})
    rows = lab.predict(design, "series").generalisation.drop_duplicates(["sequence", "trial"])
    assert rows["kind"].tolist() == ["streak"] * 3 + ["turns"] * 4 and "response" not in rows


def test_a_column_that_differs_for_one_trial_is_left_out(lab, caplog):
    design = pd.DataFrame({"examples": "[16]", "target": [4, 4], "block": [1, 2], "list": "a"})
    assert list(lab.predict(design).generalisation)[-2:] == ["p_yes", "list"]
    assert "'block' differ between rows that show the same" in caplog.text


@pytest.fixture(scope="module")
def learners(lab, tmp_path_factory):
    out = tmp_path_factory.mktemp("learners") / "rows.csv"
    design = SHEPARD.assign(half=SHEPARD.groupby("sequence").cumcount() // 24 + 1)
    options = {"design": design, "features": FEATURES, "participants": 48, "sets_per_participant": 1}
    lab.simulate("designs/six", GRAMMAR, out=out, **options)
    fit = lab.fit("designs/six", GRAMMAR, exclude=["participants:sim1"], **SHORT).wait(120)
    return fit, pd.read_csv(out)


@pytest.mark.parametrize(("block", "trials"), [(8, 8), ("half", 24), (None, 1)])
def test_conditions_are_overlaid_by_block(learners, block, trials):
    fit, rows = learners
    assert len(rows) == 48 * 48 and rows["sequence"].str.partition("-")[0].equals(rows["type"])
    rows = rows.query("participant != 'sim1'").merge(fit.predictions()[["sequence", "trial", "p_map"]])
    rows["people"] = rows["response"] == rows["label"]
    rows["model"] = np.where(rows["label"], rows["p_map"], 1 - rows["p_map"])
    rows["block"] = (rows["trial"] - 1) // trials + 1
    people, model = fit.plot(kind="learning", by="type", block=block).axes
    for at, (_, own) in enumerate(rows.groupby("type")):
        each = own.groupby(["block", "participant"])["people"].mean().groupby("block")
        assert people.lines[2 * at].get_xydata() == approx(each.mean().reset_index().to_numpy())
        assert people.lines[2 * at + 1].get_ydata()[1::3] == approx((each.mean() + each.sem()).to_numpy())
        assert model.lines[at].get_ydata() == approx(own.groupby("block")["model"].mean().to_numpy())


@pytest.fixture(scope="module")
def transfer(lab, tmp_path_factory):
    out = tmp_path_factory.mktemp("transfer") / "rows.csv"
    options = {"design": FIVE_FOUR, "features": f"{FEATURES},count", "participants": 20, "alpha": 0.6}
    lab.simulate("designs/transfer", GRAMMAR, out=out, decay=0.5, **options)
    return lab.fit("designs/transfer", GRAMMAR, alpha=0.6, decay=0.5, **SHORT).wait(120), out


def test_simulated_rows_import_as_the_same_experiment(lab, transfer):
    fit, out = transfer
    lab.import_data(out, "designs/read back", features=f"{FEATURES},count")
    assert fit.refit("designs/read back")._detail().key == fit._detail().key


def test_a_small_dataset_is_drawn_item_by_item(transfer):
    cells = transfer[0].predictions()
    items, scatter = transfer[0].plot(kind="agreement", width="double").axes
    names = [" ".join(row) for row in FIVE_FOUR.tail(16)[[*FEATURES.split(","), "count"]].to_numpy()]
    assert [text.get_text() for text in items.get_yticklabels()] == names
    assert [text.get_text() for text in items.get_legend().get_texts()] == ["people", "model at its MAP"]
    ends, people, _, model = items.lines
    points = np.column_stack([cells["p_map"], cells["yes"] / 20])
    assert np.column_stack([model.get_xdata(), people.get_xdata()]) == approx(points)
    assert scatter.lines[1].get_xydata()[~np.isnan(scatter.lines[1].get_ydata())] == approx(points)
    wilson = [binomtest(int(yes), 20).proportion_ci(0.9, "wilson") for yes in cells["yes"]]
    assert ends.get_xdata().reshape(-1, 3)[:, :2] == approx(np.array(wilson), abs=1e-4)


def test_learning_curves_say_that_the_labelled_objects_lack_responses(transfer):
    with pytest.raises(InputError, match="none of the labelled objects has a response"):
        transfer[0].plot(kind="learning")
