"""A script and a store of the release go on working."""

import json
import threading
from contextlib import contextmanager

import pandas as pd
import pytest

from lotfit import Lab
from tests.release.additions import assert_only_additions
from tests.release.stored import BACKUP, RETURNED, describe, run_script
from tests.store.stores import restore_into
from tests.support.workers import Worker

ENUMERATED, SEARCHED = "exp1/finite", "exp1/recursive"
WAIT = 120


def released_store(servers):
    """The URL of a new copy of the release's store, migrated to this lotfit."""
    return restore_into(servers.create_database(), BACKUP)


def check_rerun(url, folder):
    """The script finds all its work done. No worker may serve the store."""
    with Lab.connect(url) as lab:
        before = _listing(lab)
        with _cancelling_new_jobs(url):
            returned = run_script(url, folder)
        assert_only_additions(json.loads(RETURNED.read_text()), returned)
        assert _listing(lab) == before
        assert set(lab.jobs()["state"]) == {"done"}


def check_old_fits(url, folder):
    """The release's fits can be built upon, and stay as they were. A worker must serve the store."""
    with Lab.connect(url) as lab:
        fits = enumerated, searched = lab.get_fit(ENUMERATED), lab.get_fit(SEARCHED)
        for fit in fits:
            _check_predicting(fit)
            _check_evaluating(lab, fit)
            _check_exporting(fit, folder / fit.grammar)
        longer = [_check_extending(fit) for fit in fits]
        _check_refining(enumerated, searched)
        _check_comparing(lab, [enumerated, searched, longer[0]])

        page = lab.report([enumerated, longer[1]], folder / "report").read_text()
        assert ENUMERATED in page and longer[1].name in page
        assert all(f"{mean:.4f}" in page for mean in enumerated.summary()["mean"])

        then = json.loads(RETURNED.read_text())
        assert_only_additions(then["enumerated fit"], describe(lab, enumerated))
        assert_only_additions(then["searched fit"], describe(lab, searched))


def test_the_script_runs_again_without_a_worker(servers, tmp_path):
    check_rerun(released_store(servers), tmp_path)


def test_a_rerun_that_needs_new_work_fails_at_once(servers, tmp_path):
    url = released_store(servers)
    with Lab.connect(url) as lab:
        lab.get_job("pilot/finite").delete()
    with pytest.raises(RuntimeError, match="analyze ended with status 1"):
        check_rerun(url, tmp_path)


def test_old_fits_can_be_built_upon(servers, tmp_path):
    url = released_store(servers)
    with Worker(url, servers.broker_url, tmp_path / "worker.log"):
        check_old_fits(url, tmp_path)


def _listing(lab):
    datasets, jobs = lab.datasets(), lab.jobs()
    return datasets[["dataset", "created_at"]].to_dict("list"), jobs[["name", "created_at"]].to_dict("list")


@contextmanager
def _cancelling_new_jobs(url):
    """A wait for a new job would never end. This makes it fail, with the job's name."""
    ended = threading.Event()

    def watch():
        with Lab.connect(url) as lab:
            while not ended.wait(0.3):
                for name in lab.jobs().query("state == 'queued'")["name"]:
                    lab.get_job(name).cancel()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _p_yes(fit, examples):
    return fit.predict(examples).generalisation.set_index("target")["p_yes"]


def _check_predicting(fit):
    for examples, cells in fit.predictions().groupby("examples"):
        predicted = _p_yes(fit, examples)[cells["target"]]
        assert predicted.tolist() == pytest.approx(cells["p_map"].tolist(), abs=1e-5)
    unseen = fit.predict([5, 10, 15, 20])
    assert unseen.hypotheses["members"][0] == (5, 10, 15, 20)
    assert unseen.generalisation.query("p_yes > 0.5")["target"].tolist() == [5, 10, 15, 20]


def _check_evaluating(lab, fit):
    own, stored = fit.evaluate(), fit.scores().set_index("stage").loc["map"]
    assert own.overall()["log_likelihood"][0] == pytest.approx(stored["log_likelihood"], rel=1e-5)
    assert own.by("concept")["responses"].tolist() == [240, 240, 240]

    asked = pd.DataFrame({"examples": ["4 8", "6 12 18"], "target": [12, 7], "yes": [4, 1], "total": 5})
    lab.import_data(asked, "new counts", domain=20)
    cells = fit.evaluate("new counts").cells().set_index("target")["p_map"]
    assert cells[12] == pytest.approx(_p_yes(fit, [4, 8])[12])
    assert cells[7] == pytest.approx(_p_yes(fit, [6, 12, 18])[7])

    # The people of exp2 answer by the same rule as those of exp1.
    other = fit.evaluate("exp2").overall().iloc[0]
    assert other["responses"] == 480
    assert other["log_score"] == pytest.approx(stored["log_score"], abs=0.1)


def _check_exporting(fit, folder):
    tables = {path.stem: pd.read_csv(path) for path in fit.export(folder)}
    means = fit.summary().set_index("rule")["mean"].to_dict()
    assert tables["estimates"].set_index("rule")["mean"].to_dict() == pytest.approx(means)
    assert tables["draws"].groupby("rule")["probability"].mean().to_dict() == pytest.approx(means, rel=1e-5)
    assert tables["predictions"]["total"].sum() == 720
    assert tables["hypotheses"]["expression"].tolist() == fit.hypotheses()["expression"].tolist()


def _assert_agree(new, old):
    now, then = new.summary(), old.summary()
    assert now["rule"].tolist() == then["rule"].tolist()
    assert ((now["mean"] - then["mean"]).abs() / then["sd"]).max() < 1


def _check_extending(fit):
    longer = fit.extend(180).wait(WAIT)
    assert longer.draws().groupby("chain")["draw"].nunique().tolist() == [200, 200]
    _assert_agree(longer, fit)
    return longer


def _check_refining(enumerated, searched):
    assert enumerated.refine() == enumerated
    refined = searched.refine(rounds=3).wait(WAIT)
    assert set(refined.hypotheses()["extension"]) >= set(searched.hypotheses()["extension"])
    assert refined.coverage()["coverage_map"].median() > 0.9


def _check_comparing(lab, fits):
    """On the stored comparison's folds, so the old fits score as they did, and an extension as its parent."""
    scores = lab.compare(fits, folds=2).wait(WAIT).summary().set_index("fit")["log_score"].to_dict()
    then = lab.get_job("exp1/comparison").summary().set_index("fit")["log_score"].to_dict()
    assert scores == pytest.approx({**then, fits[2].name: then[ENUMERATED]}, abs=0.01)
