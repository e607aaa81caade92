import os
import subprocess
import sys
from pathlib import Path

from pytest import approx

from tests import plain


def test_the_example_draws_the_papers_posteriors(store_url, tmp_path):
    script = Path(__file__).parents[2] / "examples/figure1.py"
    environment = {**os.environ, "LOTFIT_DATABASE_URL": store_url}
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    rows = [tuple(map(float, line.split())) for line in run.stdout.splitlines()[1:]]
    assert {row[:3]: approx(row[3:], abs=0.02) for row in rows} == plain.TOY
    assert (tmp_path / "figure1.pdf").read_bytes().startswith(b"%PDF")
