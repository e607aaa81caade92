import pytest

QUICK = "--preset", "quick", "--grammar", "mixture"


def test_it_imports_fits_and_reports_and_a_repeat_reuses_all(cli, lab, trials_file, tmp_path):
    command = "analyze", trials_file, "--name", "whole", "--exclude", "rt:below=200", *QUICK

    first = cli(*command)
    before = lab.jobs()["name"].tolist()
    again = cli(*command, "--out", "elsewhere", "--json")

    assert "whole/mixture Grammar mixture, fitted to 5 responses of whole." in first.prose
    assert first.out.endswith("Report: lotfit-report/report.html\n")
    assert "whole/mixture" in (tmp_path / "lotfit-report/report.html").read_text()
    assert [fit["fit"] for fit in again.json["fits"]] == ["whole/mixture"]
    assert (tmp_path / again.json["report"]).is_file()
    assert lab.jobs()["name"].tolist() == before


def test_only_a_default_name_gives_way_to_other_data(cli, trials_file):
    path = trials_file.rename("edited.csv")
    cli("import", path, "--name", "edited")
    path.write_text(path.read_text() + "p4,60,50,1,900,A\n")

    assert "holds other data" in cli("analyze", path, "--name", "edited", *QUICK).refusal
    result = cli("analyze", path, *QUICK, "--json").json
    assert result["dataset"].startswith("edited-")
    assert result["fits"][0]["scores"][0]["responses"] == 7


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--grammar", "mixture", "--grammar", "mixtur"], "'mixtur' is neither"),
        (["--exclude", "typical:3"], "not an exclusion rule"),
        (["--exclude", "participants:p9"], "p9"),
        (["--exclude", "typicality:3"], "leaves no responses"),
        (["--alpha", "1.5"], "alpha"),
        (["--lapse", "0", "--guess", "fit"], "guess cannot be fitted"),
        (["--draws", "1000000"], "Too many draws"),
        (["--domain", "200"], "domain 1..200"),
        (["--grammar", "evens.grammar", "--alpha", "1"], "alpha"),
        (["--out", "ratings.csv/report"], "is not a folder"),
        (["--name", " padded"], "cannot be a name"),
    ],
)
def test_a_mistake_is_refused_before_the_store_is_touched(offline_cli, trials_file, tmp_path, options, cause):
    (tmp_path / "evens.grammar").write_text("fitted Start:\n    a -> {2, 4}\n    b -> {8, 16}\n")

    assert cause in offline_cli("analyze", trials_file, *options).refusal
    assert not (tmp_path / "lotfit-report").exists()
