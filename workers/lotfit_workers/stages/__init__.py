"""What each stage of each kind of job does. Every job begins with the single task of its stage 'start'."""

from collections.abc import Callable

from lotfit.store.finishing import Outcome
from lotfit_workers.stages import comparing, optimising, recovering, sampling, spaces, summarising
from lotfit_workers.task import Task

STAGES: dict[tuple[str, str], Callable[[Task], Outcome]] = {
    ("space", "start"): spaces.start,
    ("space", "search"): spaces.search,
    ("space", "merge"): spaces.merge,
    ("space", "coverage"): spaces.measure,
    # A fold is a fit to part of the data that stops at the MAP.
    **{(kind, "start"): optimising.start for kind in ("fit", "fold")},
    **{(kind, "search"): optimising.search for kind in ("fit", "fold")},
    **{(kind, "refit"): optimising.refit for kind in ("fit", "fold")},
    ("fit", "sample"): sampling.sample,
    ("fit", "summarise"): summarising.summarise,
    ("comparison", "start"): comparing.compare,
    ("recovery", "start"): recovering.start,
    ("recovery", "replicate"): recovering.replicate,
}
