"""The docs name only what exists. tests/cli/test_docs.py does the same for commands and options."""

import re
from pathlib import Path

import lotfit

DOCS = Path(__file__).parents[2] / "docs"


def test_every_method_exists():
    public = {name for exported in lotfit.__all__ for name in dir(getattr(lotfit, exported))}
    text = "".join(page.read_text("utf-8") for page in DOCS.rglob("*.md"))
    called = re.findall(r"\b(?:lab|fit|job)\.(\w+)\(", text)
    listed = re.findall(r"^\| `(\w+)\(", (DOCS / "reference/python.md").read_text("utf-8"), re.MULTILINE)
    assert called and listed and {*called, *listed} <= public
