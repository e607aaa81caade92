"""An experiment on functions, with the researcher's own primitives, from its file to a bundle."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError, InputError
from lotfit.bundling import checksums

GRAMMAR = """
universe functions
fitted Output:
    first  -> element(items, 1)
    picked -> pick(items, place)
    shout  -> upper(word)
    word   -> word
"""
PRIMITIVES = """
import os, pathlib
pathlib.Path(__file__).with_name(f"run-by-{os.getpid()}").touch()

def pick(items, place):
    return items[place - 1] if place <= len(items) else None

def upper(word):
    return word.upper()
"""
EGGS = """
universe functions
max_nodes 8
fixed Start:
    clip(Expr)
fitted Expr:
    Expr + Expr
    Expr - Expr
    Expr * Expr
    {name} -> input(name) [2] for name in inputs
    const_{c} -> c for c in 0..3
"""
RULES = {
    "first": lambda items, place, word: items[0],
    "picked": lambda items, place, word: items[place - 1] if place <= len(items) else None,
    "shout": lambda items, place, word: word.upper(),
    "word": lambda items, place, word: word,
}
# Text that a spreadsheet would run, a browser would obey and Matplotlib would take for mathematics.
CHOICES = ["a", "A", "=<b>$c$", "d"]
INPUTS = [
    (items, place, word)
    for items in [("a", "d"), ("d", "A", CHOICES[2]), (CHOICES[2],)]
    for place, word in [(2, "a"), (3, "d")]
]
TRUTH = np.array([0.2, 0.5, 0.1, 0.2])
SHORT = {"chains": 2, "draws": 60, "warmup": 60}


def chances(theta, seen, asked, alpha=0.9, lapse=0.1):
    """The model written out plainly. `seen` has pairs of an input and its label."""
    weights = np.array(theta, float)
    for shown, label in seen:
        weights *= [alpha * (rule(*shown) == label) + (1 - alpha) / 4 for rule in RULES.values()]
    outputs = [rule(*asked) for rule in RULES.values()]
    each_choice = [
        [output == choice if output in CHOICES else 1 / 4 for choice in CHOICES] for output in outputs
    ]
    return (1 - lapse) * weights @ each_choice / weights.sum() + lapse / 4


def evidence(sequence, trial):
    return [(INPUTS[sequence], "d" if sequence % 2 else "a")] * (trial == 3)


def simulated():
    """Each sequence asks, shows one label, and asks again."""
    rng = np.random.default_rng(0)
    rows = []
    for person, trial in itertools.product(range(40), (1, 2, 3)):
        sequence = person % 4
        for item, shown in enumerate(INPUTS[sequence : sequence + 1] if trial == 2 else INPUTS):
            row = dict(zip(["items", "place", "word"], shown, strict=True), item=item, trial=trial)
            if trial == 2:
                row["label"] = evidence(sequence, 3)[0][1]
            else:
                row["response"] = rng.choice(CHOICES, p=chances(TRUTH, evidence(sequence, trial), shown))
            rows.append({"participant": f"secret{person}", "sequence": sequence, **row})
    return pd.DataFrame(rows).assign(items=lambda frame: frame["items"].map(json.dumps))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("functions")
    (folder / "picks.grammar").write_text(GRAMMAR)
    (folder / "picks.py").write_text(PRIMITIVES)
    simulated().to_csv(folder / "picks.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def queue(lab, folder):
    lab.import_data(folder / "picks.csv", "picks", inputs="items,place,word", choices=CHOICES)
    given = {"primitives": folder / "picks.py", **SHORT}
    return lambda **settings: lab.fit("picks", folder / "picks.grammar", **given | settings)


@pytest.fixture(scope="module")
def fit(queue):
    return queue().wait(120)


def test_a_fit_finishes_on_workers_that_never_run_the_file(fit, folder):
    summary = fit.summary()
    assert summary["rule"].tolist() == list(RULES)
    assert (abs(summary["mean"] - TRUTH) < 3 * summary["sd"]).all()
    assert len(list(folder.glob("run-by-*"))) == 1


def test_predictions_and_counts(lab, fit):
    theta = fit.summary()["map"]
    given = simulated().dropna(subset="response")
    cells = fit.predictions().groupby(["sequence", "trial", "position"])
    assert cells.ngroups == 4 * 2 * len(INPUTS)
    for (sequence, trial, _), cell in cells:
        items, place, word = cell["input"].iloc[0].values()
        assert cell["choice"].tolist() == CHOICES
        expected = chances(theta, evidence(int(sequence), trial), (items, place, word))
        assert cell["probability"].tolist() == pytest.approx(expected)
        item = INPUTS.index((tuple(items), place, word))
        own = given.query(f"sequence == {sequence} and trial == {trial} and item == {item}")["response"]
        assert cell["count"].tolist() == [(own == choice).sum() for choice in CHOICES]
    query = (
        "SELECT sum(count * ln(probability)) / sum(count) AS score FROM response_predictions WHERE fit = %s"
    )
    score = fit.scores().set_index("stage").loc["map", "log_score"]
    assert lab.sql(query, [fit.name])["score"][0] == pytest.approx(score)
    assert fit.evaluate().overall()["log_score"][0] == pytest.approx(score)


def test_new_inputs_need_the_same_file_again(fit, folder, tmp_path):
    new = pd.DataFrame(
        {"items": [["A", "d", "a"], ["d", "a"]], "place": [3, 2], "word": "z", "label": ["a", None]}
    )
    with pytest.raises(GrammarError, match=r"was not called when the fit was queued.*--primitives picks\.py"):
        fit.predict(new)
    (edited := tmp_path / "picks.py").write_text(PRIMITIVES.replace("upper()", "lower()"))
    with pytest.raises(GrammarError, match="has been edited since"):
        fit.predict(new, primitives=edited)
    prediction = fit.predict(new, primitives=folder / "picks.py")
    expected = chances(fit.summary()["map"], [((("A", "d", "a"), 3, "z"), "a")], (("d", "a"), 2, "z"))
    assert prediction.generalisation["probability"].tail(4).tolist() == pytest.approx(expected)
    assert prediction.hypotheses["expression"][0] == "pick(items, place)"
    assert prediction.plot(tmp_path / "learner.png").axes[-1].get_xlabel() == "Choice"


def test_a_file_of_known_inputs_needs_no_primitives(fit):
    """The fit's own space serves, but not the labels of its sequences."""
    known = pd.DataFrame([INPUTS[0]] * 2, columns=["items", "place", "word"]).assign(label="A")
    best = fit.predict(known).hypotheses.iloc[0]
    weights = fit.summary()["map"] * np.array([0.025, 0.025, 0.925, 0.025]) ** 2
    assert (best["expression"], best["errors"]) == ("upper(word)", 0)
    assert best["posterior"] == pytest.approx(weights[2] / weights.sum())


