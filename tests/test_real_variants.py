"""The variants of the model on the paper's data, against values from a separate implementation."""

import numpy as np
import pytest

from lotfit.model.assembly import Model
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.query.checks import check_fit
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading.grammars import load_grammar
from lotfit.reading.responses import read_responses
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood import make_likelihood
from lotfit_workers.inference.mode import find_mode
from tests.support.models import all_hypotheses

NOISE = dict.fromkeys(["alpha", "lapse", "guess"], "fit")


class Analysis:
    def __init__(self, data, space, decision="average", classes=1, **chosen):
        self.data, self.model = data, Model(space.grammar, chosen, decision, classes=classes)
        self.predictor = Predictor.in_space(self.model, data.stimuli, space.terms)
        self.likelihood = make_likelihood(self.model, space.terms, data)

    def log_score(self, estimates):
        """Return the predictor's, which the fast likelihood must agree with."""
        own = self.predictor.people(estimates).log_probabilities(self.data, self.data.participant)
        assert self.likelihood.unabridged(estimates[None])[0] == pytest.approx(own, rel=1e-10)
        return own.sum() / len(self.data.yes)

    def map(self, start=None):
        return find_mode(
            self.likelihood,
            Components(self.model),
            np.random.default_rng(0),
            None if start is None else [start],
        ).map_values

    def by_title(self, estimates):
        return {label.title: value for label, value in zip(self.model.labels, estimates, strict=True)}


@pytest.fixture(scope="module")
def analysis(real_data):
    table = read_responses(real_data / "bigelow2016_trials.csv.gz").table
    data = Observations.of(table, apply_rules(table, parse_rules(["typicality:31"])).kept)
    space = all_hypotheses(load_grammar("independent"))
    return lambda **settings: Analysis(data, space, **settings)


def assert_printed(own, estimates, log_score, expected):
    found = own.by_title(estimates)
    assert round(own.log_score(estimates), 4) == log_score
    assert {title: round(found[title], 3) for title in expected} == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"size_exponent": 0.5}, -0.591658),
        ({"prior_exponent": 0.5}, -0.644841),
        ({"slope": 0.6}, -0.561481),
        ({"decision": "sample"}, -0.368926),
    ],
)
def test_log_scores_at_the_initial_weights(analysis, settings, expected):
    own = analysis(**settings)
    assert round(own.log_score(own.model.initial_estimates), 6) == expected


@pytest.mark.long
def test_the_map_with_a_size_exponent_and_a_slope(analysis):
    own = analysis(size_exponent="fit", slope="fit", **NOISE)
    expected = {"math": 0.789, "alpha": 0.782, "lapse": 0.153, "guess": 0.166}
    assert_printed(own, own.map(), -0.5084, expected | {"size_exponent": 1.157, "slope": 0.630})


@pytest.mark.long
def test_the_map_of_sample(analysis):
    own = analysis(decision="sample", **NOISE)
    estimates, (yes, total) = own.map(), own.data.counts
    assert_printed(own, estimates, -0.3412, {"math": 0.546, "alpha": 0.619, "lapse": 0.171, "guess": 0.308})
    p_yes, asked = own.predictor.predict(estimates), total > 0
    assert round(np.corrcoef(p_yes[asked], yes[asked] / total[asked])[0, 1] ** 2, 3) == 0.573


@pytest.fixture(scope="module")
def pooled(analysis):
    own = analysis(**NOISE)
    return own, own.map()


@pytest.mark.long
def test_the_pooled_map_fails_its_checks(pooled):
    own, estimates = pooled
    assert_printed(own, estimates, -0.5098, {"math": 0.750, "alpha": 0.626, "lapse": 0.155, "guess": 0.296})
    checks = check_fit(own.predictor, np.tile(estimates, (1, 6, 1)), own.data).set_index("check")
    missed = checks.loc[["cell_spread", "participant_spread", "within_set_agreement"]]
    assert missed["flagged"].all() and (missed["observed"] > missed["q95"]).all()
    assert "--decision sample" in missed.loc["within_set_agreement", "finding"]


@pytest.mark.long
def test_two_classes_have_a_local_peak_by_the_reference_values(analysis, pooled):
    """Several peaks there have one log score, and differ by a few people's class and by rare rules.

    The reference is a shallow one, with powers_of_5 at 0.002 in class 2. A climb steps over it to a neighbour
    that is 1.8 higher in log posterior, where that rule is at 0.008 and the first class's alpha is 0.707.
    """
    rows = [
        {"math": 0.732, "alpha": 0.718, "lapse": 0.131, "guess": 0.580, "share": 0.556, "even": 0.327},
        {"math": 0.801, "alpha": 0.608, "lapse": 0.244, "guess": 0.123, "share": 0.444, "even": 0.115},
    ]
    expected = {
        f"{name} [class {at}]": value for at, row in enumerate(rows, 1) for name, value in row.items()
    }
    own = analysis(classes=2, **NOISE)
    # The other rules start from the pooled MAP.
    start = own.by_title(own.model.estimates_from(pooled[0].model, pooled[1]))
    start |= {title: round(value, 1) for title, value in expected.items()}
    estimates = own.map(np.array(list(start.values())))
    assert round(own.log_score(estimates), 4) == -0.4809
    assert {title: own.by_title(estimates)[title] for title in expected} == pytest.approx(expected, abs=0.012)


@pytest.mark.long
def test_the_search_finds_a_higher_peak_for_two_classes(analysis):
    """The best known is -0.4751, where one class has an alpha of 0.9999 or more."""
    own = analysis(classes=2, **NOISE)
    assert round(own.log_score(own.map()), 4) >= -0.4765
