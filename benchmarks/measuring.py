"""Figures, clocks, and the resources of a private store's processes."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from lotfit.local.stack import Stack


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        bounds = [
            (sign, bound) for sign, bound in (("≥", self.at_least), ("≤", self.at_most)) if bound is not None
        ]
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds)
        is_met = all(self.value >= bound if sign == "≥" else self.value <= bound for sign, bound in bounds)
        met = ("yes" if is_met else "**no**") if bounds else ""
        shown = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.4g}"
        return f"| {self.what} | {shown} {self.unit} | {target} | {met} |"


def median_seconds(*actions: Callable[[], object], repeats: int) -> list[float]:
    """Time the actions in turns, so that a slow spell of the machine hits all alike."""
    taken: list[list[float]] = [[] for _ in actions]
    for _ in range(repeats + 1):
        for action, times in zip(actions, taken, strict=True):
            started = time.perf_counter()
            action()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[1:]) for times in taken]


def keep_to_one_core() -> None:
    """For a peer, since threads that wait for one another would be counted against it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@dataclass
class Usage:
    """Seconds. `pool` is the CPU time of the processes that compute, and `other` that of all the rest."""

    wall: float = 0.0
    pool: float = 0.0
    other: float = 0.0

    @property
    def cpu(self) -> float:
        return self.pool + self.other


def _family(pid: int | None) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)] if pid else []
    return []


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    seconds = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _clocks(stack: Stack) -> tuple[float, float, float]:
    status = stack.status()
    pool = _cpu_seconds(_family(status["workers"][0]["pid"])[1:])
    everything = _cpu_seconds(_family(status["supervisor"]["pid"])) + time.process_time()
    return time.perf_counter(), pool, everything - pool


@contextmanager
def usage(stack: Stack) -> Iterator[Usage]:
    """Measure a running store, and this process as its client."""
    used = Usage()
    before = _clocks(stack)
    yield used
    used.wall, used.pool, used.other = (
        end - start for start, end in zip(before, _clocks(stack), strict=True)
    )


@dataclass
class MemoryWatch:
    """The largest resident size, in MB, of any process under `roots`, sampled ten times a second."""

    roots: Callable[[], list[int | None]]
    peak: float = 0.0
    _over: threading.Event = field(default_factory=threading.Event)

    def __enter__(self) -> "MemoryWatch":
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._over.is_set():
            processes = [process for pid in self.roots() for process in _family(pid)]
            for _ in range(10):
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        self.peak = max(self.peak, process.memory_info().rss / 1e6)
                self._over.wait(0.1)
