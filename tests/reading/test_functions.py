"""Datasets of functions, whose inputs, labels and responses are whole numbers, text or lists."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from lotfit.model.limits import MAX_CHOICES
from lotfit.reading.dry_run import DryRun
from lotfit.reading.labelled import read_labelled
from lotfit.reading.responses import read_responses
from lotfit.store.data.importing import table_digest

CLEAN = """participant,sequence,trial,size,color,items,label,response,age
a,s,1,10,red,"[3, 1, 2]",4,,30
a,s,2,-2,blue,[],10,4,30
a,s,3,2,red,[5],,2,30
b,s,1,10,red,"[3, 1, 2]",4,,41
b,s,2,-2,blue,[],10,10,41
"""
INPUTS = "size,color,items"
BLUE = {"size": -2, "color": "blue", "items": ()}
RED = {"size": 2, "color": "red", "items": (5,)}
ROWS = [(2, BLUE, 10, 4), (3, RED, None, 2), (2, BLUE, 10, 10)]


@pytest.fixture
def read(write):
    return lambda text, name="data.csv", inputs=INPUTS, **options: read_responses(
        write(text, name), inputs=inputs, **options
    )


def clean_frame():
    frame = pd.read_csv(io.StringIO(CLEAN))
    return frame.assign(items=frame["items"].map(json.loads))


def rows_of(table):
    """Each response as (trial, input, label, response)."""
    sequences = table.universe.sequences
    options = (*table.universe.choices.options, None)
    inputs = sequences.described(sequences.codes)
    scenes = [table.stimuli[stimulus].index for stimulus in table.rows["stimulus"]]
    shown = sequences.in_scenes[scenes, table.rows["target"] - 1]
    return [
        (sequences.shown.trial[at], inputs[at], options[sequences.shown.label[at]], options[response])
        for at, response in zip(shown, table.rows["yes"], strict=True)
    ]


def trials(**columns):
    frame = pd.DataFrame({"x": 1, "label": None, **columns})
    return frame.assign(trial=frame.index + 1)


def inputs_of(cells):
    table = read_responses(trials(x=cells, response=0), inputs="x", choices="0..1").table
    return [values["x"] for _, values, _, _ in rows_of(table)]


def test_a_clean_file(read):
    reading = read(CLEAN)
    assert rows_of(reading.table) == ROWS
    assert reading.table.universe.choices.options == (2, 4, 10)
    assert reading.table.universe.sequences.shown.label.tolist() == [1, 2, -1]
    assert (reading.skipped, reading.table.attributes["age"].tolist()) == (2, [30, 30, 41])
    assert "3 choices" in reading.coding and "Of 3 inputs shown, 2 are labelled" in reading.coding
    assert not any("Warning" in note for note in reading.notes)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3", "-1", "+2", "4.0", "5.00", "0", "−7"], [3, -1, 2, 4, 5, 0, -7]),
        (["1" + "0" * 30, "1" + "0" * 29 + "1"], [10**30, 10**30 + 1]),
        (["3", "three"], ["3", "three"]),
        (["0110", "110"], ["0110", "110"]),
        (["1.5", "2"], ["1.5", "2"]),
        (["[3, 1, 2]", "[3,1,2]", "[3 1 2]", "[ 3.0, 1, 2, ]"], [(3, 1, 2)] * 4),
        (["[[1, 2], []]", "[[1 2]\n [3 4]]"], [((1, 2), ()), ((1, 2), (3, 4))]),
        (["['a', 'b,c']", '["a", "b,c"]', "[a, b c]", '["1"]'], [("a", "b,c")] * 2 + [("a", "b c"), ("1",)]),
        (["['a' 'b']", "[“a”, “b”]"], [("a", "b")] * 2),
        (["[1]", "one", "1"], [(1,), "one", "1"]),
        ([[3, 1], (3, 1), np.array([3, 1]), ["a,b", "]"]], [(3, 1)] * 3 + [("a,b", "]")]),
        (["none", "some"], ["none", "some"]),
    ],
)
def test_a_cell_is_a_number_a_list_or_text(cells, values):
    assert inputs_of(cells) == values


@pytest.mark.parametrize(
    "cell", ["[1, 2", "[1]]", "[1] [2]", "[1,, 2]", "[1] a", "[" * 12 + "]" * 12, '["\\x"]']
)
def test_a_broken_list_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match="index 1, column 'x': .* begins like a list"):
        inputs_of(["[1]", cell])


@pytest.mark.parametrize(
    ("labels", "responses", "choices"),
    [
        ([10, None], [2, -1], (-1, 2, 10)),
        (["b10", "NA"], ["b2", "a"], ("a", "b2", "b10")),
        ([[2, 1], []], ["[2,1]", "[1 2]"], ((), (1, 2), (2, 1))),
        (["yes", "no"], ["yes", "yes"], ("no", "yes")),
        ([True, False], ["TRUE", "false"], ("no", "yes")),
    ],
)
def test_the_choices_are_the_values_that_occur(labels, responses, choices):
    table = read_responses(trials(label=labels, response=responses), inputs="x").table
    assert set(table.universe.choices.options) == set(choices)
    assert isinstance(choices[0], tuple) or table.universe.choices.options == choices


@pytest.mark.parametrize(
    ("given", "response", "choices"),
    [
        ("0..3", "3.0", (0, 1, 2, 3)),
        (" -1 .. 1 ", "+1", (-1, 0, 1)),
        (range(3), 2, (0, 1, 2)),
        (np.array([5, 3]), 3, (5, 3)),
        ("5, 3,1", 1, (5, 3, 1)),
        ("red,dark green", "Dark Green", ("red", "dark green")),
        ("A,a", "a", ("A", "a")),
        ("some,none", "None", ("some", "none")),
        ("00,01", "01", ("00", "01")),
        ("1,2,skip", "skip", ("1", "2", "skip")),
        ('a,"b,c"', "b,c", ("a", "b,c")),
        ("[],[1, 2],[2,1]", "[2 1]", ((), (1, 2), (2, 1))),
        ("[1 2],[2 1]", "[2, 1]", ((1, 2), (2, 1))),
        ([[1, 2], [[1], [2]]], "[[1], [2]]", ((1, 2), ((1,), (2,)))),
    ],
)
def test_named_choices_keep_their_order(given, response, choices):
    table = read_responses(trials(label=[response], response=[response]), inputs="x", choices=given).table
    assert table.universe.choices.options == choices
    assert rows_of(table) == [(1, {"x": 1}, choices[-1], choices[-1])]


@pytest.mark.parametrize(
    "given", ["", "3", "3..1", "0-16", "a,a", "1,1.0", "a,,b", "[1, 2", "a,\0", 5, ["a", None]]
)
def test_bad_choices_are_refused(read, given):
    with pytest.raises(InputError, match="--choices takes two or more distinct values"):
        read(CLEAN, choices=given)


@pytest.mark.parametrize(
    ("columns", "warning"),
    [
        ({"x": ["1", "2", "3?"], "response": [0, 1, 1]}, "values of 'x' are text.*because of '3\\?'"),
        ({"response": ["1", "2", "3?"]}, "choices are text.*because of '3\\?'"),
        ({"response": ["red", "Red", "blue"]}, "choices has values that are nearly alike"),
    ],
)
def test_likely_slips_are_pointed_out(columns, warning):
    assert pd.Series(read_responses(trials(**columns), inputs="x").notes).str.contains(warning).any()


def test_a_labelled_input_is_shown_even_if_it_looks_missing():
    frame = trials(x=["none", "some"], label=[1, 0], response=[None, 1])
    assert read_responses(frame, inputs="x").table.universe.sequences.shown.label.tolist() == [1, 0]


def test_frames_and_workbooks_read_as_text_does(read, write_workbook):
    frame = clean_frame()
    cells = frame.astype({"items": str}).astype(object).where(frame.notna(), None)
    workbook = write_workbook(notes=[["Pilot"]], data=[["Eggs"], list(frame), *cells.to_numpy().tolist()])
    for source in (frame, frame.convert_dtypes(), workbook):
        assert table_digest(read_responses(source, inputs=INPUTS).table) == table_digest(read(CLEAN).table)


def jspsych(trial_type):
    shown = json.loads(clean_frame().to_json(orient="records"))
    welcome = {"participant": "a", "trial_type": "html-keyboard-response", "task": "welcome", "response": "q"}
    rows = [welcome, *({**row, "trial_type": trial_type, "task": "predict"} for row in shown)]
    return [{**row, "trial_index": index} for index, row in enumerate(rows)]


def test_a_raw_export(read):
    options = {"name": "data.json", "columns": {"trial": "trial"}}
    text = json.dumps(jspsych("html-slider-response"))
    table = read(text, where="task=predict", **options).table
    assert (rows_of(table), table.universe.choices.options) == (ROWS, (2, 4, 10))
    with pytest.raises(InputError, match="line 1, column .*Try --where task=predict"):
        read(text, **options)


def test_a_typed_answer_is_found_inside_its_object(read):
    rows = [
        row | {"response": {"Q0": row["response"] and f" {row['response']}"}}
        for row in jspsych("survey-text")
    ]
    columns = {"trial": "trial", "response": "response.Q0"}
    assert rows_of(read(json.dumps(rows), "data.json", where="task=predict", columns=columns).table) == ROWS


def test_a_buttons_number_is_a_value_only_if_the_choices_say_so():
    frame = trials(label=["red", "blue"], response=[0, 1], trial_type="html-button-response")
    for choices in (None, "red,blue"):
        with pytest.raises(InputError, match="numbers of buttons"):
            read_responses(frame, inputs="x", choices=choices)
    table = read_responses(frame.assign(label=2), inputs="x", choices="0..2").table
    assert table.rows["yes"].tolist() == [0, 1]


@pytest.mark.parametrize("choices", [None, "2,4,10"])
def test_a_wide_file_takes_its_inputs_from_the_key(read, write, choices):
    key = (
        'column,trial,size,color,items,label\n,1,10,red,"[3, 1, 2]",4\nq1,2,-2,blue,[],10\nq2,3,2,red,[5],\n'
    )
    table = read("participant,q1,q2\na,4,2\nb,10,\n", items=write(key, "key.csv"), choices=choices).table
    assert (rows_of(table), table.universe.choices.options) == (ROWS, (2, 4, 10))
    with pytest.raises(InputError, match="data.csv, line 3, column 'q2': '11' is not among the choices"):
        read("participant,q1,q2\na,4,2\nb,10,11\n", items=write(key, "key.csv"), choices="0..10")


def test_several_files_share_their_types_and_choices(write):
    header = "trial,x,label,response\n"
    paths = [write(header + "1,1,2,3\n", "a.csv"), write(header + "1,one,4,5\n", "b.csv")]
    table = read_responses(paths, inputs="x").table
    assert rows_of(table) == [(1, {"x": "1"}, 2, 3), (1, {"x": "one"}, 4, 5)]


def test_attributes_come_from_a_table(read):
    people = pd.DataFrame({"participant": ["b", "a"], "group": ["child", "adult"]})
    assert read(CLEAN, attributes=people).table.attributes["group"].tolist() == ["adult", "adult", "child"]


def test_an_input_may_have_the_usual_name_of_a_role():
    frame = trials(n=[1, 2], target=[5, 6], id=[7, 8], position=[3, 4], response=[0, 1])
    table = read_responses(frame, inputs="n,target,id,position").table
    assert rows_of(table)[1] == (2, {"n": 2, "target": 6, "id": 8, "position": 4}, None, 1)


def test_a_dry_run(read):
    run = DryRun.of(read(CLEAN, choices="0..16"))
    assert (run.participants, run.responses, run.sequences, run.example_sets) == (2, 3, 1, None)
    assert (run.yes, run.no, run.attributes) == ([], [], ["age"])
    assert run.rows["response"].tolist() == ["4", "2", "10"] and "17 choices: 0..16" in run.coding
    assert run.skipped_at == ["data.csv, line 2", "data.csv, line 5"]


def test_inputs_to_predict_have_the_columns_and_choices_of_the_fit(read):
    fitted = read(CLEAN).table.universe
    new = pd.DataFrame({"size": [7, 8], "color": "green", "items": "[1]", "label": [10, None]})
    universe = read_labelled(new, fitted).universe
    assert (universe.choices, universe.sequences.shown.label.tolist()) == (fitted.choices, [2, -1])
    with pytest.raises(InputError, match="index 0, column 'label': '3' is not among the choices"):
        read_labelled(new.assign(label=3), fitted)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"choices": "4..10"}, "line 4, column 'response': '2' is not among the choices.* 4..10"),
        (CLEAN.replace(",4,,", ",17,,"), {"choices": "0..16"}, "line 2, column 'label': '17' is not among"),
        (CLEAN.replace(",,2,", ",,2.5,"), {"choices": "0..16"}, "line 4, column 'response': '2.5' is not"),
        (CLEAN.replace(",,2,", ",,[2,"), {}, "line 4, column 'response': .* begins like a list"),
        (CLEAN.replace("3,2,red", "3,,red"), {}, "line 4, column 'size': '' is empty"),
        (CLEAN.replace("3,2,red", "3,NA,red"), {}, "line 4: the feature 'size' is 'NA'"),
        (CLEAN.replace('a,s,1,10,red,"[3, 1, 2]"', "a,s,1,,,"), {}, "line 2, column 'size': '' is empty"),
        (CLEAN.replace("10,10,41", "4,10,41"), {}, "two accounts of trial 2.*the label 10.*the label 4"),
        ("trial,x,label,response\n1,1,3,3\n", {"inputs": "x"}, "are '3'. Name all the --choices"),
        ("trial,x,label,response\n", {"inputs": "x"}, "data.csv has no label or response"),
        ("trial,x,label,answered\n1,1,3,3\n", {"inputs": "x"}, "no column for the role response"),
        (CLEAN, {"inputs": "size,weight"}, "no column 'weight' .--inputs"),
        (CLEAN, {"inputs": "size,Size"}, "--inputs takes distinct columns"),
        (CLEAN, {"inputs": None}, "name its --inputs"),
        (CLEAN, {"inputs": None, "choices": "0..3"}, "name its --inputs or its --series too"),
        (
            CLEAN,
            {"inputs": None, "features": "size", "choices": "0..3"},
            "name its --inputs or its --series too",
        ),
        (CLEAN, {"features": "color"}, "--inputs is for functions, and cannot go with objects"),
        (CLEAN, {"domain": 20}, "--domain is for numbers"),
        (CLEAN, {"scale": "1..7"}, "Leave out --yes, --no and --scale"),
        (CLEAN, {"yes": "4", "no": "2"}, "'10' is neither --yes '4' nor --no '2'"),
        (CLEAN, {"columns": {"yes": "age"}}, "'yes' is not a role"),
        (CLEAN, {"inputs": [f"x{number}" for number in range(17)]}, "the limit is 16"),
        (CLEAN, {"choices": f"0..{MAX_CHOICES}"}, "more than 5,000 choices"),
        (CLEAN, {"choices": f"0..{10**17}"}, "more than 5,000 choices"),
        (
            "trial,x,label,response\n" + "".join(f"1,1,,{number}\n" for number in range(MAX_CHOICES + 1)),
            {"inputs": "x"},
            "more than 5,000 distinct labels and responses",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_mistakes_are_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_sequences_with_nearly_the_same_name_get_a_warning():
    frame = pd.read_csv(io.StringIO(CLEAN)).assign(sequence=["add", "add", "add", "Add.", "Add."])
    assert "sequences has values that are nearly alike" in " ".join(
        read_responses(frame, inputs=INPUTS).notes
    )
