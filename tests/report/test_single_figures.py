"""Figures for a paper."""

import re
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from pytest import approx

from lotfit import InputError
from lotfit.report import style
from lotfit.report.figures import KINDS


def words(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture(scope="module")
def fit(small_fits):
    return small_fits["independent"]


@pytest.fixture(scope="module")
def having(lab, small_fits, searched, variants, studies):
    """For each kind of figure, a job that has it."""
    special = {"classes": variants["classes"], "participants": variants["vary"], "scores": studies[0]}
    special |= dict.fromkeys(KINDS["recovery"], studies[1])
    special["curves"] = lab.power(small_fits["independent"]).wait(120)
    special["stimuli"] = lab.design(small_fits["mixture"], sets=50, targets=3).wait(120)
    objects = lab.simulate("shown/objects", "conjunctions", participants=4).name
    special["learning"] = lab.fit(objects, "conjunctions", chains=1, draws=20, warmup=20).wait(120)
    functions = lab.simulate("shown/functions", "arithmetic", participants=1).name
    special["choices"] = lab.fit(functions, "arithmetic", chains=1, draws=20, warmup=20).wait(120)
    special["difference"] = [small_fits["independent"], small_fits["independent"].refit(alpha=0.8).wait(120)]
    return lambda kind: special.get(kind, searched)


@pytest.mark.parametrize("kind", [kind for kinds in KINDS.values() for kind in kinds])
def test_every_figure_fits_one_column_and_two(lab, having, kind):
    for width, inches in [("single", 3.5), ("double", 7.2)]:
        figure = lab.plot(having(kind), kind=kind, width=width)
        assert figure.get_figwidth() == approx(inches) and figure.get_figheight() < 9.7
        drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
        assert drawn.x0 >= 0 and drawn.y0 >= 0 and drawn.x1 <= inches and drawn.y1 <= figure.get_figheight()


def test_a_report_has_no_figure_that_plot_lacks(lab, having, studies, read_page, tmp_path):
    jobs = [
        having("coverage"),
        having("classes"),
        having("learning"),
        having("choices"),
        having("curves"),
        having("stimuli"),
        *studies,
    ]
    page = read_page(lab.report(jobs, tmp_path, figure_format="svg", labels={"const_2": "two"}))
    assert {re.search(r"([a-z]+0?)(-[0-9]+)?.svg$", file)[1] for file in page.figures} == {
        kind for kinds in KINDS.values() for kind in kinds if kind != "difference"
    }
    assert all((tmp_path / file).read_bytes().startswith(b"<?xml") for file in page.figures)
    assert "two" in page.figure("compositional-rules")


def test_a_report_of_studies_alone(lab, studies, read_page, tmp_path):
    page, (comparison, recovery) = read_page(lab.report(studies, tmp_path)), studies
    scores = comparison.summary()
    assert [row[:2] for row in page.rows("comparison")[0][1:]] == [
        [row.fit, f"{row.log_score:.4f}".replace("-", "−")] for row in scores.itertuples()
    ]
    assert recovery.warnings()[0] in page.text and "Overview" not in page.text


def test_a_recovery_is_drawn_as_computed(studies):
    recovery = studies[1]
    intervals, means, _ = recovery.plot().axes[0].lines
    assert means.get_xydata() == approx(recovery.replicates()[["truth", "mean"]].to_numpy())
    assert intervals.get_ydata()[1::3] == approx(recovery.replicates()["q95"].to_numpy())
    bias, covered = recovery.plot(kind="bias").axes
    assert bias.lines[1].get_xdata() == approx(recovery.summary()["bias"].to_numpy())
    assert covered.lines[0].get_xdata() == approx(recovery.summary()["covered_90"].to_numpy())


def test_labels_are_readable_and_replaceable(fit, caplog):
    assert {"multiples of 11", "Probability among the rules of Math"} <= set(words(fit.plot()))
    long = "multiples of eleven, however large $x$"
    labels = {"multiples_of_11": long, "Start.math": "rule", "odd": "impair", "mean": "M", "evn": "pair"}
    shown = set(words(fit.plot(labels=labels)))
    assert {long, "rule", "impair", "M"} <= shown and not {"multiples of 11", "math", "odd"} & shown
    assert "replace nothing that is shown: 'evn'." in caplog.text


def test_text_stays_editable_when_users_save_the_figure(fit, tmp_path):
    figure = fit.plot(top=3, width="85mm")
    assert figure.get_figwidth() == approx(85 / 25.4, abs=1e-5)
    for suffix in ("svg", "pdf"):
        figure.savefig(tmp_path / f"a.{suffix}")
    assert ">even</text>" in (tmp_path / "a.svg").read_text("utf-8")
    assert b"/FontFile2" in (pdf := (tmp_path / "a.pdf").read_bytes()) and b"/Type3" not in pdf
    assert figure._repr_png_().startswith(b"\x89PNG") and matplotlib.rcParams["svg.fonttype"] == "path"


def test_characters_that_no_font_has_are_named(fit, tmp_path, caplog):
    labels = {"even": "pair \U00010900"}
    fit.plot(tmp_path / "a.svg", top=2, labels=labels)
    assert "boxes" not in caplog.text
    for suffix in ("png", "pdf"):
        caplog.clear()
        fit.plot(tmp_path / f"a.{suffix}", top=2, labels=labels)
        assert caplog.text.count("has the characters '\U00010900', so they are drawn as boxes") == 1


def test_an_installed_font_supplies_what_the_usual_one_lacks(fit, tmp_path, caplog, monkeypatch):
    # Matplotlib comes with this font, which has the mathematical letters.
    labels = {"even": "\U0001d49c"}
    monkeypatch.setattr(style, "_OTHER_SCRIPTS", ["Not installed"])
    fit.plot(tmp_path / "a.png", top=2, labels=labels)
    assert "boxes" in caplog.text and "Not installed" not in caplog.text
    caplog.clear()
    monkeypatch.setattr(style, "_OTHER_SCRIPTS", ["STIXGeneral"])
    fit.plot(tmp_path / "a.png", top=2, labels=labels)
    assert "boxes" not in caplog.text


def test_drawing_in_the_users_axes(lab, fit, studies):
    figure = Figure(figsize=(12, 4), layout="constrained")
    one, divided, first, second, learner = figure.subplots(1, 5)
    assert fit.plot(ax=one, nonterminal="Math", top=3) is figure and len(figure.axes) == 5
    assert [text.get_text() for text in one.get_yticklabels()][0] == "even"
    assert fit.plot(ax=divided, top=2) is figure and len(figure.axes) == 6 and divided.has_data()
    assert studies[0].plot(ax=[first, second]) is figure and len(figure.axes) == 6
    assert lab.predict([16]).plot(ax=learner) is figure
    assert fit.plot(ax=Figure().add_axes((0.2, 0.2, 0.6, 0.6)), kind="agreement").axes[1].has_data()
    assert tuple(figure.get_size_inches()) == (12, 4)


def test_chosen_sets_stand_alone(fit):
    titles = [axes.get_title("left") for axes in fit.plot(examples=["99 98", [97]]).axes]
    assert [title.partition(", which")[0] for title in titles] == ["Chosen: {99, 98}", "Chosen: {97}"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "scores"}, "A fit has no figure of the kind 'scores'. It has rules, agreement"),
        ({"kind": "coverage"}, "needs a searched grammar"),
        ({"path": "traces"}, "kind='traces'"),
        ({"width": "89"}, "should be single, double, or a length"),
        ({"kind": "traces", "top": 3}, "top is only for"),
        ({"nonterminal": "Expr"}, "It has 'Start', 'Math'"),
        ({"kind": "difference"}, "between two fits, not 1"),
        ({"kind": "traces", "by": "n_examples"}, "by is only for"),
        ({"by": "age"}, "Cannot group by 'age': there is no attribute"),
        ({"by": "participant"}, "1 to 10 groups, but 'participant' has 37 values"),
        ({"block": 8}, "needs a dataset of objects or functions"),
        ({"estimate": "evn"}, "There is no estimate 'evn'. There are 'Start.math'"),
        ({"estimate": "even", "top": 3}, "leave out nonterminal and top"),
        ({"colour": "red"}, "no option 'colour'"),
        ({"page": 2}, "from 1 to 1"),
        ({"ax": "left"}, "takes a Matplotlib axes"),
        ({"ax": Figure().subplots(3)}, "has 2 panels"),
    ],
)
def test_mistakes(fit, options, message):
    with pytest.raises(InputError, match=message):
        fit.plot(**options)


# Machado, Oliveira and Fernandes (2009): linear RGB as it looks without red or without green cones.
SIGHT = {
    "grey": [[0.2126, 0.7152, 0.0722]] * 3,
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


@pytest.mark.parametrize("sight", SIGHT)
def test_colours_that_meet_differ_in_lightness(sight):
    def lightness(colour):
        seen = np.clip(SIGHT[sight] @ np.array(to_rgb(colour)) ** 2.2, 0, 1)
        return 116 * (SIGHT["grey"][0] @ seen) ** (1 / 3) - 16

    meeting = [[style.INK, style.MODEL, style.ACCENT, light] for light in (style.PALE, style.PEOPLE)]
    for colours in (*meeting, *([style.shade(at, count) for at in range(count)] for count in (2, 4))):
        assert min(abs(a - b) for a, b in combinations(map(lightness, colours), 2)) > 12
