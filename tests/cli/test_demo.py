"""The demo of objects, and how a demo ends early. The tests of installation run that of numbers."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from lotfit.cli.demo import throwaway_lab
from lotfit.errors import NotFoundError
from lotfit.local.stack import Stack


def processes_of(stack):
    status = stack.status()
    parts = [status["supervisor"], status["postgres"], status["redis"], *status["workers"]]
    return [psutil.Process(part["pid"]) for part in parts if part["pid"]]


def assert_gone(processes, home):
    assert processes
    assert not [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(home) in str(each.info["cmdline"])]
    assert not home.exists()


@pytest.mark.parametrize(("moment", "number"), [("starting", signal.SIGTERM), ("fitting", signal.SIGINT)])
@pytest.mark.needs_servers
@pytest.mark.long
def test_a_signal_leaves_nothing(tmp_path, moment, number):
    command = [sys.executable, "-m", "lotfit", "demo"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as demo:
        if moment == "fitting":
            assert any(line.startswith("Fitting") for line in demo.stderr)
        while not (homes := [home for home in tmp_path.glob("lotfit-demo-*") if processes_of(Stack(home))]):
            assert demo.poll() is None
            time.sleep(0.05)
        running = processes_of(Stack(homes[0]))
        demo.send_signal(number)
        said = demo.stderr.read()

    assert demo.returncode == 128 + number
    assert "Traceback" not in said
    assert "lotfit wait" not in said
    assert_gone(running, homes[0])


@pytest.mark.needs_servers
def test_an_error_leaves_nothing():
    with pytest.raises(NotFoundError), throwaway_lab() as lab:
        stack = lab._session.servers.stack
        running = processes_of(stack)
        lab.get_fit("missing")
    assert_gone(running, stack.home)


def test_a_mistake_is_caught_before_anything_starts(offline_cli):
    assert "preset" in offline_cli("demo", "--preset", "fast").refusal
    assert "not a folder" in offline_cli("demo", "--out", "no-home").refusal


@pytest.mark.long
@pytest.mark.needs_servers
def test_the_demo_of_objects_recovers_its_truth(offline_cli, tmp_path):
    outcome = offline_cli("demo", "--objects", "--preset", "quick", "--json").json
    assert outcome["features"] == ["shape", "color", "size"] and "simulated" in outcome["provenance"]
    assert all(abs(row["mean"] - row["truth"]) < 4 * row["sd"] for row in outcome["recovered"])
    assert "Learning curves" in (tmp_path / "lotfit-demo/report.html").read_text()
