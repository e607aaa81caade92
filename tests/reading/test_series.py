"""A series is read as a sequence of trials, each labelled by its next symbol."""

import pandas as pd
import pytest

from lotfit import InputError
from lotfit.reading.responses import read_responses
from lotfit.store.data.importing import table_digest


def file_of(*series, responses=("A", "B")):
    rows = [f'p{at},"{shown}",{responses[at % len(responses)]}' for at, shown in enumerate(series)]
    return "\n".join(["participant,shown,response", *rows]) + "\n"


@pytest.fixture
def read(write):
    return lambda text, **options: read_responses(write(text), series="shown", **options).table


def trials_of(table):
    sequences = table.universe.sequences
    options = (*table.universe.choices.options, None)
    inputs = sequences.typed(sequences.codes)
    return [(*shown, options[label]) for shown, label in zip(inputs, sequences.shown.label, strict=True)]


def test_each_symbol_labels_the_history_before_it(read):
    table = read(file_of("ABB", "ABB"))
    assert trials_of(table) == [
        ((), 1, "A"),
        (("A",), 2, "B"),
        (("A", "B"), 3, "B"),
        (("A", "B", "B"), 4, None),
    ]
    assert table.universe.stimulus_columns(table.stimuli).to_numpy().tolist() == [["A B B", 4]]
    assert len(table.rows) == 2


@pytest.mark.parametrize(
    "series",
    [("A B B", "B  A"), ("A,B,B", "B, A"), ('[""A"", ""B"", ""B""]', '[""B"", ""A""]'), (" ABB", "BA ")],
)
def test_symbols_may_be_parted_in_any_usual_way(read, series):
    assert table_digest(read(file_of(*series))) == table_digest(read(file_of("ABB", "BA")))


@pytest.mark.parametrize(
    ("series", "responses", "history"),
    [
        (("red blue", "red"), ("red", "blue"), ("red",)),
        (("10 2 10", "2 2"), ("10", "2"), (2,)),
        (("0110", "1001"), ("0", "1"), (0,)),
        (("○●●", "●○"), ("○", "●"), ("○",)),
    ],
)
def test_symbols_may_be_words_numbers_or_shapes(read, series, responses, history):
    assert history in [trial[0] for trial in trials_of(read(file_of(*series, responses=responses)))]


def test_a_frame_may_hold_lists(read):
    frame = pd.DataFrame(
        {"participant": ["p0", "p1"], "shown": [list("ABB"), list("BA")], "response": list("AB")}
    )
    assert table_digest(read_responses(frame, series="shown").table) == table_digest(
        read(file_of("ABB", "BA"))
    )


@pytest.mark.parametrize(
    ("series", "responses", "message"),
    [
        (("110", "1001"), ("0", "1"), "may have dropped their leading zeros"),
        (("1.1011E+11", "1001"), ("0", "1"), "taken for a number"),
        (("110.0", "101.0"), ("0", "1"), "taken for a number"),
        (("A,,B", "A,B"), ("A", "B"), "symbol that is empty"),
        (("A" * 1000, "B"), ("A", "B"), "more than 999 symbols"),
        (("ABB", "BA"), ("f", "j"), "Write each response as the symbol"),
    ],
)
def test_a_series_that_may_be_damaged_is_refused(read, series, responses, message):
    with pytest.raises(InputError, match=message):
        read(file_of(*series, responses=responses))
