"""An import says how it read the responses, and warns if that looks wrong."""

import pandas as pd
import pytest

from lotfit.reading.responses import read_responses


def read(*responses):
    """The first two targets are the examples."""
    return read_responses(
        pd.DataFrame({"id": "p", "set": "16 8", "target": [16, 8, 3, 5], "response": responses})
    )


def test_sound_responses_are_described_without_a_warning():
    reading = read("Yes", "y", "no", "y")
    assert reading.coding == "Read 'Yes', 'y' as yes and 'no' as no: 75.0% of the responses are yes."
    assert reading.notes == ()


def test_a_yes_button_numbered_zero():
    (note,) = read(0, 0, 1, 0).notes
    assert "fewer yeses (0.0%) than the other targets (50.0%)" in note and "0 is the Yes button" in note


@pytest.mark.parametrize(
    ("value", "coding", "word"),
    [("f", "no value as yes and 'f' as no: 0.0%", "no"), (1, "'1' as yes and no value as no: 100.0%", "yes")],
)
def test_a_single_value(value, coding, word):
    reading = read(*[value] * 4)
    (note,) = reading.notes
    assert coding in reading.coding and f"All the responses are the same ({word})" in note


def test_counts_are_weighed_by_their_totals():
    counts = pd.DataFrame({"set": "16", "target": [16, 3, 5], "yes": [4, 0, 90], "no": [6, 1, 9]})
    reading = read_responses(counts)
    assert "85.5% of the responses are yes" in reading.coding
    assert "(40.0%) than the other targets (90.0%)" in reading.notes[0]
