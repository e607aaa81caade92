"""A fit runs until it has converged, and its intervals are over the unit that the data allow."""

import numpy as np
import pandas as pd
import pytest

from lotfit import InputError, JobError
from lotfit.query.warnings import Convergence
from lotfit.specs.fit import Sampling
from lotfit_workers.inference.converging import next_sampling
from tests.support.fits import trials

SLOW = {"sampler": "mh", "chains": 2, "warmup": 200, "lapse": "fit", "guess": "fit", "draws": 100}


@pytest.fixture(scope="module")
def twelve(lab):
    return lab.import_data(trials(), "twelve people").name


def test_chains_go_on_until_they_have_converged(lab, twelve):
    fit = lab.fit(twelve, "mixture", max_draws=100_000, **SLOW).wait()
    summary, (draws,) = fit.summary(), set(fit.chains()["draws"])
    assert draws > 400 and fit.draws()["draw"].max() == draws - 1
    assert summary["r_hat"].max() < 1.01 and summary[["ess_bulk", "ess_tail"]].min(axis=None) > 400
    fixed, half = (
        lab.fit(twelve, "mixture", **SLOW | {"draws": count}).wait() for count in (draws, draws // 2)
    )
    pd.testing.assert_frame_equal(fit.draws(), fixed.draws())
    assert "Do not trust the estimates yet" in " ".join(half.warnings())
    assert "Do not trust the estimates yet" not in " ".join(fit.warnings())


def test_at_the_limit_a_fit_fails_and_its_chains_go_on_in_an_extension(lab, twelve, store_url):
    fit = lab.fit(twelve, "mixture", max_draws=200, name="too short", **SLOW)
    with pytest.raises(JobError, match=r"did not converge in 200 draws each.*effective draws.*lotfit extend"):
        fit.wait()
    longer = fit.extend(50).wait()
    assert set(longer.chains()["draws"]) == {250}
    fresh = lab.fit(twelve, "mixture", seed=0, **SLOW | {"draws": 260}).wait()
    pd.testing.assert_frame_equal(longer.draws(), fresh.draws().query("draw < 250").reset_index(drop=True))


def test_divergences_shorten_the_step_and_start_the_chains_again():
    sampling = Sampling(sampler="nuts", chains=4, draws=1000, warmup=100, target_accept=0.8, max_draws=8000)
    sound, targets = [Convergence("even", 1.0, 900, 900)], []
    while further := next_sampling(sampling, sound, divergences=3, storable=10**6):
        sampling = further
        targets.append((sampling.target_accept, sampling.draws))
    assert targets == [(0.95, 1000), (0.99, 1000)]
    fixed = sampling.model_copy(update={"max_draws": None, "target_accept": 0.8})
    assert next_sampling(fixed, [Convergence("even", 2.0, 9, 9)], divergences=3, storable=10**6) is None


@pytest.mark.long
def test_a_fit_with_divergences_ends_without_them(lab, twelve):
    """Without warm-up the steps cannot adapt, so this takes a target that makes them too long."""
    settings = {"lapse": "fit", "guess": "fit", "alpha": "fit", "chains": 2, "target_accept": 0.5}
    rough = lab.fit(twelve, "independent", draws=600, **settings).wait()
    assert rough.chains()["divergences"].sum() == rough._results().diverged().sum() > 0
    mended = lab.fit(twelve, "independent", draws=600, max_draws=5000, **settings).wait()
    assert mended.chains()["divergences"].sum() == 0 and mended.chains()["acceptance"].min() > 0.85


@pytest.mark.parametrize(
    ("settings", "max_draws"),
    [({}, 8000), ({"draws": 500}, None), ({"preset": "quick"}, None), ({"preset": "paper"}, None)],
)
def test_only_a_standard_fit_without_draws_goes_on(idle_lab, settings, max_draws):
    idle_lab.import_data(trials(2), "two")
    assert idle_lab.fit("two", "mixture", **settings).settings["max_draws"] == max_draws


def test_the_data_choose_the_unit(idle_lab):
    ten_sets = pd.DataFrame({"examples": np.arange(10) + 1, "target": 20, "yes": 1, "total": 3})
    for name, frame in [
        ("five", trials(5)),
        ("four", trials(4)),
        ("counts", ten_sets),
        ("nine", ten_sets[1:]),
    ]:
        idle_lab.fit(idle_lab.import_data(frame, name).name, "compositional", name=name)
    idle_lab.fit("five", "compositional", preset="paper", name="paper")
    fits = idle_lab.sql(
        "SELECT fit, intervals, settings ->> 'refine' AS refine FROM fits ORDER BY created_at"
    )
    assert fits.to_numpy().tolist() == [
        ["five", "participants", "true"],
        ["four", "independent", "true"],
        ["counts", "stimuli", "true"],
        ["nine", "independent", "true"],
        ["paper", "independent", "false"],
    ]
    with pytest.raises(
        InputError, match="--intervals participants needs at least 5 of them, but these data have 4"
    ):
        idle_lab.fit("four", intervals="participants")


def test_the_clustered_columns_are_over_participants_whatever_the_unit(lab, small, small_fits):
    usual = small_fits["independent"].summary()
    paper = lab.fit(small, exclude=["typicality:3"], preset="quick", intervals="independent").wait().summary()
    for summary in (usual, paper):
        clustered = summary[["clustered_se", "clustered_q05", "clustered_q95"]].to_numpy()
        assert clustered == pytest.approx(usual[["sd", "q05", "q95"]].to_numpy(), rel=1e-12)
    assert paper["map"].tolist() == usual["map"].tolist() and (paper["sd"] < usual["sd"]).mean() > 0.9