def test_the_columns_of_inputs_choose_and_group_responses(lab, fit):
    by_word = fit.evaluate().by("word").set_index("word")
    kept = fit.evaluate(exclude=["keep:place=3"]).overall()
    assert kept["responses"][0] == 40 * len(INPUTS)
    assert kept["log_score"][0] == pytest.approx(by_word["log_score"]["d"])
    folds = lab.compare([fit], holdout="items", folds=3).folds()
    assert (
        folds.groupby(folds["input"].map(lambda own: str(own["items"])))["fold"].nunique().tolist() == [1] * 3
    )
    assert folds["fold"].nunique() == 3


def test_editing_the_file_makes_a_new_fit(fit, queue, tmp_path):
    assert queue().name == fit.name
    (edited := tmp_path / "picks.py").write_text(PRIMITIVES.replace("upper()", "lower()"))
    other = queue(primitives=edited).wait(120)
    assert other.name != fit.name
    assert not np.allclose(other.predictions()["p_initial"], fit.predictions()["p_initial"])


def test_any_column_is_held_out(lab, fit, queue):
    score = lab.compare([fit], holdout="item", folds=2).wait(120).summary()["log_score"][0]
    folds = lab.compare([fit], holdout="item", folds=2).folds()
    total = 0
    for _, held in folds.groupby("fold"):
        shown = {(tuple(own["items"]), own["place"], own["word"]) for own in held["input"]}
        items = ",".join(str(INPUTS.index(own)) for own in shown)
        scored = queue(exclude=[f"drop:item={items}"]).wait(120).evaluate(exclude=[f"keep:item={items}"])
        total += scored.overall().eval("log_score * responses")[0]
    assert score == pytest.approx(total / (40 * 2 * len(INPUTS)), abs=1e-5)


