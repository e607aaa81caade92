"""How far a long piece of work has come. A worker listens to that, and anyone else sees a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def bars(is_wanted: bool = True) -> Progress:
    """They show only on a terminal or in a notebook. Each has a `note`."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    is_shown = is_wanted and (console.is_terminal or console.is_jupyter)
    return Progress(
        *columns, TextColumn("{task.fields[note]}"), console=console, transient=True, disable=not is_shown
    )


def note(share: float) -> None:
    if listener := _listener.get():
        listener(share)


@contextmanager
def told_to(listener: Callable[[float], None] | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """The block does the work from one share of the whole to another."""
    outer = _listener.get()
    note(start)
    with told_to(outer and (lambda share: outer(start + (end - start) * share))):
        yield


@contextmanager
def shown_as(title: str) -> Iterator[None]:
    if _listener.get():
        yield
        return
    with bars() as shown:
        bar = shown.add_task(title, total=1, note="")
        with told_to(lambda share: shown.update(bar, completed=share)):
            yield
