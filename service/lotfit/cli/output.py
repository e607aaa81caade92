"""Results for standard output, and messages for standard error."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lotfit.cli.plain import plain, visible

if TYPE_CHECKING:
    import pandas as pd

_WIDEST_PROSE = 100


def print_text(text: str, *, indent: str = "") -> None:
    """Print a paragraph of results. `indent` starts its first line, and the others line up with it."""
    width = min(shutil.get_terminal_size().columns, _WIDEST_PROSE) if sys.stdout.isatty() else 80
    wrapper = textwrap.TextWrapper(
        width, indent, " " * len(indent), break_long_words=False, break_on_hyphens=False
    )
    # Keep each `command` on one line by swapping its spaces for NULs, which `visible` never returns.
    unbroken = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), visible(text))
    print(wrapper.fill(unbroken).replace("\0", " "))


def print_markup(text: str) -> None:
    print("\n".join(map(visible, text.splitlines())))


def print_heading(text: str) -> None:
    print(f"\x1b[1m{visible(text)}\x1b[0m" if sys.stdout.isatty() else visible(text))


def say(text: str) -> None:
    """Print a message. It is never wrapped, since it may end in a command to copy."""
    print("\n".join(map(visible, text.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def working(text: str) -> Iterator[None]:
    """Show a spinner on a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text(visible(text)))
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield


def print_table(frame: "pd.DataFrame", formats: Mapping[str, str] | None = None) -> None:
    """Print every row and column. `formats` gives format specifications by column."""
    from lotfit.cli.tables import lay_out

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for number, (header, *rows) in enumerate(lay_out(frame, formats or {}, width)):
        if number:
            print()
        print_heading(header)
        sys.stdout.writelines(row + "\n" for row in rows)


def print_json(value: Any) -> None:
    """Print strict JSON: a DataFrame is a list of objects, and a missing or infinite number is null."""
    print(json.dumps(plain(value), indent=2, allow_nan=False))
