import pytest
from pytest import approx

from lotfit import InputError


@pytest.mark.parametrize(
    ("name", "start"), [("a.pdf", b"%PDF"), ("a.PNG", b"\x89PNG"), ("b/a.svg", b"<?xml")]
)
def test_the_format_follows_the_name(lab, tmp_path, name, start):
    lab.predict([16, 8, 2, 64], alpha=1).plot(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["plot", "plot.docx", "folder.png"])
def test_a_bad_name_is_refused(lab, tmp_path, name):
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(InputError, match=name):
        lab.predict([16]).plot(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.png"]


def test_a_prediction_is_drawn_as_computed(odd):
    prediction = odd.fit.predict([4, 8], top=5)
    *columns, curve = prediction.plot().axes
    for axes in columns:
        lengths = axes.patches[0].get_path().vertices[2::5, 0]
        assert lengths == approx(prediction.hypotheses[axes.get_title("left").lower()].to_numpy())
    assert curve.patches[0].get_path().vertices[2::5, 1] == approx(prediction.generalisation["q"].to_numpy())
    assert curve.lines[0].get_xydata() == approx(prediction.generalisation[["target", "p_yes"]].to_numpy())


def test_a_comparison_is_drawn_as_computed(lab, small_fits, tmp_path):
    comparison = lab.compare([small_fits["mixture"], small_fits["independent"]], folds=2, name="plotted")
    comparison.wait(120).plot(tmp_path / "scores.png")
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")
    summary = comparison.summary()
    panels = comparison.plot().axes
    assert [text.get_text() for text in panels[0].get_yticklabels()] == summary["fit"].tolist()
    references = {"log_score": "baseline_log_score", "r2_cells": "noise_ceiling"}
    for axes, (score, reference) in zip(panels, references.items(), strict=True):
        errors, points, level = (line.get_xdata() for line in axes.lines)
        assert list(points) == summary[score].tolist()
        assert errors[1::3] - errors[::3] == approx(4 * summary[f"{score}_difference_se"].to_numpy())
        assert level[0] == summary[reference][0]
