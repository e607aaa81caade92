import shutil
import signal
from pathlib import Path

import pytest

import lotfit
from lotfit import JobError, WaitTimeoutError
from lotfit.version import ALGORITHM_VERSION
from tests.support.fits import TINY
from tests.support.stores import PATIENCE, until

WAIT = "lab.get_job(sys.argv[1]).wait()"


def test_waiting_says_that_no_worker_is_alive_and_ctrl_c_says_how_to_come_back(idle):
    fit = idle.lab.fit("data", name="my fit", **TINY)
    client = idle.client(WAIT, fit.name)
    assert "No worker is alive" in client.stderr.readline()
    client.send_signal(signal.SIGINT)
    assert "run: lotfit wait 'my fit'" in client.communicate(timeout=PATIENCE)[1]
    assert client.returncode != 0 and fit.state == "queued"


def test_timeout_names_the_cause_and_leaves_the_job(idle):
    fit = idle.lab.fit("data", name="-x", **TINY)
    with pytest.raises(WaitTimeoutError, match="No worker is alive.*lotfit wait -- -x"):
        fit.wait(0)
    with pytest.raises(JobError, match="is still queued"):
        fit.summary()
    idle.lab.wait([])


def test_waiting_ends_if_the_job_is_deleted_even_when_its_name_is_taken_again(idle):
    fit = idle.lab.fit("data", name="first", **TINY)
    client = idle.client(WAIT, fit.name)
    client.stderr.readline()
    client.send_signal(signal.SIGSTOP)
    fit.delete()
    idle.lab.fit("data", name="first", seed=1, **TINY)
    client.send_signal(signal.SIGCONT)
    assert "has been deleted" in client.communicate(timeout=60)[1]


@pytest.mark.long
def test_worker_of_another_algorithm_version_leaves_the_job_alone_and_says_why(idle, tmp_path):
    other = ALGORITHM_VERSION + 1
    # A copy of the package in which only the version differs queues the job.
    copy = shutil.copytree(Path(lotfit.__file__).parent, tmp_path / "newer" / "lotfit")
    with (copy / "version.py").open("a") as version:
        version.write("ALGORITHM_VERSION += 1\n")
    newer = idle.client(f"lab.fit('data', name='newer', **{TINY})", PYTHONPATH=copy.parent)
    assert newer.wait(PATIENCE) == 0
    worker = idle.worker()
    # The same request is another computation in this version, and is queued later.
    assert idle.lab.fit("data", **TINY).wait(PATIENCE).state == "done"
    with pytest.raises(WaitTimeoutError, match=f"needs algorithm version {other}"):
        idle.lab.get_fit("newer").wait(0)
    assert {task.attempts for task in idle.tasks()} == {0} and idle.lab.get_fit("newer").state == "queued"
    reason = f"Leaving jobs of algorithm version {other} alone: this worker has version {ALGORITHM_VERSION}"
    assert until(lambda: worker.log.read_text().count(reason)) == 1
