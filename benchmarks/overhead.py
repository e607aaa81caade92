"""What the queue and the servers cost."""

from collections.abc import Iterator

from benchmarks.measuring import Figure, Usage, usage
from benchmarks.workload import DATASET, TRIM, Workload

_GRAMMARS = "mixture", "independent", "compositional"


def _search_and_fit(workload: Workload, processes: int) -> Usage:
    with workload.store(processes) as (stack, lab), usage(stack) as used:
        lab.wait([lab.fit(DATASET, grammar, exclude=TRIM) for grammar in _GRAMMARS], progress=False)
    return used


def run(workload: Workload) -> Iterator[Figure]:
    one, two = _search_and_fit(workload, 1), _search_and_fit(workload, 2)
    yield Figure("Two worker processes against one", one.wall / two.wall, "times", at_least=1.8)
    # These overlap, since the worker waits while PostgreSQL writes.
    yield Figure(
        "Overhead: time that one worker process waits", 100 - 100 * one.pool / one.wall, "%", at_most=10
    )
    yield Figure(
        "Overhead: CPU time of the servers, dispatcher and client", 100 * two.other / two.cpu, "%", at_most=10
    )
