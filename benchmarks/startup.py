import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Figure, median_seconds
from benchmarks.workload import Workload

LOTFIT = str(Path(sys.executable).with_name("lotfit"))


def run(_: Workload) -> Iterator[Figure]:
    commands = [
        [LOTFIT, "--help"],
        [sys.executable, "-c", "import lotfit"],
        [sys.executable, "-c", "from lotfit import Lab"],
    ]
    actions = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
    helping, importing, with_lab = median_seconds(*actions, repeats=9)
    yield Figure("`lotfit --help`", helping, "s", at_most=0.3)
    yield Figure("`import lotfit`", importing, "s", at_most=1)
    yield Figure("`from lotfit import Lab`", with_lab, "s", at_most=1)
