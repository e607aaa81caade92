"""Names are unique, and equal requests share one computation."""

import re

import pytest

from lotfit import InputError, NotFoundError
from tests.support.fits import TINY, trials


def computations(store):
    return len(store.rows("SELECT FROM computation WHERE kind = 'fit'"))


def test_repeating_a_request_returns_its_fit(idle):
    fit, named = idle.lab.fit("data", **TINY), idle.lab.fit("data", name="mine", **TINY)
    assert fit.name == "data/mixture" and fit != named
    assert idle.lab.fit("data", **TINY) == fit and idle.lab.fit("data", name="mine", **TINY) == named
    assert idle.lab.fit("data", preset="quick", search_steps=300_000, search_keep=1000, **TINY) == fit
    fit.cancel()
    assert idle.lab.fit("data", **TINY) == fit and fit.state == "queued"
    assert computations(idle) == 1


def test_taken_default_name_gains_a_hash_that_stays(idle):
    first, second = (idle.lab.fit("data", seed=seed, **TINY) for seed in (0, 1))
    assert re.fullmatch("data/mixture-[0-9a-f]{6}", second.name)
    first.delete()
    assert idle.lab.fit("data", seed=1, **TINY) == second


def test_taken_explicit_name_is_refused_and_nothing_is_stored(idle):
    fit = idle.lab.fit("data", name="mine", **TINY)
    for lab, change in [
        (idle.lab, {"seed": 1}),
        (idle.lab, {"exclude": ["typicality:1"]}),
        (idle.member(), {}),
    ]:
        with pytest.raises(InputError, match="'mine' is taken"):
            lab.fit("data", name="mine", **TINY, **change)
    assert idle.lab.get_fit("mine") == fit and computations(idle) == 1


def test_same_content_is_one_computation_under_each_name_and_owner(idle):
    member = idle.member()
    member.import_data(trials(), "copy")
    fits = [idle.lab.fit("data", **TINY), member.fit("data", **TINY), member.fit("copy", **TINY)]
    assert len({fit.name for fit in fits}) == 3 and fits[0].owner != fits[1].owner
    assert computations(idle) == 1


def test_every_setting_that_changes_the_numbers_makes_another_computation(idle):
    changes = {"seed": 1, "draws": 11, "warmup": 6, "chains": 2, "sampler": "mh", "target_accept": 0.95}
    changes |= {"alpha": 0.5, "lapse": 0.3, "guess": "fit", "exclude": ["typicality:1"], "refine": False}
    changes |= {"search_seed": 1, "search_steps": 77, "search_keep": 7, "grammar": "independent"}
    changes |= {"intervals": "stimuli", "max_draws": 20}
    base = {**TINY, "grammar": "compositional"}
    idle.lab.fit("data", **base)
    for count, (setting, value) in enumerate(changes.items(), start=2):
        idle.lab.fit("data", **{**base, setting: value})
        assert computations(idle) == count, setting


def test_dataset_name_keeps_its_data(idle):
    idle.lab.import_data(trials(), "data")
    with pytest.raises(InputError, match="holds other data"):
        idle.lab.import_data(trials(seed=1), "data")
    assert len(idle.rows("SELECT FROM response")) == len(trials())


def test_bad_and_unknown_names(idle):
    for name in ("", " x", "a\nb", "a\0b", "x" * 201):
        with pytest.raises(InputError, match="cannot be a name"):
            idle.lab.fit("data", name=name, **TINY)
        with pytest.raises(NotFoundError):
            idle.lab.get_fit(name)
    odd = idle.lab.fit("data", name="""it's "%s"; {é} \\""", **TINY)
    assert idle.lab.get_fit(odd.name).state == "queued"
    idle.lab.fit("data", **TINY)
    with pytest.raises(NotFoundError, match="Did you mean 'data/mixture'"):
        idle.lab.get_fit("data/mixtures")
