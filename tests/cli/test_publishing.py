import pytest

from lotfit.bundling import checksums


def test_a_figure_and_a_table(cli, small_fits, tmp_path):
    name, label = small_fits["independent"].name, ("--label", "even=even numbers")
    assert cli("plot", name, "--out", "a.svg", "--top", 3, *label, "--json").json == {"figure": "a.svg"}
    assert ">even numbers</text>" in (tmp_path / "a.svg").read_text("utf-8")
    assert cli("summary", name, "--table", "latex", *label).out == small_fits["independent"].table(
        "latex", labels={"even": "even numbers"}
    )
    assert "needs --classes" in cli("plot", name, "--kind", "classes", "--out", "b.pdf").refusal
    assert "not both" in cli("summary", name, "--table", "latex", "--json").refusal


@pytest.mark.long
def test_reproduce_fails_when_the_numbers_differ(cli, small_fits, tmp_path):
    fit, folder = small_fits["mixture"], tmp_path / "out"
    assert cli("bundle", fit.name, "--out", "out", "--json").json == {"bundle": "out"}
    assert [row["verdict"] for row in cli("reproduce", "out", "--json").json] == ["exact"]
    (estimates,) = folder.glob("results/*/estimates.csv")
    estimates.write_text(estimates.read_text().replace(str(fit.summary()["mean"][0]), "0.01"))
    assert "was altered" in cli("reproduce", "out").refusal
    checksums.write_checksums(folder)
    result = cli("reproduce", "out")
    assert result.status == 1 and "differs" in result.out and "mean of Start math: 0.01" in result.out
