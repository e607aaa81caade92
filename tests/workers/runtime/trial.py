"""The fit that the faults strike, and what it means to have recovered."""

from datetime import timedelta

from tests.support.fits import assert_same_results
from tests.support.stores import PATIENCE, until

# Two tasks of three tree chains, and then two sampling chains. Each task saves several checkpoints.
FIT = {"grammar": "compositional", "search_steps": 1_300_000, "search_keep": 100, "chains": 2, "draws": 1000}
# Refining would take most of the time, in tasks that these faults do not strike.
FIT |= {"refine": False}
STAGES = ("search", "sample")
OFTEN = {"LOTFIT_CHECKPOINT_SECONDS": 0.01}


def next_start(store, task):
    """Wait for the task to be started under a later claim."""
    return until(lambda: [event for event in store.history(task) if event.claim > task.claim])[0]


def assert_resumes(store, task, available, seconds=30):
    """The struck task starts again in time, and goes on from its checkpoint."""
    assert next_start(store, task).at - available < timedelta(seconds=seconds)
    until(lambda: any(event.claim > task.claim and event.what != "running" for event in store.history(task)))
    assert_never_went_back(store, task)


def assert_never_went_back(store, task):
    saved = [event.progress for event in store.history(task) if event.what == "saved"]
    assert saved and saved == sorted(set(saved))


def assert_unharmed(fit, undisturbed):
    assert_same_results(fit.wait(PATIENCE), undisturbed)
