"""`make lint` checks the layers. This shows that its contracts can fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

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
