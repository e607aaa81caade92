import struct
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from lotfit import InputError
from lotfit.model.observations import COLUMNS
from lotfit.specs.fit import Sampling
from lotfit.specs.observations import pack_observations, unpack_observations
from lotfit_workers.inference.samplers.chain import Chain

# As the first release packed them: {16, 8} in 1..20, where "a" said yes to 4 and "b" said no to 5.
RELEASED = [1, 3, 3, 2, 2, 2, 2, 2, 20, 2, 16, 8, 97, 0, 98, 0, 0, 4, 5, 0, 1, 1, 0, 1, 1]


def test_released_observations_are_read_and_written_alike():
    packed = np.array(RELEASED, "<i4").tobytes()
    data = unpack_observations(packed)
    assert (data.universe.size, data.stimuli, data.participants) == (20, ((16, 8),), ("a", "b"))
    assert [getattr(data, name).tolist() for name in COLUMNS] == [[0, 0], [4, 5], [0, 1], [1, 0], [1, 1]]
    assert pack_observations(data) == packed


def test_ratings_have_a_format_of_their_own():
    released = unpack_observations(np.array(RELEASED, "<i4").tobytes())
    packed = pack_observations(replace(released, stimuli=((16, -8),), yes=np.array([1 / 3, -0.25])))
    before = [2, 3, 3, 2, 2, 2, 4, 2, 20, 2, 16, -8, 97, 0, 98, 0, 0, 4, 5, 0, 1]
    assert packed == struct.pack("<21i2d2i", *before, 1 / 3, -0.25, 1, 1)
    data = unpack_observations(packed)
    assert data.are_ratings and not released.are_ratings and data.stimuli == ((16, -8),)
    assert (data.yes.tolist(), data.total.tolist()) == ([1 / 3, -0.25], [1, 1])


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="format 4.*Upgrade lotfit"):
        unpack_observations(np.array([4, *RELEASED[1:]], "<i4").tobytes())


def test_a_worker_runs_no_sampler_that_it_does_not_know():
    with pytest.raises(ValidationError, match="'nuts' or 'mh'"):
        Sampling(sampler="hmc", chains=1, draws=2, warmup=0, target_accept=0.8)
    with pytest.raises(KeyError, match="hmc"):
        Chain(None, 1, np.random.SeedSequence(0), "hmc", 0)
