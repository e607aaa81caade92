"""Rows that hold many responses, and tables of participants."""

import io

import numpy as np
import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.responses import read_responses

KEY = (
    'column,examples,negatives,target,block\nQ1_1,"[16, 8]",,32,a\nQ1_2,"[16, 8]",[10],15,a\nQ2,[61],,20,b\n'
)
HEADER, LABELS = (
    "Status,ResponseId,Q1_1,Q1_2,Q2,age\n",
    'Response Type,Response ID,"Given 16,\n8",And 15?,20?,Age\n',
)
IDS = ",".join(['"{""ImportId"":""QID""}"'] * 6) + "\n"
ANSWERS = "IP Address,R_1,Yes,No,,24\nIP Address,R_2,,,No,33\nIP Address,R_3,,,,41\n"
ROWS = [("R_1", (16, 8), 32, 1, 1), ("R_1", (16, 8, -10), 15, 0, 1), ("R_2", (61,), 20, 0, 1)]


@pytest.fixture
def key(write):
    return write(KEY, "key.csv")


@pytest.mark.parametrize(
    "top", [HEADER + LABELS + IDS, HEADER + LABELS, HEADER + IDS, HEADER, HEADER.replace("Q", "q")]
)
def test_qualtrics(top, write, key, decoded):
    reading = read_responses(write(top + ANSWERS), items=key)
    assert (decoded(reading.table), reading.skipped) == (ROWS, 1)
    assert reading.table.attributes[["age", "block"]].to_dict("list") == {
        "age": [24, 24, 33],
        "block": list("aab"),
    }


def test_frames_workbooks_and_numeric_codes(write_workbook, decoded):
    frame = pd.read_csv(io.StringIO(HEADER + LABELS + ANSWERS.replace("Yes", "1").replace("No", "2")))
    book = write_workbook(data=[list(frame), *frame.fillna("").to_numpy().tolist()])
    for source in (frame, book):
        assert decoded(read_responses(source, items=pd.read_csv(io.StringIO(KEY)), yes=1, no=2).table) == ROWS
    ratings = read_responses(frame, items=pd.read_csv(io.StringIO(KEY)), scale="1..5").table
    assert ratings.rows["yes"].tolist() == [0, 0.25, 0.25]


def test_what_a_wide_import_points_out(write, key):
    rows = "IP Address,R_1,Yes,No,No,Yes\n"
    notes = " ".join(read_responses(write(HEADER.replace("age", "Q3") + rows), items=key).notes)
    assert "not in the key: 'Q3'" in notes
    nameless = read_responses(write("Q1_1,Q1_2,Q2\n1,0,1\n0,0,1\n"), items=key)
    assert nameless.table.participants == ("data.csv:1", "data.csv:2") and "numbered" in nameless.notes[0]


@pytest.mark.parametrize(
    ("data", "listing", "message"),
    [
        (
            HEADER + ANSWERS.replace(",No,33", ",-99,33"),
            KEY,
            "line 3, column 'Q2': '-99'.*'-99', 'No', 'Yes'",
        ),
        (HEADER + ANSWERS, KEY + "Q9,5,,6,a\n", "key.csv, line 5, column 'column': 'Q9' is not a column"),
        (HEADER + ANSWERS, KEY + "Q2,5,,6,a\n", "line 5, column 'column': 'Q2' is listed twice"),
        (HEADER + ANSWERS, KEY.replace(",20,", ",200,"), "key.csv, line 4, column 'target'"),
        (HEADER + ANSWERS, "question,set,target\nQ2,5,6\n", "has the headers column, examples and target"),
        (HEADER.replace("age", "Q2") + ANSWERS, KEY, "two columns named 'Q2'"),
        ("id,a\n1,1\n", KEY, "none of the columns that --items names"),
    ],
)
def test_a_bad_wide_file_or_key(data, listing, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(data), items=write(listing, "key.csv"))


def test_items_are_not_counted_as_columns_but_as_rows(monkeypatch):
    names = [f"Q{at}" for at in range(600)]
    key = pd.DataFrame({"column": names, "examples": "5", "target": np.arange(600) % 100 + 1})
    frame = pd.DataFrame(1, pd.Index(["a", "b"], name="id"), names)
    assert len(read_responses(frame, items=key).table.rows) == 1200
    monkeypatch.setattr("lotfit.reading.limits.MAX_ROWS", 1000)
    with pytest.raises(InputError, match="more than 1,000 rows"):
        read_responses(frame, items=key)


