from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from pydantic import ValidationError

from lotfit.model.observations import COLUMNS
from lotfit.model.stimuli import ExampleSet
from lotfit.specs.fit import Sampling
from lotfit.specs.observations import pack_observations
from lotfit.universes import unpack_observations
from lotfit_workers.inference.samplers.chain import Chain

# As schemas up to 0007 held them: {16, 8} in 1..20, where "a" said yes to 4 and "b" said no to 5.
STORED = np.array([1, 3, 3, 2, 2, 2, 2, 2, 20, 2, 16, 8, 97, 0, 98, 0, 0, 4, 5, 0, 1, 1, 0, 1, 1], "<i4")


@pytest.fixture
def data():
    return unpack_observations(
        import_module("lotfit_migrations.versions.0008_methods")._repacked(STORED.tobytes())
    )


def test_stored_observations_are_migrated(data):
    assert (data.universe.size, data.stimuli, data.participants) == (20, (ExampleSet((16, 8)),), ("a", "b"))
    assert [getattr(data, name).tolist() for name in COLUMNS] == [[0, 0], [4, 5], [0, 1], [1, 0], [1, 1]]


def test_ratings_negatives_and_any_names_come_back(data):
    given = replace(
        data, stimuli=(ExampleSet((16,), (8,)),), participants=("θ\n", '"'), yes=np.array([1 / 3, -0.25])
    )
    again = unpack_observations(pack_observations(given))
    assert again.are_ratings and not data.are_ratings and again.yes.tolist() == [1 / 3, -0.25]
    assert (again.stimuli, again.participants) == (given.stimuli, given.participants)


def test_a_worker_runs_no_sampler_that_it_does_not_know():
    with pytest.raises(ValidationError, match="'nuts' or 'mh'"):
        Sampling(sampler="hmc", chains=1, draws=2, warmup=0, target_accept=0.8)
    with pytest.raises(KeyError, match="hmc"):
        Chain(None, 1, np.random.SeedSequence(0), "hmc", 0)
