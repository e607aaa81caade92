import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from lotfit.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CLOCKS = ROOT / "examples/clocks"
_SMALL = "--preset", "quick"
_SMALLER = {"analyze": (*_SMALL, "--grammar", "mixture"), "fit": _SMALL, "search": _SMALL, "recover": _SMALL}
_SMALLER["design"] = "--replicates", 3
# Draws differ between kinds of processor, and so does the output of these commands.
_SAMPLED = {"fit"}


def blocks_of(page):
    return re.findall(r"^lotfit [a-z].*", "\n".join(page.read_text().split("```")[1::2]), re.MULTILINE)


def prose_of(page):
    return "\n".join(page.read_text().split("```")[::2])


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor, which may be empty, of each relative link and image."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_of(target), f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {page.resolve() for page in others} <= {target for target, _ in links_of(readme)}


@pytest.fixture(scope="module")
def lotfit_command():
    return typer.main.get_command(app)


def options_of(command):
    """The options of a command, and of any commands under it."""
    own = {flag for parameter in command.params for flag in [*parameter.opts, *parameter.secondary_opts]}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_docs_name_only_commands_and_options_that_exist(page, lotfit_command):
    for line in [*blocks_of(page), *re.findall(r"`(lotfit [a-z][^`]*)`", page.read_text())]:
        command = lotfit_command
        words = line.split()[1:]
        while hasattr(command, "commands") and words and words[0][0].islower():
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", line)) <= options_of(command), line
    # The benchmarks have an option of their own.
    assert set(re.findall(r"`(--[a-z-]+)", prose_of(page))) <= options_of(lotfit_command) | {"--data"}


def test_the_docs_name_every_option_of_a_fit_and_an_import(lotfit_command):
    named = set(re.findall(r"--[a-z-]+", (ROOT / "docs/reference/command-line.md").read_text()))
    assert options_of(lotfit_command.commands["analyze"]) - named == {"files"}


@pytest.fixture
def ratings(cli, lab, small):
    """The file `ratings.csv` that the pages speak of, in the working folder."""
    query = "SELECT participant, examples, target, response FROM trials WHERE dataset = %s AND trial <= 30"
    trials = lab.sql(query, [small])[:600]
    trials["examples"] = trials["examples"].map(list)
    trials["condition"] = trials["participant"].map(lambda name: "AB"[int(name[-1]) % 2])
    trials.assign(rt=150 + trials.index).to_csv("ratings.csv", index=False)


@pytest.mark.long
def test_the_examples_of_the_command_line_page_run(cli, ratings, tmp_path):
    for line in blocks_of(ROOT / "docs/reference/command-line.md"):
        # Other tests share the store, so the page's short names get a prefix.
        _, *words = shlex.split(
            re.sub(r"(?<=[ '])(exp1|noisy|longer|held|varied|fake|replica|a|b)\b", r"page-\1", line)
        )
        result = cli(*words, *_SMALLER.get(words[0], ()))
        assert result.status == 0, f"{line}\n{result.err}"

    made = "murphy.png", "comparison.pdf", "folds.csv", "results/report.html", "tables/draws.csv"
    assert all((tmp_path / name).stat().st_size for name in made)
    assert list(tmp_path.glob("results/*.png"))


@pytest.mark.long
def test_the_examples_of_the_python_page_run(ratings, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL)
    script = re.sub(r'(?<=")(exp1|replica|alpha )', r"python-\1", "".join(blocks))
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert all((tmp_path / name).stat().st_size for name in ("learner.pdf", "results/report.html"))


@pytest.mark.long
def test_the_tutorial_runs_and_its_claims_hold(cli, lab, tmp_path):
    shutil.copytree(CLOCKS, tmp_path, dirs_exist_ok=True)
    files = [path.read_text() for path in CLOCKS.iterdir() if path.is_file()]
    command = None
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if kind == "sh":
            for line in block.splitlines():
                _, command, *words = shlex.split(line)
                result = cli(command, *words, *_SMALLER.get(command, ()))
                assert result.status == 0, f"{line}\n{result.err}"
        elif command not in _SAMPLED and not any(block in text for text in files):
            for shown in block.split("...\n"):
                assert " ".join(shown.split()) in result.prose

    estimates = lab.get_fit("mirror").summary().set_index("rule")
    for rule, truth in {"start": 0.4, "forward": 0.3, "mirrored": 0.2, "back": 0.1}.items():
        assert estimates.loc[rule, "q05"] < truth < estimates.loc[rule, "q95"]
    claimed = estimates.loc["mirrored", ["mean", "q05", "q95"]].tolist()
    assert claimed == pytest.approx([0.19, 0.14, 0.26], abs=0.015)
    assert all((tmp_path / name).stat().st_size for name in ("choices.png", "results/report.html"))


@pytest.mark.long
def test_the_page_on_people_runs_and_its_claims_hold(cli, lab):
    results = {}
    for line in blocks_of(ROOT / "docs/how-to/people.md"):
        _, *words = shlex.split(line)
        results[words[0]] = result = cli(*words, *_SMALLER.get(words[0], ()))
        assert result.status == 0, f"{line}\n{result.err}"
    assert "Participants differ in yes rate more than the model allows" in results["check"].prose
    best = lab.sql("SELECT DISTINCT best_fit FROM comparisons WHERE fit = 'as-one'")
    assert best["best_fit"].tolist() == ["as-individuals"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("page", "start", "made"),
    [
        ("raw-exports", "import lotfit; lab = lotfit.Lab.connect()\n", []),
        ("objects", "", ["curves.pdf", "learning/report.html", "labelled.png"]),
        ("functions", "", []),
        ("repeating", "", ["sweep.pdf", "difference.pdf", "waves.pdf", "grown.pdf", "difference.svg"]),
        ("designs", "", ["trials.csv", "responses.csv", "curves.png", "transfer.png", "types.pdf"]),
        ("planning", "", ["power.pdf", "rivals.csv", "stimuli.pdf", "preregistration/pilot/methods.md"]),
        ("publishing", "", ["rules.pdf", "scores.svg", "both.pdf", "tables/draws_wide.csv"]),
    ],
)
def test_a_how_to_runs(cli, tmp_path, page, start, made):
    path = ROOT / f"docs/how-to/{page}.md"
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for folder in (CLOCKS, ROOT / "examples/categories"):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for line in blocks_of(path):
        _, *words = shlex.split(line)
        result = cli(*words, *_SMALLER.get(words[0], ()))
        assert result.status == 0, f"{line}\n{result.err}"
    (script,) = re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL)
    ran = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert all((tmp_path / name).stat().st_size for name in made)
