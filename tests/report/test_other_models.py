"""Reports and figures of models other than the paper's."""

import numpy as np
import pytest
from pytest import approx

from lotfit import InputError
from lotfit.model.responding.ratings import Ratings
from lotfit.query.checks import NOTHING_FLAGGED
from lotfit.query.description import JOINT_SCORE
from lotfit.query.wording import number
from lotfit.report.shown import ShownFit
from tests.support import variants as truth


@pytest.fixture
def report(lab, variants, read_page, tmp_path):
    return lambda *kinds, **options: read_page(
        lab.report([variants[each] for each in kinds], tmp_path, **options)
    )


def test_checks_classes_and_held_hypotheses(report, variants):
    page, fit = report("pooled", "sample-classes"), variants["sample-classes"]
    checks = variants["pooled"].check()
    assert [row[2] for row in page.rows("checks")[0][1:]] == [number(each, 4) for each in checks["observed"]]
    assert all(finding in page.text for finding in checks["finding"].dropna()) and checks["flagged"].any()
    assert page.text.count(NOTHING_FLAGGED) == page.text.count(JOINT_SCORE) == 1
    (rows,) = page.rows("population")
    shares = fit.population().query("parameter == 'share'").sort_values("class")["mean"]
    assert [row[:2] + row[3:4] for row in rows[1:3]] == [
        ["share", f"{k}", f"{p:.4f}"] for k, p in enumerate(shares, 1)
    ]
    counts = fit.participant_hypotheses()["expression"].value_counts()
    assert page.rows("held")[0][1][:2] == [counts.index[0], str(counts.iloc[0])]
    assert {"class 2", "Start: math"} <= set(page.figure("classes-classes"))
    assert "class 2" in page.figure("classes-participants")


def test_what_varies_and_users_text(report, variants):
    page = report("vary")
    effect = variants["vary"].population().query("parameter == 'lapse' and term == 'age'")["mean"].item()
    found = {(row[0], row[1]): row[3] for row in page.rows("population")[0][1:] if len(row) > 1}
    assert found["lapse", "age"] == number(effect, 4) and ("lapse", f"group={truth.CHILD}") in found
    assert "contrasts with adult" in page.text and "take all responses as independent" not in page.text
    assert {"Start: math", "lapse"} <= set(page.figure("participants"))


def test_ratings_are_not_called_yes(report):
    page = report("ratings", "means")
    words = " ".join(word for each in page.figures.values() for word in each)
    assert "share of yes" not in page.text + words and "ceiling" not in words
    assert "People's mean rating" in words and "Ratings have no noise ceiling" in page.text
    assert page.text.count(Ratings.score_note) == 1 and JOINT_SCORE not in page.text
    assert {"rating SD", "Fitted parameters"} <= set(page.figure("ratings-rules"))


def test_negatives_are_named_and_can_be_chosen(report):
    page = report("negatives", "prior", "sample", examples=["12 without 14,9", "4 8", "5 without 10"])
    words = page.figure("negatives-sets")
    chosen = [word.partition(", RMSE")[0] for word in words if word.startswith("Chosen")]
    absent = "Chosen: {5} without {10}, which is not in the fitted data"
    assert chosen == ["Chosen: {12} without {9, 14}", "Chosen: {4, 8}", absent]
    assert "negative example" in words


def test_the_exponents_and_classes_have_a_report(report):
    page = report("exponents", "classes")
    assert "Model: size_exponent fit; prior_exponent fit; slope fit." in page.text
    assert "Fitted noise" not in page.text and "Model: 2 classes of people." in page.text


def test_violins_reach_beyond_one(variants):
    fit = variants["exponents"]
    assert fit.plot().axes[-1].get_xlim()[1] > fit.summary()["q95"].max() > 1.5


def test_the_traces_are_of_the_worst_estimates_of_all(variants):
    fit = variants["sample-classes"]
    shown = ShownFit.of(fit._results())
    at, chains = next(iter(shown.traces.items()))
    worst = max(
        fit.summary().to_dict("records") + fit.population().to_dict("records"), key=lambda it: it["r_hat"]
    )
    assert (shown.sampled["r_hat"][at], chains.mean()) == approx((worst["r_hat"], worst["mean"]))


def test_people_are_drawn_as_computed(variants):
    own, classes = variants["vary"].participants(), variants["classes"]
    estimates = variants["vary"].plot(kind="participants").axes[-1]
    (memberships,), (compared,) = (
        classes.plot(kind=kind, width="double").axes for kind in ("participants", "classes")
    )
    lapses = own.query("parameter == 'lapse'").sort_values("mean")
    assert estimates.lines[1].get_ydata() == approx(lapses["mean"].to_numpy())
    assert estimates.lines[0].get_ydata()[1::3] == approx(lapses["q95"].to_numpy())
    heights = memberships.patches[0].get_path().vertices[1::5, 1]
    assert np.sort(heights) == approx(np.sort(classes.participants().query("`class` == 1")["probability"]))
    second = classes.population().query("`class` == 2").set_index("parameter")["mean"]
    assert compared.lines[3].get_xdata() == approx(
        second[
            [each.get_text().replace(": ", ".").replace(" ", "_") for each in compared.get_yticklabels()]
        ].to_numpy()
    )


def test_participants_are_coloured_by_group_and_a_mirror_image_is_left_out(variants):
    figure = variants["vary"].plot(kind="participants", by="group")
    assert [axes.get_ylabel() for axes in figure.axes] == ["Start: math", "lapse"]
    own = variants["vary"].participants().query("parameter == 'lapse'").set_index("participant")["mean"]
    groups = own.groupby(truth.people("vary")["group"])
    legend = figure.axes[0].get_legend().get_texts()
    for (name, means), dots, entry in zip(groups, figure.axes[1].lines[1::2], legend, strict=True):
        assert dots.get_ydata() == approx(np.sort(means)) and not dots.get_clip_on()
        assert dots.get_xdata() == approx(np.sort(own.rank()[means.index]))
        assert entry.get_text() == f"group {name}"
    panels = variants["classes"].plot(kind="participants", by="group").axes
    assert [len(axes.patches[0].get_path().vertices) // 5 for axes in panels] == [12, 18]
    with pytest.raises(InputError, match="'n_examples' varies within participants"):
        variants["vary"].plot(kind="participants", by="n_examples")


def test_a_prediction_shows_negatives_and_the_parameters_that_matter(lab):
    figure = lab.predict([16, 8], "mixture", negatives=[10], slope=2).plot()
    assert (
        figure.get_suptitle()
        == "{16, 8} without {10} under mixture\nalpha 0.9, lapse 0.1, guess 0.5, slope 2"
    )
    assert [list(line.get_xdata()) for line in figure.axes[-1].lines[-2:]] == [[16, 8], [10]]
