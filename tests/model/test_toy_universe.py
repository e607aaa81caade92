"""A new experiment is one module: here, concepts of letters, which are learnt from examples."""

from dataclasses import dataclass
from string import ascii_lowercase as ALPHABET

import numpy as np
import pandas as pd
import pytest

from lotfit.model.assembly import Model
from lotfit.model.choices import YES_OR_NO
from lotfit.model.evidence.examples import Examples
from lotfit.model.language.arithmetic import built_in, by_name
from lotfit.model.language.lowering import Lowering, variable
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.model.responses import ResponseTable
from lotfit.model.stimuli import ExampleSet
from lotfit.model.trials import Trials
from lotfit.model.universe import Universe
from lotfit.specs.fit import Sampling
from lotfit.specs.observations import pack_observations
from lotfit.universes import UNIVERSES, grammar_from_text, unpack_observations
from lotfit_workers.inference.fitting import fit
from tests import plain

SHOWN = "a", "e", "ae", "bd", "kl", "u", "ghi", "t"
GRAMMAR = """universe letters
fitted Start:
    vowel -> is_vowel(letter)
    tall  -> letter in "bdfhklt"
    early -> Early
fixed Early:
    letter <= last   for last in {"e", "m", "z"}
"""
CONCEPTS = "aeiou", "bdfhklt", ALPHABET[:5], ALPHABET[:13], ALPHABET


class LetterLowering(Lowering):
    def words(self):
        return {"letter": variable("letter")}


def spelled(stimulus):
    return "".join(ALPHABET[number - 1] for number in stimulus.examples)


@dataclass(frozen=True)
class Letters(Universe):
    name = digest = "letters"
    suitable_grammar = "a grammar of letters"
    allows_empty = False
    shapes_rules = False
    choices = YES_OR_NO
    sequences = None
    evidence = Examples()
    inputs = targets = len(ALPHABET)

    @classmethod
    def standing_in(cls, *_):
        return cls()

    restored = of_dataset = standing_in

    def stored(self):
        return {}, {}

    def lowering(self):
        return LetterLowering(by_name(built_in("is_vowel", lambda letter: letter in "aeiou")))

    def variable(self, name):
        return np.array([list(ALPHABET)], object)

    def units(self, stimuli):
        return list(map(spelled, stimuli))

    def stimulus_columns(self, stimuli):
        return pd.DataFrame({"shown": self.units(stimuli)})

    groupings = stimulus_columns

    def target_columns(self, stimuli, stimulus, target):
        return pd.DataFrame({"letter": np.array(list(ALPHABET))[target - 1]})

    def describe_cell(self, stimulus, target):
        return f"{ALPHABET[target - 1]} given {spelled(stimulus)}"

    def facts(self, stimuli):
        return {"example_sets": stimuli}

    def draw_experiment(self, participants, rng, like=()):
        stimuli = tuple(ExampleSet(tuple(ALPHABET.index(letter) + 1 for letter in word)) for word in SHOWN)
        person, stimulus, column = np.indices((participants, len(SHOWN), self.targets)).reshape(3, -1)
        return stimuli, Trials(stimulus, column + 1, person, np.ones_like(person))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(UNIVERSES, Letters.name, Letters)


def simulated(model, truth):
    rng = np.random.default_rng(0)
    design = Observations.of(ResponseTable.made_up(Letters(), *Letters().draw_experiment(40, rng)))
    predictor = Predictor.in_space(model, design.stimuli, model.space.build().terms)
    return predictor, predictor.simulated_data(truth, design.trials, design.participants, rng)


def test_it_predicts_as_the_plain_model_does():
    theta = np.array([0.5, 0.2, 0.3])
    predictor, data = simulated(Model(grammar_from_text("letters", GRAMMAR)), theta)
    members = np.array([[letter in concept for letter in ALPHABET] for concept in CONCEPTS])
    sets = [stimulus.examples for stimulus in data.stimuli]
    expected = plain.p_yes(members, np.array([0.5, 0.2, 0.1, 0.1, 0.1]), sets)
    assert predictor.predict(theta) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("decision", ["average", "sample"])
def test_a_fit_to_its_stored_simulation_finds_the_truth(decision):
    model = Model(grammar_from_text("letters", GRAMMAR), {"lapse": "fit"}, decision)
    truth = np.array([0.5, 0.2, 0.3, 0.2])
    _, data = simulated(model, truth)
    data = unpack_observations(pack_observations(data))
    sampling = Sampling(sampler="nuts", chains=1, draws=150, warmup=30, target_accept=0.8)
    posterior = fit(model, model.space.build().terms, data, sampling, "participants")
    errors = posterior.draws[0].std(axis=0)
    assert errors.max() < 0.1 and (np.abs(posterior.mode - truth) < 3 * errors).all()
    cells = data.universe.cell_columns(data.stimuli, data.stimulus, data.target)
    assert cells.iloc[-1].tolist() == ["t", "z"]
