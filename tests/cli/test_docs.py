import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from lotfit.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_SMALL = "--preset", "quick"
_SMALLER = {"analyze": (*_SMALL, "--grammar", "mixture"), "fit": _SMALL, "search": _SMALL, "recover": _SMALL}


def blocks_of(page):
    return re.findall(r"^lotfit [a-z].*", "\n".join(page.read_text().split("```")[1::2]), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_name_only_commands_and_options_that_exist(page):
    for line in [*blocks_of(page), *re.findall(r"`(lotfit [a-z][^`]*)`", page.read_text())]:
        command = typer.main.get_command(app)
        words = line.split()[1:]
        while hasattr(command, "commands") and words and words[0][0].islower():
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", line)) <= known, line


@pytest.fixture
def ratings(cli, lab, small):
    """The file `ratings.csv` that the pages speak of, in the working folder."""
    query = "SELECT participant, examples, target, response FROM trials WHERE dataset = %s AND trial <= 30"
    trials = lab.sql(query, [small])
    trials["examples"] = trials["examples"].map(list)
    trials["condition"] = trials["participant"].map(lambda name: "AB"[int(name[-1]) % 2])
    trials.assign(rt=150 + trials.index).to_csv("ratings.csv", index=False)


def test_the_examples_of_the_command_line_page_run(cli, ratings, tmp_path):
    for line in blocks_of(ROOT / "docs/reference/command-line.md"):
        # Other tests share the store, so the page's short names get a prefix.
        _, *words = shlex.split(re.sub(r"(?<=[ '])(exp1|noisy|longer|fake|replica|a|b)\b", r"page-\1", line))
        result = cli(*words, *_SMALLER.get(words[0], ()))
        assert result.status == 0, f"{line}\n{result.err}"

    made = "murphy.png", "comparison.pdf", "results/report.html", "tables/draws.csv"
    assert all((tmp_path / name).stat().st_size for name in made)
    assert list(tmp_path.glob("results/*.png"))


def test_the_examples_of_the_python_page_run(ratings, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL)
    script = re.sub(r'(?<=")(exp1|replica|alpha )', r"python-\1", "".join(blocks))
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert all((tmp_path / name).stat().st_size for name in ("learner.pdf", "results/report.html"))
