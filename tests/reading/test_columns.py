import numpy as np
import pytest

from lotfit.errors import InputError
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.responses import read_responses


def with_column(header, values):
    return f"id;set;target;response;{header}\n" + "".join(f"1;5;5;1;{value}\n" for value in values)


def test_chosen_columns_in_any_letter_case(write, decoded):
    path = write("Title\nWho,Shown,target,Said,id\nann,5,6,y,99\n")
    table = read_responses(
        path, columns={"participant": "who", "examples": "Shown", "Response": "SAID"}
    ).table
    assert decoded(table) == [("ann", (5,), 6, 1, 1)]
    assert table.attributes.to_dict("list") == {"id": [99]}


def test_two_columns_for_one_role_need_a_choice(write):
    path = write("id,subject,set,target,response\n1,ann,5,6,1\n")
    with pytest.raises(InputError, match="'id', 'subject'.*--column participant=HEADER"):
        read_responses(path)
    assert read_responses(path, columns={"participant": "subject"}).table.participants == ("ann",)


def test_an_empty_choice_turns_a_role_off(write, decoded):
    reading = read_responses(write("id,set,target,response\n1,5,6,1\n"), columns={"participant": ""})
    assert decoded(reading.table) == [(None, (5,), 6, 1, 1)]
    assert list(reading.table.attributes) == ["id"]
    assert "no participant column" in reading.notes[0]


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("set,number,response", {}, "Its columns are 'set', 'number', 'response'.*--column target=HEADER"),
        ("set,target,said", {}, "--column response=HEADER"),
        ("set,target,yes", {}, "--column no=HEADER"),
        ("set,target,response", {"rt": "latency"}, "no column 'latency'"),
        ("set,target,response", {"person": "set"}, "'person' is not a role"),
        ("set,target,response", {"examples": "set", "target": "set"}, "both examples and target"),
        ("set,target,response", {"response": "response", "yes": "set"}, "both a response and counts"),
    ],
)
def test_unusable_headers(header, columns, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(header + "\n" + "1," * header.count(",") + "1\n"), columns=columns)


def test_a_response_beside_counts_means_trials_unless_counts_are_chosen(write, decoded):
    path = write("set,target,rating,hits,yes,total\n5,6,0,3,2,3\n")
    assert decoded(read_responses(path).table) == [(None, (5,), 6, 0, 1)]
    assert decoded(read_responses(path, columns={"yes": "yes"}).table) == [(None, (5,), 6, 2, 3)]


@pytest.mark.parametrize(
    ("header", "counts"),
    [("yes,no", "2,3"), ("n_yes,N", "2,5"), ("no,total", "3,5"), ("yes,no,total", "2,3,5")],
)
def test_counts(header, counts, write, decoded):
    zeros, blanks = (",".join(filler for _ in counts.split(",")) for filler in ("0", ""))
    reading = read_responses(write(f"set,target,{header}\n7,7,{blanks}\n5,6,{counts}\n8,8,{zeros}\n"))
    assert decoded(reading.table) == [(None, (5,), 6, 2, 5)]
    assert (reading.skipped, reading.table.stimuli) == (2, (ExampleSet((5,)),))


def test_counts_keep_ids_and_times_as_attributes(write):
    table = read_responses(write("subject,set,target,yes,no,rt\nann,5,6,2,3,500\n")).table
    assert table.participants == ()
    assert table.attributes.to_dict("list") == {"subject": ["ann"], "rt": [500]}


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ("6,0,5", "line 2, column 'yes': '6' is more than the total"),
        ("1,0,0", "more than the total"),
        ("2,2,5", "column 'total': '5' is not the sum"),
        ("2,,5", "column 'no': ''"),
        ("-1,6,5", "'-1' is not a whole number"),
        ("0.4,0.6,1", "not how many people they are of"),
        ("1.000,1.000,2.000", "thousands separator"),
        ("3000000000,0,3000000000", "from 0 to 2147483647"),
        ("2000000000,0,2000000000", "more than 2,147,483,647 responses"),
    ],
)
def test_impossible_counts(counts, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write("set,target,yes,no,total\n" + f"5,6,{counts}\n" * 2))