def test_checking_simulating_and_planning(lab, fit):
    assert not fit.check()["flagged"].any()
    dataset = lab.simulate("picks again", fit=fit, participants=400)
    assert dataset.choices == tuple(CHOICES)
    assert fit.evaluate(dataset.name).overall()["r2_cells"][0] > 0.9
    recovery = lab.recover(fit=fit, replicates=3, **SHORT).wait(120).summary()
    assert (recovery["bias"].abs() < 3 * fit.summary()["sd"]).all()
    power = lab.power(fit, [40]).wait(120).summary()
    assert power["se"].tolist() == pytest.approx(fit.summary()["sd"].tolist(), rel=0.4)


@pytest.mark.parametrize(
    "settings",
    [
        {"classes": 2, "decision": "sample"},
        {"vary": ["lapse"], "guess": "fit"},
        pytest.param({"vary": ["alpha"], "classes": 2}, marks=pytest.mark.long),
    ],
    ids=str,
)
@pytest.mark.long
def test_models_of_people_are_stored_and_reported(lab, queue, settings, tmp_path):
    fit = queue(**settings, exclude=["keep:sequence=1"], chains=1, draws=10, warmup=20).wait(300)
    assert fit.participants()["participant"].nunique() == 10 and len(fit.population())
    assert np.allclose(fit.predictions().groupby(["sequence", "trial", "position"])["probability"].sum(), 1)
    assert "People's share of each choice" in lab.report([fit], tmp_path).read_text()


def test_the_figure_sets_shares_side_by_side(fit):
    (axes,) = fit.plot(kind="choices").axes
    shown = fit.predictions().query("sequence == '0'")
    people, model = (
        np.ptp(bars.get_path().vertices[:, 1].reshape(-1, 5)[:, :4], axis=1) / 0.9 for bars in axes.patches
    )
    assert people == pytest.approx((shown["count"] / shown["total"]).tolist())
    assert model == pytest.approx(shown["probability"].tolist())
    assert [label.get_text() for label in axes.get_xticklabels()] == CHOICES


def test_a_bundle_reproduces_without_running_the_file(lab, fit, tmp_path):
    bundle = lab.bundle([fit], tmp_path / "bundle")
    assert (bundle / "grammars/picks.py").read_text() == PRIMITIVES
    assert "<b>" not in (bundle / "report/report.html").read_text().replace("&lt;b&gt;", "")
    assert lab.reproduce(bundle)["verdict"].tolist() == ["exact"]
    manifest = bundle / "bundle.json"
    manifest.write_text(manifest.read_text().replace("grammars/picks.json", "grammars/picks.py"))
    checksums.write_checksums(bundle)
    with pytest.raises(InputError, match="recorded calls, and never code"):
        lab.reproduce(bundle)
    assert not list(bundle.rglob("run-by-*"))


@pytest.mark.long
def test_the_eggs_with_each_item_held_out(lab, real_data, tmp_path):
    def clip(length):
        return min(max(length, 0), 16)

    lab.import_data(
        real_data / "zhao2024_trials.csv.gz", "eggs", inputs="stripes,spots,length", choices="0..16"
    )
    (grammar := tmp_path / "eggs.grammar").write_text(EGGS)
    fit = lab.fit("eggs", grammar, primitives=[clip], alpha="fit", lapse="fit", prior_exponent="fit")
    assert lab.compare([fit], holdout="item", folds=8).wait(300).summary()["log_score"][0] >= -1.85
