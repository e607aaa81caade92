"""The analysis of a simulated experiment, in a store that is thrown away."""

import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.dataset import Dataset
from lotfit.fit import Fit
from lotfit.lab import Lab
from lotfit.local.stack import Stack
from lotfit.messages import log
from lotfit.universes.demos import DEMOS

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def queue_demo(lab: Lab, universe: str, preset: str | None) -> tuple[Dataset, list[Fit]]:
    truth, grammars = DEMOS[universe]
    dataset = lab.simulate("simulated", **truth)
    exclude = [f"typicality:{truth['random_participants']}"]
    return dataset, [lab.fit(dataset.name, grammar, exclude=exclude, preset=preset) for grammar in grammars]


def with_truth(dataset: Dataset, fits: Sequence[Fit]) -> pd.DataFrame:
    """The summary of the true grammar's fit, with the θ that the responses were simulated from."""
    truth = dataset.provenance["simulated"]
    summary = next(fit for fit in fits if fit.grammar == truth["grammar"]).summary()
    summary.insert(2, "truth", [truth["theta"][row.nonterminal][row.rule] for row in summary.itertuples()])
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
