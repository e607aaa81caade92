"""The contracts that `make lint` checks can fail, and only `universes/` knows a particular universe."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lotfit.universes import UNIVERSES

ROOT = Path(__file__).parents[1]

# By module: an import that breaks a rule, and what the linter must then say.
BREACHES = {
    "lotfit/store/names.py": ("import lotfit.local.stack", "lotfit.store.names -> lotfit.local.stack"),
    "lotfit/query/draws.py": ("import lotfit.reading.files", "lotfit.query.draws -> lotfit.reading.files"),
    "lotfit/cli/plain.py": ("import numba", "lotfit.cli.plain -> numba"),
    "lotfit/lab.py": ("import psycopg", "lotfit.lab -> psycopg"),
    "lotfit/report/bars.py": ("import lotfit.store.sql", "lotfit.report.bars -> lotfit.store.sql"),
    "lotfit/job.py": (
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import lotfit.fit",
        "No modules import one another in a cycle BROKEN",
    ),
}


def test_the_linter_names_each_breach(tmp_path):
    for package in ("service/lotfit", "workers/lotfit_workers"):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name, ignore=lambda *_: ["__pycache__"])
    for module, (statement, _) in BREACHES.items():
        with (tmp_path / module).open("a") as source:
            source.write(f"{statement}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--config", ROOT / "pyproject.toml"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"COLUMNS": "200"}, capture_output=True, text=True
    )
    assert done.returncode == 1
    for _, complaint in BREACHES.values():
        assert complaint in done.stdout


def is_a_universes_name(node):
    parts = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
    return any(isinstance(part, ast.Constant) and part.value in UNIVERSES for part in parts)


def knows_a_universe(node):
    """Say whether the node imports one, names its class, or tests for or looks up its name."""
    match node:
        case ast.Import() | ast.ImportFrom():
            paths = [f"{getattr(node, 'module', '')}.{alias.name}." for alias in node.names]
            return any(f"universes.{name}." in path for path in paths for name in [*UNIVERSES, "sequential"])
        case ast.Name(name) | ast.Attribute(attr=name):
            return name in [universe.__name__ for universe in UNIVERSES.values()]
        case ast.Compare():
            return any(map(is_a_universes_name, [node.left, *node.comparators]))
        case ast.MatchValue(value) | ast.Subscript(slice=value):
            return is_a_universes_name(value)
        case ast.Dict():
            # A table of the options of an import has the key "things".
            options = {universe.option for universe in UNIVERSES.values()}
            return any(is_a_universes_name(key) and key.value not in options for key in node.keys)
    return False


def lines_that_know_a_universe(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if knows_a_universe(node)]


@pytest.mark.parametrize(
    "source",
    [
        "import lotfit.universes.numbers.universe",
        "from lotfit.universes import objects",
        "from ..universes.functions.language import LISTS",
        "isinstance(universe, Numbers)",
        "isinstance(universe, universes.Objects)",
        "universe.name == 'objects'",
        "universe.name not in ('numbers', 'other')",
        "match universe.name:\n    case 'functions': pass",
        "UNIVERSES['numbers']",
        "{'objects': 1}[universe.name]",
    ],
)
def test_each_way_of_knowing_a_universe_is_noticed(source):
    assert lines_that_know_a_universe(source)


def test_no_code_outside_universes_knows_a_particular_one():
    paths = [path for folder in ("service", "workers") for path in (ROOT / folder).rglob("*.py")]
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in paths
        if not path.is_relative_to(ROOT / "service/lotfit/universes")
        for line in lines_that_know_a_universe(path.read_text(encoding="utf-8"))
    ]
    assert len(paths) > 100 and found == []
