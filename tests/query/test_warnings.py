"""Every warning has a case that triggers it alone."""

import pytest

from lotfit.query.warnings import Convergence, Findings, SpaceError, warnings_for
from lotfit.specs.fit import FitNotes

SOUND = Convergence("even", r_hat=1.0099, ess_bulk=401, ess_tail=401)
# A constant prediction of 0.3 has a log score of -0.6109.
SCORES = {
    "log_score": -0.6109,
    "baseline": -0.61086,
    "r2_cells": 0.59,
    "r2_binned": 0.9,
    "noise_ceiling": 0.5,
}
JUST_FINE = Findings([SOUND], divergences=0, coverage=0.9, scores=SCORES, chance=-0.69315, notes=FitNotes())


def with_odd(**measures):
    return {"estimates": [SOUND, SOUND._replace(name="odd", **measures)]}


def test_a_fit_at_every_limit_has_none():
    assert warnings_for(JUST_FINE._replace(scores=SCORES | {"log_score": -0.69})) == []
    assert warnings_for(JUST_FINE) == []
    assert warnings_for(JUST_FINE._replace(scores=SCORES | {"r2_binned": None})) == []
    assert warnings_for(JUST_FINE._replace(coverage=None, notes=FitNotes(settled=True))) == []
    assert warnings_for(JUST_FINE._replace(coverage=0.5, space_error=SpaceError(0.03, 0.04))) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_odd(r_hat=None), "Convergence cannot be checked"),
        (with_odd(r_hat=1.02), "R-hat is 1.020 for odd"),
        (with_odd(ess_bulk=399), "Too few effective draws: 399 for odd"),
        (with_odd(ess_tail=399), "(tail ESS): 399 for odd"),
        ({"divergences": 1}, "1 transition(s) diverged"),
        ({"notes": FitNotes(has_rival_mode=True)}, "Another mode"),
        ({"notes": FitNotes(is_running_away=True)}, "pressed against the limit"),
        ({"notes": FitNotes(settled=False)}, "still moving"),
        ({"coverage": 0.89}, "89% of the median posterior"),
        ({"coverage": 0.5, "space_error": SpaceError(0.021, 0.01)}, "independent estimate by 0.021"),
        ({"scores": SCORES | {"log_score": -0.7}}, "-0.7000, against -0.6109"),
        ({"scores": SCORES | {"log_score": -0.68, "r2_cells": -0.1}}, "-0.6800, against -0.6109"),
        ({"scores": SCORES | {"r2_cells": 0.61}}, "well above the noise ceiling (0.500)"),
        *(
            ({"scores": SCORES | {metric: None}}, f"{metric} is undefined")
            for metric in ("r2_cells", "noise_ceiling")
        ),
    ],
)
def test_each_warning(change, words):
    (warning,) = warnings_for(JUST_FINE._replace(**change))
    assert words in warning
