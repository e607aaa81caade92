"""The paper's analysis of a simulated experiment, in a store that is thrown away."""

import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.dataset import Dataset
from lotfit.fit import Fit
from lotfit.lab import Lab
from lotfit.local.stack import Stack
from lotfit.messages import log
from lotfit.reading.grammars import PAPER_GRAMMARS

TRUE_GRAMMAR = "independent"

# Roughly what the paper found. The other rules keep a weight of 1.
_WEIGHTS = {
    **{"math": 2, "even": 14, "multiples_of_11": 8, "multiples_of_5": 7, "odd": 5},
    **{"multiples_of_3": 4, "squares": 3, "primes": 3, "powers_of_2": 2},
}
_RANDOM_PARTICIPANTS = 31
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def queue_demo(lab: Lab, preset: str | None) -> tuple[Dataset, list[Fit]]:
    dataset = lab.simulate(
        "simulated", TRUE_GRAMMAR, weights=_WEIGHTS, random_participants=_RANDOM_PARTICIPANTS
    )
    exclude = [f"typicality:{_RANDOM_PARTICIPANTS}"]
    return dataset, [lab.fit(dataset.name, each, exclude=exclude, preset=preset) for each in PAPER_GRAMMARS]


def with_truth(dataset: Dataset, fit: Fit) -> pd.DataFrame:
    """The fit's summary, with the θ that the responses were simulated from."""
    theta, summary = dataset.provenance["simulated"]["theta"], fit.summary()
    summary.insert(2, "truth", [theta[row.nonterminal][row.rule] for row in summary.itertuples()])
    return summary


@contextmanager
def throwaway_lab() -> Iterator[Lab]:
    """Yield a Lab on a temporary private store, which is stopped and deleted however the block ends."""
    with _Signals() as signals:
        stack = Stack(Path(tempfile.mkdtemp(prefix="lotfit-demo-")))
        try:
            stack.start()
            with signals.obeyed(), Lab.connect(home=stack.home) as lab:
                yield lab
        finally:
            # After SIGHUP the terminal may be gone, and writing to it would fail.
            with suppress(OSError):
                log.info("Stopping the demo's servers, and deleting its store.")
            stack.destroy()
            shutil.rmtree(stack.home, ignore_errors=True)


class _Signals:
    """Defers SIGINT, SIGTERM and SIGHUP, except inside `obeyed()`.

    Exiting while the servers are starting or stopping would leave some of them running. A signal raises
    SystemExit, because on KeyboardInterrupt `Lab.wait` would tell the user that the jobs keep running.
    """

    def __init__(self) -> None:
        self._received, self._obeying = 0, False

    def __enter__(self) -> "_Signals":
        heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        self._handlers = {number: signal.signal(number, self._receive) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._obey()

    @contextmanager
    def obeyed(self) -> Iterator[None]:
        self._obeying = True
        try:
            self._obey()
            yield
        finally:
            self._obeying = False

    def _receive(self, number: int, _frame: Any) -> None:
        self._received = number
        if self._obeying:
            self._obey()

    def _obey(self) -> None:
        if self._received:
            self._obeying = False
            raise SystemExit(128 + self._received)