def test_lists_of_targets(write, decoded):
    many = " ".join(map(str, range(1, 61)))
    text = f'id,set,yes_targets,no_targets,age\nann,5,"[32, 15]",[],7\nann,6,,{many},7\nbob,5,[],NA,8\n'
    reading = read_responses(write(text))
    expected = [
        ("ann", (5,), 32, 1, 1),
        ("ann", (5,), 15, 1, 1),
        *(("ann", (6,), x, 0, 1) for x in range(1, 61)),
    ]
    assert (decoded(reading.table), reading.skipped) == (expected, 1)
    assert list(reading.table.attributes) == ["age"] and "lists of targets" in reading.coding
    frame = pd.DataFrame({"id": ["ann"], "set": [[5]], "in": [[32]], "out": [[15]]})
    named = read_responses(frame, columns={"yes_targets": "in", "no_targets": "out"})
    assert decoded(named.table) == [("ann", (5,), 32, 1, 1), ("ann", (5,), 15, 0, 1)]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("5,3 4,4", {}, "line 2, column 'no_targets': '4' has 4, which is in 'yes_targets' too"),
        ("5,3,101", {}, "has the target 101, which is outside the domain"),
        ("5,3.4,5", {}, "is not a list of targets"),
        ("5,3,4", {"scale": "1..7"}, "holds lists of targets"),
        ("5,3,4", {"yes": "j", "no": "f"}, "has none"),
    ],
)
def test_bad_lists(row, options, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(f"set,yes_targets,no_targets\n{row}\n"), **options)


def test_beside_trials_lists_are_attributes_as_in_the_release(write):
    table = read_responses(write("set,target,response,yes_targets,no_targets\n5,6,1,a,b\n")).table
    assert list(table.attributes) == ["yes_targets", "no_targets"]


TRIALS = pd.DataFrame({"PID2": list("cabac"), "set": "5", "target": 6, "response": 1, "Status": "x"})
PEOPLE = (
    "Submission id,Participant id,Status,Age,Language\ns1,c,APPROVED,24,DATA_EXPIRED\n"
    "s2,a,RETURNED,DATA_EXPIRED,Welsh\ns3,z,APPROVED,unknown,Thai\ns4,z,APPROVED,50,Thai\n"
)


def joined(people):
    return read_responses(TRIALS, columns={"participant": "PID2"}, attributes=people)


def test_a_table_of_participants_is_joined_by_id(write):
    reading = joined(write(PEOPLE, "prolific.csv"))
    attributes = reading.table.attributes
    np.testing.assert_array_equal(attributes["Age"], [24, np.nan, np.nan, np.nan, 24])
    assert attributes["Language"].fillna("-").tolist() == ["-", "Welsh", "-", "Welsh", "-"]
    assert attributes.loc[0, ["Status", "prolific.Status"]].tolist() == ["x", "APPROVED"]
    notes = " ".join(reading.notes)
    assert "no row in prolific.csv, whose attributes are missing: 'b'" in notes
    assert "in prolific.csv but with no responses: 'z'" in notes


def test_the_ids_may_stand_under_the_responses_own_header():
    people = pd.DataFrame({"id": [1, 2, 3], "pid2": list("abc")})
    assert joined(people).table.attributes["id"].tolist() == [3, 1, 2, 1, 3]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (PEOPLE + "s5,c,APPROVED,25,Thai\n", "describes 'c' in two ways, in line 2 and line 6"),
        ("id,age\nA,3\n", "No participant is in both"),
        ("who,age\na,3\n", "no column for the role participant"),
    ],
)
def test_a_bad_table_of_participants(people, message, write):
    with pytest.raises(InputError, match=message):
        joined(write(people))


def test_counts_have_no_participants_to_describe(write):
    with pytest.raises(InputError, match="counts or name no participants"):
        read_responses(write("set,target,yes,no\n5,6,1,2\n"), attributes=write(PEOPLE, "b.csv"))