@pytest.mark.parametrize(
    ("header", "values", "times"),
    [
        ("RT", ["420,5", "", "1300", "420,125"], [420.5, np.nan, 1300, 420.125]),
        ("rt_s", ["0.42", "1,001"], [420, 1001]),
        ("Reaction time (sec)", ["2"], [2000]),
        ("rt_ms", ["0.5"], [0.5]),
    ],
)
def test_times_become_milliseconds(header, values, times, write):
    np.testing.assert_array_equal(
        read_responses(write(with_column(header, values))).table.rows["rt_ms"], times
    )


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("0.42", "looks like seconds"),
        ("1.002", "thousands"),
        ("-1", "not a response time"),
        ("1e999", "not a"),
    ],
)
def test_doubtful_times(value, message, write):
    with pytest.raises(InputError, match=f"line 2, column 'rt': '{value}'.*{message}"):
        read_responses(write(with_column("rt", [value])))


def test_attributes_become_numbers_when_nothing_is_lost(write):
    values = ["30.0", "", "NA", "-2.5e-3", "0.10000000000000001", "1700000000000123"]
    column = read_responses(write(with_column("x", values))).table.attributes["x"]
    assert column.dtype == np.float64
    np.testing.assert_array_equal(column, [30, np.nan, np.nan, -0.0025, 0.1, 1700000000000123])


@pytest.mark.parametrize(
    "value",
    ["01234", "12345678901234567890", "9007199254740993", "+4930123", "inf", "1e999", "1e-999", "1_0"],
)
def test_attributes_stay_text_otherwise(value, write):
    column = read_responses(write(with_column("x", ["30", value, ""]))).table.attributes["x"]
    assert column.fillna("missing").tolist() == ["30", value, "missing"]


def test_an_unnamed_column_that_is_no_row_number_is_kept(write):
    table = read_responses(write(",set,target,response\nA,5,6,1\nB,5,6,1\n")).table
    assert table.attributes.to_dict("list") == {"column_1": ["A", "B"]}


def test_a_thousands_point_among_whole_times(write):
    with pytest.raises(InputError, match="line 3, column 'rt': '1.002' is ambiguous"):
        read_responses(write("set,target,response,rt\n5,5,1,420\n5,6,1,1.002\n"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["30,0", "0,333"], [30, 0.333]),
        (["30", "1,002"], ["30", "1,002"]),
        (["16,8", "16,80"], ["16,8", "16,80"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
    ],
)
def test_decimals_in_attributes(values, expected, write):
    assert read_responses(write(with_column("x", values))).table.attributes["x"].tolist() == expected


@pytest.mark.parametrize("title", ["", "Pilot\n", "Pilot,,,\n"])
@pytest.mark.parametrize("first", ["participant", "who", ""])
@pytest.mark.parametrize("row", ["p1,yes,no,yes", "p1,1,0,1", "probe,y,n,y"])
def test_a_wide_files_error_lists_its_header(write, write_workbook, title, first, row):
    text = f"{title}{first},16_4,16_5,60_7\n{row}\n{row}\n"
    for path in (write(text), write_workbook(data=[line.split(",") for line in text.splitlines()])):
        with pytest.raises(InputError, match=f"Its columns are '{first}', '16_4', '16_5', '60_7'"):
            read_responses(path)


def test_concept_holds_the_examples_only_if_no_other_column_does(write, decoded):
    alone = read_responses(write("Concept,target,response\n16 8,4,1\n")).table
    assert decoded(alone) == [(None, (16, 8), 4, 1, 1)] and alone.attributes.columns.empty
    for header, columns in [("set", {}), ("shown", {"examples": "shown"})]:
        beside = read_responses(write(f"concept,{header},target,response\n2,5,4,1\n"), columns=columns).table
        assert beside.stimuli == (ExampleSet((5,)),) and list(beside.attributes) == ["concept"]
