import datetime

import numpy as np
import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.responses import read_responses

HEADER = ["id", "set", "target", "response", "age"]
ROWS = [("007", (16, 8), 32, 1, 1), ("7", (61,), 20, 0, 1)]


def frame(**changes):
    return pd.DataFrame(
        {"id": ["007", "7"], "set": ["16 8", "61"], "target": [32, 20], "response": [1, 0]} | changes
    )


def test_a_workbook_with_a_title_and_a_sheet_of_notes(write_workbook, decoded):
    rows = [["Study 2"], [], HEADER, ["007", "16,8", 32, True, 30], [], [7, 61, 20.0, "no"], [8, 5, 5]]
    reading = read_responses(write_workbook(notes=[["Run in May"]], trials=rows))
    assert decoded(reading.table) == ROWS
    np.testing.assert_array_equal(reading.table.attributes["age"], [30, np.nan])
    assert reading.notes == (
        "data.xlsx: read only the sheet 'trials'.",
        "data.xlsx: ignored 2 rows above the header.",
        "Skipped 1 row with no response.",
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, 16.8, 5, 1], "column 'set': '16.8'.*decimal"),
        ([1, datetime.date(2024, 8, 16), 5, 1], "column 'set': '2024-08-16.*date"),
        ([1, 5, 5, "#N/A"], "column 'response': '#N/A'"),
        ([1, 5, 5, 1, 30, "stray"], "column 6: 'stray' has no header"),
    ],
)
def test_a_workbook_refusal_names_the_row(row, message, write_workbook):
    with pytest.raises(InputError, match=f"data.xlsx, row 5, {message}"):
        read_responses(write_workbook(trials=[[], HEADER, [1, 5, 5, 1], [], row]))


def test_two_sheets_of_data_are_ambiguous(write_workbook):
    rows = [HEADER, [1, 5, 5, 1]]
    with pytest.raises(InputError, match="sheets 'one', 'two'"):
        read_responses(write_workbook(one=rows, two=rows))


def test_an_empty_workbook(write_workbook):
    with pytest.raises(InputError, match="is empty"):
        read_responses(write_workbook(one=[]))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"set": [[16, 8], (61,)]},
        {"set": [np.array([16, 8]), 61.0]},
        {"set": pd.Categorical(["16_ 8", "61"], categories=["61", "unused", "16_ 8"])},
        {"response": [True, False]},
        {"response": pd.array([1, 0], dtype="Int64"), "target": np.float32([32, 20])},
        {"id": ["007", 7.0]},
    ],
)
def test_frames(changes, decoded):
    given = frame(**changes)
    reading = read_responses(given)
    assert decoded(reading.table) == ROWS
    assert reading.sources == ()
    pd.testing.assert_frame_equal(given, frame(**changes))


def test_a_named_index_is_a_column(decoded):
    assert decoded(read_responses(frame().set_index(["id", "set"])).table) == ROWS


@pytest.mark.parametrize("responses", [[1, np.nan], pd.array([True, None]), ["yes", None]])
def test_missing_responses_in_a_frame(responses, decoded):
    reading = read_responses(frame(response=responses))
    assert (decoded(reading.table), reading.skipped) == (ROWS[:1], 1)


def test_frame_attributes_are_finite_numbers_or_text():
    given = frame(
        a=[0.1 + 0.2, np.nan], b=[np.inf, 1], c=[2**63 - 1, 1], d=pd.to_datetime(["2024-05-01", None])
    )
    assert read_responses(given).table.attributes.fillna({"a": -1, "d": "-"}).to_dict("list") == {
        "a": [0.1 + 0.2, -1],
        "b": ["inf", "1"],
        "c": ["9223372036854775807", "1"],
        "d": ["2024-05-01 00:00:00", "-"],
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": [32, 101]}, "index b, column 'target': '101'"),
        ({"set": [[16], [16, None]]}, "index b, column 'set'"),
        ({"id": ["a", "a\0b"]}, "index b, column 'id'.*NUL"),
        ({"note": pd.Series(["", "\ud800"], dtype=object)}, "index b, column 'note'.*surrogate"),
        ({"a\0": [1, 2]}, "column name"),
    ],
)
def test_a_frame_refusal_names_the_index(changes, message):
    with pytest.raises(InputError, match=message):
        read_responses(frame(**changes).set_axis(["a", "b"]))


def test_an_empty_frame():
    with pytest.raises(InputError, match="no row with a response"):
        read_responses(frame().iloc[:0])
