"""The mathematics of choosing stimuli and of power, against exact and simulated answers."""

from itertools import combinations, product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from lotfit_workers.inference.choosing import SWEEPS, Choice, Exchange, Rules
from lotfit_workers.inference.information import Contest, Scenario, gain
from lotfit_workers.inference.power import Curves, computed_sizes
from lotfit_workers.inference.sizing import Errors


def scenario(seed, wanted, shape=(6, 4, 1, 3)):
    rng = np.random.default_rng(seed)
    return Scenario(rng.normal(size=shape) * rng.gamma(1, size=(*shape[:2], 1, 1)), np.eye(shape[3]), wanted)


@pytest.mark.parametrize("wanted", [1, 2, 3])
def test_worth_is_the_marginal_precision_and_leverage_its_slope(wanted):
    own = scenario(0, wanted, (6, 4, 2, 3))
    precision = own.prior + own.information(np.full((6, 4), 2.0))
    assert own.worth(precision) == approx(-np.log(np.linalg.det(np.linalg.inv(precision)[:wanted, :wanted])))
    nudged = precision + 1e-6 * own.slopes.swapaxes(2, 3) @ own.slopes
    slopes = (own.worth(nudged) - own.worth(precision)) / 1e-6
    assert own.leverage(precision, own.slopes) == approx(slopes, rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("wanted", [1, 3])
def test_exchange_never_loses_and_ends_near_the_best_of_all_designs(wanted):
    rules, ranks = Rules(2, 2, 0, np.ones((6, 4), bool), np.zeros(4, bool)), []
    everything = [
        Choice(np.array(sets), np.array(targets))
        for sets in combinations(range(6), 2)
        for targets in product(combinations(range(4), 2), repeat=2)
    ]
    for seed in range(10):
        scenarios = [scenario(seed, wanted), scenario(seed + 100, wanted)]

        def worth(choice, scenarios=scenarios):
            return sum(each.worth(each.prior + each.information(choice.cells((6, 4)))) for each in scenarios)

        exchange = Exchange(scenarios, rules, 1.0, rules.at_random(np.random.default_rng(seed)))
        for _ in range(SWEEPS):
            before = worth(exchange.choice)
            exchange.sweep()
            assert worth(exchange.choice) >= before - 1e-9
        ranks.append(np.sum(np.array(list(map(worth, everything))) > worth(exchange.choice) + 1e-9))
    assert np.median(ranks) == 0 and max(ranks) < 0.02 * len(everything)


def test_the_gain_is_the_factor_by_which_information_differs():
    own = scenario(1, 3)
    told = own.information(np.ones((6, 4)))
    assert gain([Contest(own, 3 * told, told)]) == approx(3)
    assert gain([Contest(own, told, 4 * told)]) == approx(0.25)
    assert gain([Contest(own, told, 0 * told)]) == 1000
    assert gain([Contest(own, 0 * told, 0 * told)]) == 1


def curves(sd_of_a_person, pilot):
    """Those of a mean of normal values, whose variance a pilot has measured."""
    rows = [(0.5, 1.0, sd_of_a_person**2 / size, pilot - 1.0, 0.0, 0.0) for size in computed_sizes(pilot)]
    return Curves(
        pilot, [Errors(*np.array(row)[:, None]) for row in rows], np.array([True]), np.array([True])
    )


@pytest.mark.parametrize("size", [12, 40, 150])
def test_power_is_the_share_of_simulated_tests_that_reject(size):
    first, second = np.random.default_rng(size).normal(0, 0.3, (2, 20_000, size))
    errors = np.hypot(stats.sem(first, axis=1), stats.sem(second, axis=1))
    rejected = np.abs(first.mean(axis=1) + 0.1 - second.mean(axis=1)) > stats.t.ppf(0.975, size - 1) * errors
    assert curves(0.3, 30).power(np.array([size]), 0, -0.1)[0, 0] == approx(rejected.mean(), abs=0.01)


def test_the_size_needed_and_the_interval_are_the_textbook_ones():
    own = curves(0.2, 21)
    # Cohen's tables give 64 for each group, at half a standard deviation. The test here has half the freedom.
    needed, low, high = own.needed(0, 0.1)
    assert needed == 65 and low < needed < high
    assert own.needed(0, 0.001) == [None] * 3
    expected = 0.02 * np.sqrt([1, 20 / 31.410, 20 / 10.851])
    assert own.standard_errors(np.array([100]))[:, 0, 0] == approx(expected, rel=1e-4)
