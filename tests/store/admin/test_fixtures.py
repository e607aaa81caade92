"""A store of every released schema still opens, with every number as it was."""

import json

import pytest

from lotfit import Lab
from lotfit.store.admin import schema
from tests.store.contents import execute, view_digest
from tests.store.populating import AWKWARD, UNSEEN
from tests.store.stores import FIXTURES, restore_into


@pytest.fixture(scope="module", params=schema.REVISIONS)
def opened(request, servers):
    url = restore_into(servers.create_database(), FIXTURES / f"{request.param}.zip")
    with Lab.connect(url) as lab:
        yield url, lab, json.loads((FIXTURES / f"{request.param}.json").read_text())


def test_every_view_shows_what_it_did(opened):
    url, _, expected = opened
    for view, then in expected["views"].items():
        assert then["rows"] > 0, f"the fixture has nothing in {view}"
        if view != "fit_warnings":
            assert {"columns": then["columns"], **view_digest(url, view, then["columns"])} == then, view


def test_no_warning_is_lost(opened):
    """Old fits gain the warnings that were added since. The first formats kept theirs in the notes."""
    url, _, expected = opened
    now = execute(url, "SELECT fit, warning FROM fit_warnings")
    noted = "SELECT name, jsonb_array_elements_text(notes -> 'warnings') FROM lotfit_private.finished_request"
    assert set(execute(url, noted)) <= set(now) and len(now) >= expected["views"]["fit_warnings"]["rows"]
    assert any("tail ESS" in warning for _, warning in now)


def test_every_kind_and_state_of_job_is_there(opened):
    _, lab, expected = opened
    jobs = [lab.get_job(name) for name in expected["jobs"]]
    assert {job.name: [job.kind, job.state] for job in jobs} == expected["jobs"]
    later = {"likelihood"} if "class_estimates" in expected["views"] else set()
    later |= {"power", "design"} if "design_gains" in expected["views"] else set()
    assert {job.kind for job in jobs} == {"fit", "search", "comparison", "recovery", *later}
    assert {job.state for job in jobs} == {"done", "queued", "cancelled", "failed"}
    assert AWKWARD in set(lab.sql("SELECT attributes ->> 'group' AS text FROM participants")["text"])


def test_packed_draws_spaces_and_weights_are_still_understood(opened):
    _, lab, expected = opened
    for name, means in expected["means"].items():
        fit = lab.get_fit(name)
        summary, cells = fit.summary(), fit.predictions()
        assert summary["mean"].tolist() == means
        theta = fit.to_arviz().posterior["theta"].mean(["chain", "draw"]).to_numpy()
        assert theta == pytest.approx(means[: len(theta)])
        # This reads the stored grammar, space and MAP, and works the predictions out afresh.
        if "sequence" in cells:
            assert fit.evaluate().cells()["p_map"].tolist() == pytest.approx(cells["p_map"].tolist())
            continue
        stored = cells[(cells["examples"] == (4, 8)) & (cells["negatives"] == ())]
        predicted = fit.predict([4, 8]).generalisation.set_index("target")["p_yes"]
        assert predicted[stored["target"]].tolist() == pytest.approx(stored["p_map"].tolist(), abs=1e-5)
    assert len(lab.get_fit("finite").difference(lab.get_fit("extended"))) == len(expected["means"]["finite"])


@pytest.mark.parametrize("revision", schema.REVISIONS[schema.REVISIONS.index("0003") :])
def test_a_stored_prediction_needs_no_worker(servers, revision):
    url = restore_into(servers.create_database(), FIXTURES / f"{revision}.zip")
    with Lab.connect(url) as lab:
        jobs = len(lab.jobs())
        assert 0 < lab.get_fit("recursive").predict(UNSEEN).coverage <= 1 and len(lab.jobs()) == jobs
