"""Large problems are worked in blocks, which must change no result."""

from dataclasses import replace

import numpy as np
import pytest

from lotfit.model import extensions
from lotfit.model.predictor import Predictor
from lotfit.model.space import hypotheses
from lotfit_workers.inference import estimates
from lotfit_workers.inference.likelihood import examples
from tests.support.models import example_sets, fast_model


def results(space, alpha):
    rng, space = np.random.default_rng(0), replace(space)
    sets = [tuple(rng.integers(1, 101, 3).tolist()) for _ in range(70)]
    likelihood, layout = fast_model(space, sets, np.ones((70, 100)), np.full((70, 100), 3), alpha=alpha)
    draws = np.array([[layout.scattered(rng) for _ in range(40)]])
    return [
        *(getattr(space.terms, name) for name in ("counts", "signature", "extension", "weight")),
        likelihood.gradient(draws[0, 0])[1],
        Predictor.in_space(layout.model, example_sets(sets), space.terms).predict(draws[0, 0]),
        *estimates.posterior_predictions(likelihood, draws, (70, 100)).values(),
    ]


@pytest.mark.parametrize(
    ("name", "alpha"), [("independent", 0.9), ("mixture", "fit"), ("compositional", 0.9)]
)
def test_small_blocks_give_the_same_results(spaces, monkeypatch, name, alpha):
    whole = results(spaces[name], alpha)
    monkeypatch.setattr(extensions, "_BLOCK_ELEMENTS", 7000)
    monkeypatch.setattr(hypotheses, "_COUNTS_AT_ONCE", 9000)
    monkeypatch.setattr(examples, "_PRESUMMED_AT_ONCE", 1)
    monkeypatch.setattr(estimates, "_PREDICTION_ELEMENTS", 100_000)
    for in_blocks, expected in zip(results(spaces[name], alpha), whole, strict=True):
        np.testing.assert_allclose(in_blocks, expected, rtol=1e-9)
