"""A store of every released schema still opens, with every number as it was."""

import json

import pytest

from lotfit import Lab
from lotfit.specs.observations import pack_observations
from lotfit.store.admin import schema
from lotfit.store.data.content import load_content
from tests.store.contents import execute, view_digest, view_rows
from tests.store.populating import AWKWARD
from tests.store.stores import FIXTURES, load_as_released, upgrade

# An upgrade works out these columns afresh, and tests/store/admin/test_migrations.py checks how.
RESCORED = {
    "log_likelihood",
    "r2_cells",
    "r2_binned",
    "r2_cells_difference",
    "r2_cells_difference_se",
    "noise_ceiling",
}


@pytest.fixture(scope="module", params=schema.REVISIONS)
def opened(request, servers):
    """The upgraded store, what the fixture says of it, and its views' rows from before the upgrade."""
    url = load_as_released(servers.create_database(), request.param)
    expected = json.loads((FIXTURES / f"{request.param}.json").read_text())
    for view, then in expected["views"].items():
        assert then["rows"] > 0, f"the fixture has nothing in {view}"
        assert {"columns": then["columns"], **view_digest(url, view, then["columns"])} == then, view
    expected["rows"] = kept_rows(url, expected["views"])
    upgrade(url)
    with Lab.connect(url) as lab:
        yield url, lab, expected


def kept_rows(url, views):
    """Settings and provenance may gain entries, and unfinished jobs the version that will finish them."""
    rows = {}
    for view in views.keys() - {"fit_warnings"}:
        columns = [column for column in views[view]["columns"] if column not in RESCORED]
        rows[view] = [dict(zip(columns, row, strict=True)) for row in view_rows(url, view, columns)]
        for row in rows[view]:
            row.get("settings", {}).pop("intervals", None)
            row.get("provenance", {}).get("simulated", {}).pop("algorithm_version", None)
            if row.get("state", "done") != "done":
                del row["algorithm_version"]
    return {view: sorted(map(json.dumps, own)) for view, own in rows.items()}


def test_every_view_shows_what_it_did(opened):
    url, _, expected = opened
    for view, rows in kept_rows(url, expected["views"]).items():
        assert rows == expected["rows"][view], view
    assert any("ESS" in warning for (warning,) in execute(url, "SELECT warning FROM fit_warnings"))


def test_stored_data_are_as_they_would_be_packed_today(opened):
    """Only then can an old fit be compared with a new one."""
    _, lab, expected = opened
    for name in expected["means"]:
        fit = lab.get_fit(name)._results()
        with lab._session.database.connection() as connection:
            assert load_content(connection, fit.spec.data) == pack_observations(fit.data().observations), name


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
            stored = cells["probability" if "choice" in cells else "p_map"]
            assert fit.evaluate().cells()["p_map"].tolist() == pytest.approx(stored.tolist())
            continue
        shown = ("cow", "θ") if name == "of things" else (4, 8)
        stored = cells[(cells["examples"] == shown) & (cells["negatives"] == ())]
        predicted = fit.predict(shown).generalisation.set_index("target")["p_yes"]
        assert predicted[stored["target"]].tolist() == pytest.approx(stored["p_map"].tolist(), abs=1e-5)
    assert len(lab.get_fit("finite").difference(lab.get_fit("extended"))) == len(expected["means"]["finite"])
