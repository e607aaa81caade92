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


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="format 2.*Upgrade lotfit"):
        unpack_observations(np.array([2, *RELEASED[1:]], "<i4").tobytes())


def test_a_worker_runs_no_sampler_that_it_does_not_know():
    with pytest.raises(ValidationError, match="'nuts' or 'mh'"):
        Sampling(sampler="hmc", chains=1, draws=2, warmup=0, target_accept=0.8)
    with pytest.raises(KeyError, match="hmc"):
        Chain(None, 1, np.random.SeedSequence(0), "hmc", 0)
