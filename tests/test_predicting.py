import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from lotfit.model.grammar.trees import Describer, extension_of
from lotfit.model.space.enumerated import Enumerated
from lotfit.reading.grammars import load_grammar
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
        ({"examples": [2], "alpha": "fit"}, "alpha must be a number"),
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


@pytest.mark.parametrize("refine", [True, False])
def test_unseen_examples_get_their_own_search(lab, small, refine):
    fit = lab.fit(small, "compositional", exclude=["typicality:3"], preset="quick", refine=refine).wait()
    before = fit.hypotheses()
    best = fit.predict([41, 43, 44, 42, 41, 44, 43, 42], top=10**6).hypotheses
    assert best["members"][0] == (41, 42, 43, 44)
    assert set(best["expression"]) - set(before["expression"])
    assert refine or set(best["expression"]) > set(before["expression"])
    assert best["expression"].is_unique
    pd.testing.assert_frame_equal(fit.hypotheses(), before)


@pytest.mark.long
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


# From 40 million weighted draws from the compositional grammar's prior, with an error of 0.002.
WHOLE_GRAMMAR = {(16,): [0.537, 0.390, 0.386, 0.242], (15, 71): [0.490, 0.535, 0.554, 0.411]}
UNIONS = """
domain 12
max_nodes 9
fitted Set:
    union -> union(Set, Set)   [0.2]
    leaf  -> Leaf
fitted Leaf:
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 2..7
    low              -> 1..4
"""


@pytest.mark.parametrize(("examples", "preset"), [((16,), "quick"), ((15, 71), "standard")])
@pytest.mark.long
def test_without_a_fit_q_is_that_of_the_whole_grammar(lab, examples, preset, caplog):
    prediction = lab.predict(examples, "compositional", preset=preset)
    curve = prediction.generalisation.set_index("target")
    assert curve["q"][[10, 50, 64, 90]].tolist() == pytest.approx(WHOLE_GRAMMAR[examples], abs=0.01)
    assert curve["p_yes"].to_numpy() == pytest.approx(0.9 * curve["q"].to_numpy() + 0.05)
    assert prediction.coverage == 1 and "Warning" not in caplog.text


@pytest.fixture(scope="module")
def unions(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "unions.grammar"
    path.write_text(UNIONS)
    return path


def exact_posterior(path, theta, examples, alpha=0.9):
    """The grammar is recursive, and so searched, but its trees are few enough to list."""
    grammar = load_grammar(path)
    listed, probabilities = list(Enumerated(grammar).build().trees()), grammar.probabilities(np.array(theta))
    members = np.array([extension_of(grammar, tree) for tree in listed])
    factors = alpha * members[:, np.array(examples) - 1] / members.sum(axis=1)[:, None] + (1 - alpha) / 12
    joint = np.array([probabilities[list(tree)].prod() for tree in listed]) * factors.prod(axis=1)
    frame = pd.DataFrame({"posterior": joint / joint.sum()}, [Describer(grammar)(tree) for tree in listed])
    return frame["posterior"], frame["posterior"].to_numpy() @ members


@pytest.mark.parametrize("alpha", [0.9, 1])
def test_given_weights_guide_the_sum_and_the_papers_search(lab, unions, alpha, caplog):
    theta = [0.6 / 1.6, 1 / 1.6, *np.array([1, 1, 1, 1, 1, 40, 1]) / 46]
    posterior, q = exact_posterior(unions, theta, [6], alpha)
    asked = {"weights": {"union": 0.6, "multiples_of_7": 40}, "alpha": alpha, "search_keep": 4}

    whole = lab.predict([6], unions, **asked)
    assert whole.generalisation["q"].to_numpy() == pytest.approx(q, rel=1e-6) and "Warning" not in caplog.text

    searched = lab.predict([6], unions, refine=False, **asked)
    held = posterior[searched.hypotheses["expression"]]
    assert held.to_numpy() == pytest.approx(posterior.nlargest(4).to_numpy())
    assert searched.coverage == pytest.approx(held.sum(), abs=0.06) and "holds only" in caplog.text


def test_an_unrefined_fit_says_what_its_search_lacks(lab, unions, caplog):
    seen = pd.DataFrame({"examples": "5 7", "target": [5, 6, 7, 10], "yes": [9, 4, 9, 8], "total": 10})
    lab.import_data(seen, "five and seven", domain=12)
    search = {"search_steps": 50_000, "search_keep": 3, "refine": False}
    fit = lab.fit("five and seven", unions, preset="quick", **search).wait()

    prediction = fit.predict([7, 5], top=100)
    held = exact_posterior(unions, fit.summary()["map"], [7, 5])[0][prediction.hypotheses["expression"]].sum()
    assert prediction.coverage == pytest.approx(held, abs=0.06) and "holds only" in caplog.text
    assert fit.predict([5, 7], alpha=0.5).coverage is fit.predict([9, 10]).coverage is None
    assert "an unknown share" in caplog.text


def test_a_prior_exponent_needs_an_exact_sum(lab, unions, small_fits):
    assert lab.predict([6], unions, prior_exponent=0.5).prior_exponent == 0.5
    with pytest.raises(InputError, match="sampled mass is biased"):
        lab.predict([16], "compositional", preset="quick", prior_exponent=0.5)
    with pytest.raises(InputError, match="sampled mass is biased"):
        small_fits["compositional"].predict([16], prior_exponent=0.5)


def test_an_enumerated_grammar_lacks_nothing(small_fits, caplog):
    assert small_fits["mixture"].predict([16]).coverage == 1 and "Warning" not in caplog.text


def test_a_simulation_searches_under_its_weights(lab, unions):
    search = {"search_steps": 5000, "search_keep": 1, "refine": False}
    lab.simulate("sevens", unions, weights={"multiples_of_7": 1e4}, participants=4, **search)
    query = "SELECT avg(response::integer) FROM trials WHERE dataset = 'sevens' AND target = 7"
    assert lab.sql(query)["avg"][0] > 0.7
