import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from tests import plain


def test_the_learner_alone(lab):
    prediction = lab.predict([16, 8, 2, 64], "mixture", top=5094)
    best = prediction.hypotheses.iloc[0]
    assert (best["expression"], best["members"]) == ("powers_of_2", (2, 4, 8, 16, 32, 64))
    assert (best["prior"], best["likelihood"]) == pytest.approx((0.5 / 44, (0.9 / 6 + 0.001) ** 4))
    joint = prediction.hypotheses["prior"] * prediction.hypotheses["likelihood"]
    assert prediction.hypotheses["posterior"].to_numpy() == pytest.approx((joint / joint.sum()).to_numpy())
    assert prediction.generalisation.set_index("target").loc[4, ["q", "p_yes"]].tolist() == pytest.approx(
        [0.998650, 0.9 * 0.998650 + 0.05], abs=1e-6
    )


def test_alpha_one_is_the_size_principle(lab):
    prediction = lab.predict("16 8 2 64", "tenenbaum", alpha=1, top=10_000)
    hypotheses = prediction.hypotheses
    assert all({16, 8, 2, 64} <= set(members) for members in hypotheses["members"])
    assert hypotheses["likelihood"].to_numpy() == pytest.approx(hypotheses["size"].to_numpy() ** -4.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"examples": [101]}, "101"),
        ({"examples": []}, "empty|no example"),
        ({"examples": [2], "alpha": "fit"}, "must be numbers"),
        ({"examples": [2], "weights": {"evens": 2}}, "even"),
        ({"examples": [2], "weights": {"even": -1}}, "positive"),
    ],
)
def test_mistakes(lab, arguments, message):
    with pytest.raises(InputError if "evens" not in str(arguments) else LookupError, match=message):
        lab.predict(**arguments)


@pytest.mark.parametrize("grammar", ["independent", "compositional"])
def test_a_fit_predicts_its_own_cells_alike(small_fits, grammar):
    fit = small_fits[grammar]
    cells = fit.predictions()
    cells = cells[cells["examples"].map(tuple) == tuple(cells["examples"].iloc[-1])].set_index("target")
    curve = fit.predict(cells["examples"].iloc[0]).generalisation.set_index("target").loc[cells.index]
    assert curve["p_yes"].to_numpy() == pytest.approx(cells["p_map"].to_numpy(), rel=1e-10)
    assert (curve["p_q05"] < curve["p_q95"]).all()


def test_unseen_examples_get_their_own_search(small_fits):
    fit = small_fits["compositional"]
    before = fit.hypotheses()
    best = fit.predict([41, 43, 44, 42, 41, 44, 43, 42], top=10**6).hypotheses
    assert best["members"][0] == (41, 42, 43, 44)
    assert set(best["expression"]) > set(before["expression"])
    assert best["expression"].is_unique
    pd.testing.assert_frame_equal(fit.hypotheses(), before)


def test_whatever_queues_a_search_says_so(lab, small_fits, tmp_path, caplog):
    fit = small_fits["compositional"]
    counts = pd.DataFrame({"examples": ["3 33 63 93 3"], "target": [13], "yes": [1], "total": [2]})
    lab.import_data(counts, "one new set")
    for action in (
        lambda: fit.predict([5, 35, 65, 95, 5]),
        lambda: fit.evaluate("one new set"),
        lambda: lab.report([fit], tmp_path, examples=[[7, 37, 67, 97, 7]]),
    ):
        before = set(lab.jobs()["name"])
        action()
        (search,) = set(lab.jobs()["name"]) - before
        assert f"is queued as {search!r}" in caplog.text
    caplog.clear()
    fit.predict([5, 35, 65, 95, 5])
    assert "queued" not in caplog.text


@pytest.fixture(scope="module")
def other(lab):
    """Random responses to sets that `small` lacks, from two groups of people."""
    rng = np.random.default_rng(0)
    rows = [
        {
            "participant": f"p{person}",
            "age": "young" if person < 4 else "old",
            "examples": examples,
            "target": target,
        }
        for person in range(10)
        for examples in ("91 93 97 99 95", "12 13 14 15 16 17")
        for target in range(1, 101, 3)
    ]
    frame = pd.DataFrame(rows).assign(response=rng.integers(0, 2, len(rows)))
    return lab.import_data(frame, "other sets").name, frame


def test_evaluation_on_another_dataset_matches_the_plain_model(small_fits, other):
    fit, (name, frame) = small_fits["mixture"], other
    prior = plain.independent_prior(fit.summary()["map"][0])
    grids = {
        text: plain.p_yes(plain.MEMBERS, prior, [list(map(int, text.split()))])[0]
        for text in set(frame["examples"])
    }
    p = np.array([grids[row.examples][row.target - 1] for row in frame.itertuples()])
    frame = frame.assign(p=p, score=np.log(np.where(frame["response"], p, 1 - p)))
    frame["n_examples"] = frame["examples"].str.split().map(len)
    evaluation = fit.evaluate(name)
    assert evaluation.overall()["log_score"][0] == pytest.approx(frame["score"].mean())
    for grouping in ("participant", "age", "n_examples"):
        scores = evaluation.by(grouping).set_index(grouping)["log_score"]
        assert scores.to_dict() == pytest.approx(frame.groupby(grouping)["score"].mean().to_dict())
    bins = frame.groupby((frame["p"] * 10).astype(int))
    assert evaluation.calibration()["share"].tolist() == pytest.approx(bins["response"].mean().tolist())
    old = fit.evaluate(name, exclude=["participants:p0,p1,p2,p3"]).overall()["log_score"][0]
    assert old == pytest.approx(frame.query("age == 'old'")["score"].mean())
    assert evaluation.worst_cells(1)["deviance"][0] == evaluation.cells()["deviance"].max()


def test_a_searched_fit_scores_new_sets_in_a_new_space(lab, small_fits, other):
    fit, count = small_fits["compositional"], "SELECT count(*) FROM spaces"
    before = lab.sql(count)["count"][0]
    assert len(fit.evaluate(other[0]).by("examples")) == 2
    assert lab.sql(count)["count"][0] > before
    own = fit.evaluate().overall().iloc[0]
    stored = fit.scores().set_index("stage").loc["map"]
    assert own[["log_likelihood", "r2_cells"]].tolist() == pytest.approx(
        stored[["log_likelihood", "r2_cells"]].tolist()
    )
