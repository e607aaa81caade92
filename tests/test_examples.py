import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from tests import plain
from tests.support.workers import Worker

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
SIMULATED = list(
    map(
        Path,
        [
            "clocks/clocks.csv",
            "series/tones.csv",
            "lists/typed.csv",
            "scenes/koans.csv",
            "things/arguments.csv",
        ],
    )
)
COMMANDS = {
    "series": "tones-rising",
    "lists": "map(half(x), items)",
    "scenes": "largest_red",
    "things": "by_diet",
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
@pytest.mark.parametrize("file", SIMULATED, ids=str)
def test_an_examples_data_are_those_that_its_script_simulates(store_url, tmp_path, file):
    shutil.copytree(EXAMPLES / file.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / file.name).unlink()
    run(tmp_path / "simulate", tmp_path, LOTFIT_DATABASE_URL=store_url)
    assert (tmp_path / file.name).read_text() == (EXAMPLES / file).read_text()


@pytest.mark.long
@pytest.mark.parametrize(("folder", "printed"), COMMANDS.items())
def test_the_commands_of_each_folder_run(folder, printed, new_store, servers, tmp_path):
    shutil.copytree(EXAMPLES / folder, tmp_path, dirs_exist_ok=True)
    url = new_store()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"LOTFIT_DATABASE_URL": url, "PATH": path}
    with Worker(url, servers.broker_url.removesuffix("0") + "14", tmp_path / "log"):
        done = subprocess.run(
            ["sh", "-e", "commands.sh"], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout


def test_the_classic_designs_are_those_that_their_script_writes(tmp_path):
    shutil.copy(EXAMPLES / "categories/designs.py", tmp_path)
    run(tmp_path / "designs", tmp_path)
    for name in ("shepard.csv", "five_four.csv"):
        assert (tmp_path / name).read_text() == (EXAMPLES / "categories" / name).read_text()


def test_figure1_prints_help_and_does_nothing_else(tmp_path):
    assert "usage: figure1.py" in run("figure1", tmp_path, "--help", LOTFIT_HOME=str(tmp_path / "home"))
    assert not list(tmp_path.iterdir())
