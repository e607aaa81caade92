import subprocess
import sys
from importlib.metadata import version

import pytest

from lotfit.reading.grammars import built_in_names, load_grammar


@pytest.mark.parametrize("arguments", [["--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lotfit", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}

    assert "typer" in imported
    heavy = {"numpy", "pandas", "scipy", "pydantic", "rich", "psycopg", "sqlalchemy", "celery", "matplotlib"}
    assert not imported & heavy


def test_version(offline_cli):
    assert offline_cli("--version").out == f"lotfit {version('lotfit')}\n"


def test_predict_gives_the_reference_values(offline_cli):
    command = "predict", "16,", 23, 19, 20, "--grammar", "mixture"
    record = offline_cli(*command, "--json").json
    q = {row["target"]: row["q"] for row in record["generalisation"]}

    assert record["examples"] == [16, 23, 19, 20]
    assert (q[18], q[4], q[87]) == pytest.approx((0.991175, 0.049531, 0.001881), abs=1e-6)
    assert (
        " ".join(["11..20", *(f"{q[number]:.3f}" for number in range(11, 21))]) in offline_cli(*command).prose
    )


def test_predict_shows_the_size_principle(offline_cli):
    text = offline_cli("predict", 16, 8, 2, 64, "--alpha", 1).prose
    assert f"{0.5 / 44:.2e} {6**-4:.2e} 6 powers_of_2" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([101], "outside the domain"),
        ([16, "--alpha", "fit"], "alpha must be a number"),
        ([16, "--weight", "even=much"], "positive number"),
        ([16, "--weight", "evn=2"], "'even'"),
        ([16, "--plot", "no-home/plot.png"], "Cannot write to no-home"),
    ],
)
def test_predict_names_a_mistake(offline_cli, arguments, cause):
    assert cause in offline_cli("predict", *arguments).refusal


def test_every_built_in_is_listed_with_a_description(offline_cli):
    listed = offline_cli("grammar", "list", "--json").json
    assert [each["grammar"] for each in listed if each["description"]] == built_in_names()


def test_a_shown_grammar_can_be_saved_and_used(offline_cli, tmp_path):
    (tmp_path / "copy.grammar").write_text(offline_cli("grammar", "show", "tenenbaum").out)

    assert load_grammar("copy.grammar").fitted_labels == load_grammar("tenenbaum").fitted_labels
    assert offline_cli("grammar", "check", "copy.grammar", "--json").json["hypotheses"] == 5074


def test_check_gives_the_line_of_a_mistake(offline_cli, tmp_path):
    (tmp_path / "bad.grammar").write_text("fitted Start:\n    a -> {1}\n    b -> Missing\n")
    assert "bad.grammar, line 3" in offline_cli("grammar", "check", "bad.grammar").refusal


def test_sampled_expressions_evaluate_to_their_members(offline_cli):
    drawn = offline_cli("grammar", "sample", "compositional", "--count", 8, "--seed", 3, "--json").json

    assert len(drawn) == 8
    assert [offline_cli("grammar", "eval", each["expression"], "--json").json for each in drawn] == drawn


def test_eval_knows_a_grammars_named_sets(offline_cli):
    command = "grammar", "eval", "difference(squares, even)"
    assert offline_cli(*command, "--grammar", "independent").out == "1, 9, 25, 49, 81\n"
    assert "squares is not defined" in offline_cli(*command).refusal
