"""lotfit as users install it. Building fetches setuptools, and the dependencies are this environment's."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from lotfit import Lab

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture
def source(tmp_path):
    """A copy, so that nothing is built in the checkout and no earlier build can hide a missing file."""
    copy = tmp_path / "source"
    for folder in ("service", "workers", "migrations"):
        shutil.copytree(
            ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def install(requirement, source):
    """Return the `lotfit` program of a new environment that cannot see the source."""
    folder = source.with_name("environment")
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    run(*PIP, "--python", python, "install", "--no-deps", requirement)
    shutil.rmtree(source)
    # Python does not read the .pth files of a folder added this way, so an editable lotfit stays hidden.
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(map(sysconfig.get_path, ["purelib", "platlib"])))
    for package in ("lotfit", "lotfit_workers", "lotfit_migrations"):
        found = run(python, "-I", "-c", f"import {package}; print({package}.__file__)").stdout
        assert Path(found.strip()).is_relative_to(packages)
    return folder / "bin/lotfit"


def run_demo(lotfit, folder, *options, **variables):
    environment = {**os.environ, **variables}
    environment.pop("PYTHONPATH", None)
    result = run(lotfit, "demo", "--preset", "quick", *options, cwd=folder, env=environment)

    home = re.search(r"\S*/lotfit-demo-\w+", result.stderr)[0]
    assert not Path(home).exists()
    commands = [str(each.info["cmdline"]) for each in psutil.process_iter(["cmdline"])]
    assert not [command for command in commands if home in command or str(lotfit.parent) in command]
    return result


@pytest.mark.needs_servers
@pytest.mark.long
def test_from_a_wheel(source, tmp_path):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    lotfit = install(next(tmp_path.glob("lotfit-*.whl")), source)

    fresh = {"LOTFIT_HOME": str(tmp_path / "own"), "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    text = run_demo(lotfit, tmp_path, **fresh).stdout

    assert "A simulated experiment" in text
    assert re.search(r"^math +0\.6667 +0\.6[5-8]", text, re.MULTILINE)
    assert "simulated/compositional" in (tmp_path / "lotfit-demo/report.html").read_text()
    assert not (tmp_path / "own").exists()


@pytest.mark.long
def test_from_a_git_url(source, tmp_path, new_store, servers):
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Everything"]):
        run(*git, *command)
    lotfit, labs_store = install(f"git+{source.as_uri()}", source), new_store()
    variables = {"LOTFIT_DATABASE_URL": labs_store, "LOTFIT_BROKER_URL": servers.broker_url}

    outcome = json.loads(run_demo(lotfit, tmp_path, "--out", "shown", "--json", **variables).stdout)

    assert (outcome["participants"], outcome["responses"], outcome["example_sets"]) == (606, 272_700, 255)
    assert max(abs(rule["mean"] - rule["truth"]) for rule in outcome["recovered"]) < 0.02
    guessers = outcome["provenance"]["simulated"]["random_participants"]
    assert sorted(outcome["fits"][0]["excluded_participants"]) == sorted(guessers)
    assert (tmp_path / "shown/report.html").is_file()
    with Lab.connect(labs_store) as lab:
        assert lab.datasets().empty
        assert lab.sql("SELECT * FROM workers").empty
