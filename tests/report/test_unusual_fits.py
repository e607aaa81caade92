import subprocess
import sys

import matplotlib
import pytest

from lotfit import InputError, JobError


def test_counts_with_nothing_fitted(lab, unfitted, read_page, tmp_path):
    page = read_page(lab.report([unfitted, unfitted.name], tmp_path))
    assert "Nothing was fitted" in page.text and "no record of participants" in page.text
    assert [row[-3:] for row in page.rows("scores")[0][1:]] == [["–"] * 3] * 2
    assert [file.rpartition("-")[2] for file in page.figures] == ["agreement.pdf", "sets.pdf"]
    assert "nan" not in page.text.lower().split()


@pytest.mark.long
def test_hundreds_of_rules(lab, one_cell, read_page, tmp_path):
    grammar = tmp_path / "wide.grammar"
    grammar.write_text("fitted Start:\n    span_{m}_{n} -> range(m, n)   for m in 1..15, n in 60..79\n")
    fit = lab.fit(one_cell, grammar, chains=1, draws=20, warmup=10).wait(120)
    page = read_page(lab.report([fit], tmp_path, figure_format="png"))
    drawn = {
        word.removesuffix(" †").replace(" ", "_")
        for file, words in page.figures.items()
        if "rules" in file
        for word in words
    }
    assert drawn & set(fit.summary()["rule"]) == set(fit.summary().nlargest(120, "mean")["rule"])
    assert len([row for row in page.rows("estimates")[0] if row[0].startswith("span_")]) == 300
    assert "120 most probable rules" in page.text and "take the responses as independent" in page.text


@pytest.mark.long
def test_other_domains_fitted_noise_and_different_datasets(lab, odd, one_cell, read_page, tmp_path):
    other = lab.fit(one_cell, "mixture", preset="quick").wait(120)
    page = read_page(lab.report([odd.fit, other], tmp_path / "a" / "b", examples=["8 4", [23, 21], (60,)]))
    assert "do not all use the same data" in page.text
    assert [row[2] for row in page.rows("scores")[0][1:]] == ["1", "1", "2", "2"]
    assert {"Fitted noise", "lapse"} <= set(page.figure("1-frac-b-rules"))
    assert odd.fit.name in page.figure("lambda0")
    chosen = [word.partition(", RMSE")[0] for word in page.figure("1-frac-b-sets") if "Chosen" in word]
    assert chosen == ["Chosen: {8, 4}", "Chosen: {21, 23}"]
    assert "{60} is not drawn, since this fit is of numbers from 1 to 30" in page.text
    assert "Chosen: {60}, which is not in the fitted data" in page.figure("mixture-sets")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {f"a/b/{name}" for name in ["report.html", *page.figures]}


def test_the_callers_matplotlib_settings_neither_matter_nor_change(lab, unfitted, read_page, tmp_path):
    plain = lab.report([unfitted], tmp_path / "plain")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        styled = lab.report([unfitted], tmp_path / "styled")
        assert matplotlib.rcParams["font.size"] == 30
    for name in read_page(plain).figures:
        assert plain.with_name(name).read_bytes() == styled.with_name(name).read_bytes()


def test_pyplot_is_never_loaded(unfitted, store_url, tmp_path):
    script = """if True:
        import sys, lotfit
        lotfit.Lab.connect(sys.argv[1]).report([sys.argv[2]], sys.argv[3])
        sys.exit("matplotlib.pyplot" in sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, store_url, unfitted.name, tmp_path], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"figure_format": "gif"}, "'gif', but should be pdf or png"),
        ({"figure_format": "../pdf"}, "should be pdf or png"),
        ({"examples": [[101]]}, "outside the domain"),
        ({"examples": [16, 8]}, "a list of sets"),
        ({"fits": []}, "at least one fit"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(lab, unfitted, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        lab.report(**{"fits": [unfitted], "folder": tmp_path / "new", **options})
    assert not list(tmp_path.iterdir())


def test_an_unfinished_fit_is_refused(idle_lab, tmp_path):
    fit = idle_lab.fit(idle_lab.simulate("waiting", participants=2).name, "mixture")
    with pytest.raises(JobError, match="waiting/mixture"):
        idle_lab.report([fit], tmp_path)
    assert not list(tmp_path.iterdir())
