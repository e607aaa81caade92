"""Listing, cancelling, retrying, extending and deleting, and who goes first."""

import pandas as pd
import pytest

from lotfit import JobError, NotFoundError, StoreError
from tests.support.fits import ENDLESS, ENDLESS_SEARCH, TINY, assert_same_results, results_of, trials
from tests.support.stores import PATIENCE, until

SEARCHED = {
    "grammar": "compositional",
    "refine": False,
    "search_steps": 5000,
    "search_keep": 50,
    "chains": 2,
    "warmup": 30,
}


def saved_task(store):
    return until(lambda: store.tasks("task.state = 'running' AND checkpoint IS NOT NULL"))[0]


def goes_on(store, task):
    """Wait for four more checkpoints, which takes longer than noticing a cancellation."""
    seen = len(store.history(task))
    until(lambda: len(store.history(task)) >= seen + 4 or not store.running())
    return [each.claim for each in store.running()] == [task.claim]


def test_listing_shows_owner_progress_and_time_left(store):
    member = store.member()
    done = store.lab.fit("data", name="done", **TINY).wait(PATIENCE)
    running = member.fit("data", name="running", **ENDLESS)
    saved_task(store)
    member.fit("data", name="queued", seed=1, **ENDLESS)
    first = running.progress
    until(lambda: running.progress > first)
    jobs = store.lab.jobs().set_index("name")
    assert list(jobs["state"]) == list(jobs.index) == ["done", "running", "queued"]
    assert list(jobs["owner"]) == [done.owner, running.owner, running.owner] and running.owner.startswith(
        "member"
    )
    assert jobs["progress"]["done"] == 1 > jobs["progress"]["running"] > jobs["progress"]["queued"] == 0
    assert jobs["seconds_left"]["running"] > 0 and jobs["seconds_left"].count() == 1


@pytest.mark.parametrize("settings", [ENDLESS, ENDLESS_SEARCH], ids=["fit", "search"])
def test_cancel_stops_running_work_and_retry_resumes_it(store, settings):
    fit = store.lab.fit("data", **settings)
    task = saved_task(store)
    fit.cancel()
    assert fit.state == "cancelled"
    until(lambda: not store.running(), seconds=15)
    with pytest.raises(JobError, match="was cancelled.*lotfit retry"):
        fit.wait()
    stopped = store.history(task)
    assert store.lab.fit("data", name="other", **TINY).wait(PATIENCE) and store.history(task) == stopped
    fit.retry()
    later = until(lambda: [event for event in store.history(task)[len(stopped) :] if event.what == "saved"])
    assert later[0].progress > stopped[-1].progress > 0


def test_cancelled_while_queued_never_starts(store):
    blocker = store.lab.fit("data", **ENDLESS)
    saved_task(store)
    queued = store.lab.fit("data", seed=1, **ENDLESS)
    queued.cancel()
    blocker.cancel()
    # It costs the same and was queued later, so the cancelled fit would have gone first.
    last = store.lab.fit("data", seed=2, **ENDLESS)
    until(lambda: last.state == "running")
    assert not store.rows(
        "SELECT FROM watching.event JOIN request USING (computation_id) WHERE name = %s", queued.name
    )


def test_cancelling_or_deleting_spares_someone_else_who_asked_the_same(store):
    first, second = store.member(), store.member()
    mine, theirs = first.fit("data", **ENDLESS), second.fit("data", **ENDLESS)
    task = saved_task(store)
    for action in ("cancel", "retry", "delete"):
        with pytest.raises(StoreError, match=f"belongs to {theirs.owner}"):
            getattr(first.get_job(theirs.name), action)()
    mine.cancel()
    assert goes_on(store, task) and (mine.state, theirs.state) == ("cancelled", "running")
    mine.delete()
    assert goes_on(store, task)
    theirs.delete()
    assert store.lab.fit("data", **TINY).wait(PATIENCE).state == "done"


def test_finished_fit_cannot_be_cancelled(store):
    fit = store.lab.fit("data", **TINY).wait(PATIENCE)
    with pytest.raises(StoreError, match="has finished"):
        fit.cancel()
    assert fit.retry().state == "done"


@pytest.mark.parametrize("more", [{"sampler": "nuts", "lapse": "fit"}, {"sampler": "mh"}], ids=["nuts", "mh"])
def test_extension_keeps_its_parents_draws_and_equals_a_longer_run(store, more):
    longer = results_of(store.lab.fit("data", draws=100, **SEARCHED, **more).wait(PATIENCE))
    store.delete_jobs()
    parent = store.lab.fit("data", draws=60, **SEARCHED, **more).wait(PATIENCE)
    before = results_of(parent)
    child = parent.extend(40).wait(PATIENCE)
    assert_same_results(child, longer)
    assert_same_results(parent, before)
    first = child.draws().query("draw < 60").reset_index(drop=True)
    pd.testing.assert_frame_equal(first, before["draws"], check_exact=True)
    assert store.rows("SELECT parent FROM fits WHERE fit = %s", child.name)[0].parent == parent.name
    assert parent.extend(40) == child


def test_extension_continues_the_stored_chains(store):
    parent = store.lab.fit("data", **TINY).wait(PATIENCE)
    store.rows("UPDATE chain SET state = 'damaged' RETURNING 1")
    with pytest.raises(JobError, match="ValueError"):
        parent.extend().wait(PATIENCE)


def test_delete_is_refused_while_something_depends_and_then_leaves_nothing(store):
    lab = store.lab
    lab.import_data(trials(seed=1), "doomed")
    parent = lab.fit("doomed", draws=20, **SEARCHED).wait(PATIENCE)
    child = parent.extend().wait(PATIENCE)
    twin = lab.fit("doomed", name="twin", draws=40, **SEARCHED)
    comparison, expected = lab.compare([child], folds=2), results_of(child)
    with pytest.raises(StoreError, match=f"depend on it.*{parent.name}"):
        lab.delete_dataset("doomed")
    for needed, dependant in [(parent, child), (child, comparison)]:
        with pytest.raises(StoreError, match=f'depend on it: "{dependant.name}"'):
            needed.delete()
    for job in (comparison, child, parent):
        job.delete()
    assert_same_results(twin, expected)
    with pytest.raises(NotFoundError, match="deleted"):
        parent.summary()
    twin.delete()
    lab.delete_dataset("doomed")
    for table in (
        "computation",
        "task",
        "content",
        "space",
        "hypothesis",
        "draw",
        "chain",
        "estimate",
        "prediction",
    ):
        assert not store.rows(f"SELECT FROM {table}"), table
    assert len(store.rows("SELECT DISTINCT dataset_id FROM response")) == 1


def test_short_fit_is_not_stuck_behind_someone_elses_sweep(store):
    sweeper = store.member()
    sweep = [sweeper.fit("data", seed=seed, **ENDLESS) for seed in range(5)]
    task = saved_task(store)
    assert store.member().fit("data", **TINY).wait(PATIENCE).state == "done"
    until(lambda: store.history(task)[-1].claim > task.claim)
    # Only fairness between owners lets in a fit that is larger than those of the sweep.
    larger = store.member().fit("data", **{**ENDLESS, "chains": 2})
    until(lambda: larger.progress > 0.03)
    assert all(fit.state in ("queued", "running") for fit in sweep)


def test_own_short_fit_overtakes_one_that_is_long_only_by_its_search(store):
    store.lab.fit("data", **ENDLESS_SEARCH, chains=1, draws=2, warmup=0)
    saved_task(store)
    assert store.lab.fit("data", **TINY).wait(PATIENCE).state == "done"
