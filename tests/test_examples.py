import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from tests import plain

EXAMPLES = Path(__file__).parents[1] / "examples"
# What each script prints, and the files that it writes.
OUTCOMES = {
    "import_raw_export": ("participants=3, responses=11", []),
    "figure_and_table": ("Wrote", ["estimates.tex", "rules.pdf"]),
    "compare_grammars": ("---:|\n| example-evens/independent", ["comparison.svg"]),
    "individual_differences": ("more than the model allows", ["participants.pdf"]),
    "recover_parameters": ("10 simulated datasets", ["recovery.pdf"]),
    "plan_next_study": ("participants in each group", ["design.csv", "power.pdf"]),
    "bundle_and_reproduce": ("example-study/mixture   exact", ["bundle"]),
}


def run(script, folder, *arguments, **variables):
    command = [sys.executable, EXAMPLES / f"{script}.py", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.long
@pytest.mark.parametrize("script", sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"figure1"}))
def test_every_example_runs(script, store_url, tmp_path):
    printed, files = OUTCOMES[script]
    assert printed in run(script, tmp_path, LOTFIT_DATABASE_URL=store_url)
    assert sorted(path.name for path in tmp_path.iterdir()) == files


@pytest.mark.long
def test_figure1_draws_the_papers_posteriors(store_url, tmp_path):
    lines = run("figure1", tmp_path, LOTFIT_DATABASE_URL=store_url).splitlines()
    rows = [tuple(map(float, line.split())) for line in lines[1:]]
    assert {row[:3]: approx(row[3:], abs=0.02) for row in rows} == plain.TOY
    assert (tmp_path / "figure1.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.long
def test_the_tutorials_data_are_those_that_its_script_simulates(store_url, tmp_path):
    shutil.copytree(EXAMPLES / "clocks", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.csv"))
    run(tmp_path / "simulate", tmp_path, LOTFIT_DATABASE_URL=store_url)
    assert (tmp_path / "clocks.csv").read_text() == (EXAMPLES / "clocks/clocks.csv").read_text()


def test_figure1_prints_help_and_does_nothing_else(tmp_path):
    assert "usage: figure1.py" in run("figure1", tmp_path, "--help", LOTFIT_HOME=str(tmp_path / "home"))
    assert not list(tmp_path.iterdir())
