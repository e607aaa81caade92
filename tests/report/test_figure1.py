import os
import subprocess
import sys
from pathlib import Path

from pytest import approx

# Posterior mean and sd by target, yes and no, from a separate implementation.
REFERENCE = {
    (15, 3, 3): (0.396, 0.183),
    (15, 1, 9): (0.683, 0.159),
    (15, 9, 1): (0.128, 0.087),
    (64, 3, 3): (0.455, 0.205),
    (64, 1, 9): (0.167, 0.117),
    (64, 9, 1): (0.689, 0.164),
}


def test_the_example_draws_the_papers_posteriors(store_url, tmp_path):
    script = Path(__file__).parents[2] / "examples/figure1.py"
    environment = {**os.environ, "LOTFIT_DATABASE_URL": store_url}
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    rows = [tuple(map(float, line.split())) for line in run.stdout.splitlines()[1:]]
    assert {row[:3]: approx(row[3:], abs=0.02) for row in rows} == REFERENCE
    assert (tmp_path / "figure1.pdf").read_bytes().startswith(b"%PDF")
