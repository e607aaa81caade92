import subprocess
import sys
from pathlib import Path

import pytest

from scripts.check_platform import problem

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("platform", "cause"),
    [
        (((3, 11), "Linux", "x86_64", "2.28"), ""),
        (((3, 14), "Linux", "aarch64", "2.40"), ""),
        (((3, 13), "Darwin", "arm64", "14.0"), ""),
        (((3, 10), "Linux", "x86_64", "2.36"), "Python 3.10"),
        (((3, 15), "Linux", "x86_64", "2.36"), "Python 3.15"),
        (((3, 12), "Darwin", "x86_64", "15.1"), "Intel Mac"),
        (((3, 12), "Darwin", "arm64", "13.6"), "macOS 13.6"),
        (((3, 12), "Linux", "x86_64", "2.17"), "glibc 2.17"),
        (((3, 12), "Linux", "x86_64", ""), "glibc missing"),
        (((3, 12), "Windows", "AMD64", ""), "WSL"),
    ],
)
def test_platforms(platform, cause):
    assert cause in problem(*platform) and bool(problem(*platform)) == bool(cause)


def test_make_stops_before_it_installs_anything(tmp_path):
    for name in ("Makefile", "scripts", "requirements.txt", "pyproject.toml"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "sitecustomize.py").write_text("import platform\nplatform.machine = lambda: 'ppc64le'\n")
    command = ["make", "install", f"PYTHON=PYTHONPATH={tmp_path} {sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (
        done.returncode and "lotfit supports Python 3.11 to 3.14" in done.stderr and "ppc64le" in done.stderr
    )
    assert not (tmp_path / ".venv").exists()
