"""One coding holds for a whole import, and a position is not a value."""

import csv
import json

import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.responses import read_responses

LABELLED = "participant,trial,shape,label,response\np,1,a,f,\np,2,b,f,\np,3,c,f,f\np,4,d,j,j\n"


def labels_of(source, **options):
    return read_responses(source, features="shape", **options).table.universe.sequences.shown.label.tolist()


def test_labels_have_one_coding(write):
    assert labels_of(write(LABELLED), yes="f", no="j") == [1, 1, 1, 0]
    only_f = write(LABELLED.replace("j,j", "f,j").replace("p,", "q,"), "q.csv")
    assert labels_of(only_f, yes="f", no="j") == [1, 1, 1, 1]
    assert labels_of([write(LABELLED), only_f], yes="f", no="j") == [1, 1, 1, 0, 1, 1, 1, 1]
    with pytest.raises(InputError, match="One coding holds for all the labels"):
        labels_of(write(LABELLED.replace("f,\n", "yes,\n")), yes="f", no="j")


def jspsych(kind, responses):
    shown = {"trial_type": kind, "subject": "s", "examples": [16, 8]}
    return [
        {**shown, "trial_index": at, "target": at + 1, "response": response}
        for at, response in enumerate(responses)
    ]


def as_csv(trials, **format):
    frame = pd.DataFrame(trials).map(lambda cell: json.dumps(cell) if isinstance(cell, dict) else cell)
    return frame.to_csv(index=False, **format)


def yeses(source, **options):
    return read_responses(source, **options).table.rows["yes"].tolist()


@pytest.mark.parametrize("save", [json.dumps, as_csv])
def test_the_position_on_a_likert_scale_is_explained_or_refused(write, save):
    nested = {"columns": {"response": "response.Q0"}}
    path = write(save(jspsych("survey-likert", [{"Q0": 0}, {"Q0": 1}])))
    with pytest.raises(InputError, match="--column response=response.Q"):
        read_responses(path)
    with pytest.raises(InputError, match="count from 0.*--yes VALUE --no VALUE"):
        read_responses(path, **nested)
    assert yeses(path, yes=0, no=1, **nested) == [1, 0]
    path = write(save(jspsych("survey-likert", [{"Q0": 1}, {"Q0": 4}])))
    with pytest.raises(InputError, match="count from 0. Give --scale 0..4"):
        read_responses(path, scale="1..5", **nested)
    assert yeses(path, scale="0..4", **nested) == [0.25, 1]


def test_ratings_that_cannot_be_positions_are_read(write):
    assert yeses(write(as_csv(jspsych("html-button-response", [1, 5]))), scale="1..5") == [0, 1]
    assert yeses(write(as_csv(jspsych("html-slider-response", [1, 3]))), scale="1..5") == [0, 0.5]


@pytest.mark.parametrize("save", [json.dumps, as_csv, lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL)])
def test_the_space_bar_is_a_key(write, save):
    path = write(save(jspsych("html-keyboard-response", [" ", "n", None, " "])))
    assert yeses(path, yes="space", no="n") == yeses(path, yes=" ", no="n") == [1, 0, 1]
    with pytest.raises(InputError, match="a space in 2 rows.*--yes space"):
        read_responses(path)


def test_not_pressing_the_space_bar_may_mean_no(write):
    path = write(json.dumps(jspsych("html-keyboard-response", [" ", None])))
    assert yeses(path, yes="space", no="null") == [1, 0]


def test_a_space_that_is_no_answer_is_skipped_and_counted(write):
    reading = read_responses(write("id,set,target,response\na,5,6,1\na,5,7, \na,5,8,0\n"))
    assert reading.skipped == 1 and "a space in 1 row" in reading.notes[-1]


@pytest.mark.parametrize(
    ("end", "answers", "times"), [("first", [1, 0], [700, 800]), ("last", [1, 1], [700, 900])]
)
def test_one_of_several_keys_is_chosen(write, end, answers, times):
    path = write(
        "examples,target,k.keys,k.rt\n"
        "5,32,['left'],[0.7]\n"
        "5,15,\"['right', 'left']\",\"[0.8, 0.9]\"\n"
        "5,4,[],[]\n"
    )
    keys = {"yes": "left", "no": "right", "rt_unit": "s"}
    with pytest.raises(InputError, match="line 3.* --column response=k.keys.first --column rt=k.rt.first"):
        read_responses(path, columns={"response": "k.keys", "rt": "k.rt"}, **keys)
    rows = read_responses(path, columns={"response": f"k.keys.{end}", "rt": f"k.rt.{end}"}, **keys).table.rows
    assert (rows["yes"].tolist(), rows["rt_ms"].tolist()) == (answers, times)


def test_a_long_field_matters_only_in_a_row_that_is_kept(write):
    trials = jspsych("html-keyboard-response", ["y", None, "n"])
    trials[1]["image"] = "x" * 200_000
    assert yeses(write(as_csv(trials))) == [1, 0]
    trials[1]["response"] = "y"
    with pytest.raises(InputError, match="line 3, column 'image'.*more than 131,072 characters"):
        read_responses(write(as_csv(trials)))
