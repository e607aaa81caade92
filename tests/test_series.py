"""Series from the file to the next study, and the reference values on Rao and Hastie's data."""

from pathlib import Path

import pandas as pd
import pytest

from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses

TONES = Path(__file__).parents[1] / "examples/series/tones.csv"
REFERENCE = """
universe functions
max_nodes 6
define streak(k) = length(history) >= k and length(last(runs(history))) >= k
fixed Start:
    Next
fitted Next:
    other      -> 1 - Next
    choose     -> choose(Test, Next, Next)   [0.5]
    commonest  -> commonest(history)
    always_{s} -> s                  for s in 0..1
    back_{k}   -> back(history, k)   for k in 1..4
fitted Test:
    streak_{k} -> streak(k)   for k in 2..5
"""


def choose(test, if_so, if_not):
    """Unlike `if`, it is undefined when either branch is."""
    return if_so if test else if_not


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ("a a a a a a", "a"),
        ("a b a b a b a", "b"),
        ("a b c a b c a b", "c"),
        ("a a b b a a b b", "a"),
        ("a b c d d c b", "a"),
        ("a a a b b b c c c d", "d"),
    ],
)
def test_the_learner_goes_on_with_a_pattern(lab, series, expected):
    rows = lab.predict(
        pd.DataFrame({"shown": [series]}), "series", series="shown", choices="a,b,c,d"
    ).generalisation
    last = rows[rows["trial"] == rows["trial"].max()]
    assert last["choice"][last["q"].idxmax()] == expected


def test_a_design_chooses_the_series_that_tell_most(lab):
    lab.import_data(TONES, "tones", series="heard")
    fit = lab.fit("tones", "series", chains=2, draws=60, warmup=60).wait(120)
    own = lab.design(fit, sets=3).wait(120)
    assert own.stimuli()["sequence"].nunique() == 3
    # Only after a streak do the rules of Next differ.
    candidates = pd.DataFrame({"series": ["C E", "E G", "G C", "C E C E E E E E"]})
    chosen = lab.design(fit, sets=1, candidates=candidates, about=["break"]).wait(120)
    assert chosen.stimuli().astype(str).iloc[0].str.contains("C E C E E E E E").any()
    simulated = lab.simulate("tones again", fit=fit, design=chosen, participants=7)
    assert (simulated.responses, simulated.sequences) == (7, 1)


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "reference.grammar").write_text(REFERENCE)
    return tmp_path / "reference.grammar"


def test_the_reference_values(real_data, reference):
    data = Observations.of(read_responses(real_data / "rao2023_trials.csv.gz", series="shown").table)
    grammar = applied_to(load_grammar(reference, [choose]), data.universe)
    terms = Model(grammar).space.build().terms
    assert (data.universe.inputs, len(terms.words)) == (174, 374)
    for decay, expected in {0: -0.810268, 0.5: -0.767970}.items():
        model = Model(grammar, {"decay": decay})
        people = Predictor.in_space(model, data.stimuli, terms).people(model.initial_estimates)
        assert people.log_probabilities(data, data.participant).sum() / 5400 == pytest.approx(
            expected, abs=1e-6
        )


@pytest.mark.long
def test_the_mode_and_the_held_out_score(lab, real_data, reference):
    lab.import_data(real_data / "rao2023_trials.csv.gz", "rao", series="shown")
    noise = {"alpha": "fit", "lapse": "fit"}
    fit = lab.fit("rao", reference, primitives=[choose], **noise).wait(600)
    assert fit.scores().set_index("stage").loc["map", "log_score"] == pytest.approx(-0.6202, abs=1e-4)
    assert lab.compare([lab.fit("rao", "series", **noise)]).wait(600).summary()["log_score"][0] >= -0.62
