"""On macOS, psutil raises errors of several kinds for a process that it may not inspect."""

import subprocess
import sys

import psutil
import pytest

from lotfit.local.layout import Layout
from lotfit.local.processes import halt


@pytest.mark.parametrize("error", [SystemError, RuntimeError])
@pytest.mark.parametrize("method", ["__init__", "status", "cmdline", "open_files"])
def test_a_stray_is_found_among_processes_that_cannot_be_inspected(tmp_path, monkeypatch, method, error):
    layout = Layout(tmp_path)
    layout.control.mkdir()
    with layout.log("redis").open("w") as log:
        stray = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], stderr=log)
    usual = getattr(psutil.Process, method)

    def failing(process, *arguments):
        if (arguments[0] if method == "__init__" else process.pid) != stray.pid:
            raise error("proc_pidinfo failed")
        return usual(process, *arguments)

    monkeypatch.setattr(psutil.Process, method, failing)
    try:
        assert halt(layout, "redis", None) and stray.wait(10) < 0
    finally:
        stray.kill()
