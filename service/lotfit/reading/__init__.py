"""Researchers' files and DataFrames, checked and turned into a ResponseTable."""

from lotfit.reading.examples import parse_examples
from lotfit.reading.responses import Reading, read_responses

__all__ = ["Reading", "parse_examples", "read_responses"]
