"""A Lab and its jobs can be sent to other processes."""

import multiprocessing
import pickle
import subprocess
import sys
from operator import methodcaller

import joblib
import pytest
from joblib.externals.loky import get_reusable_executor
from pandas.testing import assert_frame_equal

from lotfit import Fit, Lab


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_multiprocessing(lab, small_fits, method):
    fits = list(small_fits.values())
    with multiprocessing.get_context(method).Pool(2) as pool:
        summaries = pool.map(Fit.summary, fits)
        found, evaluation = pool.apply(lab.get_fit, [fits[0].name]), pool.apply(fits[0].evaluate)
    for fit, summary in zip(fits, summaries, strict=True):
        assert_frame_equal(summary, fit.summary())
    assert found == fits[0] and found.state == "done"
    assert_frame_equal(evaluation.overall(), fits[0].evaluate().overall())


def test_joblib(small_fits):
    fits, scores = list(small_fits.values()), joblib.delayed(methodcaller("scores"))
    try:
        frames = joblib.Parallel(n_jobs=2)(map(scores, fits))
    finally:
        get_reusable_executor().shutdown()
    for fit, frame in zip(fits, frames, strict=True):
        assert_frame_equal(frame, fit.scores())


def test_a_password_from_the_environment_does_not_travel(servers, new_store, monkeypatch):
    monkeypatch.setenv("LOTFIT_DATABASE_URL", new_store())
    with Lab.connect() as lab:
        sent = pickle.dumps(lab)
    assert servers.admin_password.encode() not in sent
    with pickle.loads(sent) as copy:
        assert copy.jobs().empty


SAVE = """
import pickle, sys
from lotfit import Lab
lab = Lab.connect(sys.stdin.readline().strip())
sys.stdout.buffer.write(pickle.dumps(lab))
"""


def test_a_saved_lab_gives_nobody_the_password(servers, new_store, tmp_path, monkeypatch):
    url = new_store()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    saved = subprocess.run([sys.executable, "-c", SAVE], input=url.encode(), capture_output=True, check=True)
    assert servers.admin_password.encode() not in saved.stdout and not list(tmp_path.iterdir())
    load = [sys.executable, "-c", "import pickle, sys; print(len(pickle.load(sys.stdin.buffer).jobs()))"]
    assert b"no password supplied" in subprocess.run(load, input=saved.stdout, capture_output=True).stderr
    monkeypatch.setenv("LOTFIT_DATABASE_URL", url)
    assert subprocess.run(load, input=saved.stdout, capture_output=True).stdout == b"0\n"


def test_a_pool_that_is_older_than_the_lab_connects(servers, new_store):
    with multiprocessing.get_context("fork").Pool(1) as pool, Lab.connect(new_store()) as lab:
        fit = lab.fit(lab.simulate("data", participants=2).name, "mixture")
        assert servers.admin_password.encode() not in pickle.dumps([lab, fit])
        assert pool.apply(lab.get_fit, [fit.name]).state == "queued"
