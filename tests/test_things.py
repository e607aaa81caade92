"""Property induction over things with names, from its files to a bundle."""

import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError, InputError
from lotfit.reading.things import read_things
from tests import plain

ANIMALS = pd.DataFrame(
    {
        "name": ["cow", "brown bear", "hen", "seal", "fox"],
        "home": ["farm", "wood", "farm", "sea", "wood"],
        "size": [3, 3, 1, 2, 1],
    }
)
GRAMMAR = """universe objects
fitted Start:
    all  -> true
    home -> Home
    big  -> size(x) > 1
fixed Home:
    home(x) == v   for v in values(home)
"""
MEMBERS = np.array(
    [[1, 1, 1, 1, 1], [1, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0, 1, 0, 0, 1], [1, 1, 0, 1, 0]], bool
)
PREMISES = {"cow": [1], "cow;\xa0Brown\xa0Bear": [1, 2], "hen, cow, hen": [3, 1, 3], "fox": [5]}
TRUTH = np.array([0.2, 0.6, 0.2])


def p_yes(theta):
    return plain.p_yes(MEMBERS, np.array([theta[0], *[theta[1] / 3] * 3, theta[2]]), list(PREMISES.values()))


def arguments():
    asked = pd.DataFrame({"examples": list(PREMISES)}).merge(ANIMALS["name"].rename("target"), how="cross")
    return asked.assign(yes=np.random.default_rng(0).binomial(200, p_yes(TRUTH).ravel()), total=200)


@pytest.fixture(scope="module")
def fit(lab, tmp_path_factory):
    (grammar := tmp_path_factory.mktemp("things") / "kinds.grammar").write_text(GRAMMAR)
    lab.import_data(arguments(), "animals", things=ANIMALS)
    return lab.fit("animals", grammar, intervals="independent", chains=2, draws=100, warmup=60).wait(120)


def test_a_fit_finds_the_truth_and_predicts_by_the_size_principle(fit):
    summary = fit.summary()
    assert (abs(summary["mean"] - TRUTH) < 3 * summary["sd"]).all() and summary["sd"].max() < 0.06
    predictions = fit.predictions().set_index(["examples", "target"])["p_map"]
    expected = p_yes(summary["map"].to_numpy())
    assert [predictions[("cow", "brown bear"), name] for name in ANIMALS["name"]] == pytest.approx(
        expected[1]
    )
    prediction = fit.predict(["fox"])
    assert prediction.generalisation["target"].tolist() == ANIMALS["name"].tolist()
    assert prediction.generalisation["p_yes"].tolist() == pytest.approx(expected[3])


def test_the_view_names_each_number(lab, fit):
    names = lab.sql("SELECT name FROM things WHERE dataset = 'animals' ORDER BY number")["name"]
    assert names.tolist() == ANIMALS["name"].tolist()


def test_a_design_is_written_with_names_and_read_back(lab, fit):
    design = lab.design(fit, sets=2, targets=2).wait(120)
    assert set(design.stimuli()["target"]) <= set(ANIMALS["name"])
    assert lab.simulate("animals again", fit=fit, design=design, participants=5).responses == 5 * 2 * 2


def test_a_bundle_reproduces(lab, fit, tmp_path):
    assert lab.reproduce(lab.bundle([fit], tmp_path / "bundle"))["verdict"].tolist() == ["exact"]


@pytest.mark.parametrize(
    ("things", "message"),
    [
        (ANIMALS[:4], "fox"),
        (ANIMALS.replace("seal", "Cow"), "listed twice"),
        (ANIMALS.replace("seal", "seal, grey"), "has a comma"),
        (ANIMALS.replace({2: None}), "every thing needs one"),
        (ANIMALS[["name"]], "at least one feature"),
    ],
)
def test_a_faulty_table_of_things_is_refused(lab, things, message):
    with pytest.raises(InputError, match=message):
        lab.import_data(arguments(), "faulty", things=things)


def test_a_feature_that_one_cell_keeps_from_being_numbers_is_pointed_out():
    _, notes = read_things(ANIMALS.assign(size=[3, "#DIV/0!", 1, 2, 1]))
    assert "because of '#DIV/0!'" in notes[0]


def test_a_grammar_of_numbers_is_refused(lab, fit):
    with pytest.raises(GrammarError, match="a grammar of objects"):
        lab.fit("animals", "independent")
