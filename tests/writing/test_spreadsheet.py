import csv
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from lotfit.reading.responses import read_responses
from lotfit.writing import spreadsheet
from lotfit.writing.spreadsheet import write_csv


def written(frame):
    stream = io.StringIO()
    write_csv(frame, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_a_formula_stays_text(text, dtype):
    assert written(pd.DataFrame({text: [text]}, dtype=dtype)) == [["'" + text], ["'" + text]]


@pytest.mark.parametrize("text", ["a=1", 'say "hi", twice', "a\r=1", "a\nb", "007", "-5", "né"])
def test_other_text_is_unchanged(text):
    assert written(pd.DataFrame({"x": [text], "y": 1})) == [["x", "y"], [text, "1"]]


@pytest.mark.parametrize("text", ["a;=1", "a\t=1", "a\r=1", "a\n=1", "a,=1", "a;\t\r\n"])
def test_whatever_could_start_a_cell_is_quoted(text):
    stream = io.StringIO()
    write_csv(pd.DataFrame({"x": [text], "y": "plain", "z": True}), stream)
    assert stream.getvalue() == f'x,y,z\n"{text}",plain,True\n'


def test_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"a": [-1, -2], "b": [-1e-20, -np.inf], "c": [Decimal("-1.5"), np.float64(-2.5)]})
    assert written(frame)[1:] == [["-1", "-1e-20", "-1.5"], ["-2", "-inf", "-2.5"]]


def test_floats_come_back_exactly_across_batches(monkeypatch):
    monkeypatch.setattr(spreadsheet, "BATCH_ROWS", 7)
    values = np.random.default_rng(0).normal(size=100) * 10.0 ** np.arange(-50, 50)
    assert [float(text) for (text,) in written(pd.DataFrame({"x": values}))[1:]] == values.tolist()


def test_missing_values_are_empty():
    frame = pd.DataFrame({"a": [np.nan], "b": [None], "c": pd.array([None], "Int64"), "d": [pd.NaT]})
    assert written(frame)[1] == [""] * 4
    assert written(frame[["a"]]) == [["a"], [""]]


def test_dicts_are_json():
    cell = written(pd.DataFrame({"x": [{"age": np.int64(30), "note": '="é"'}]}))[1][0]
    assert json.loads(cell) == {"age": 30, "note": '="é"'}


def test_duplicate_names_and_no_index():
    frame = pd.DataFrame([[1, "=a"]], columns=["x", "x"], index=["label"])
    assert written(frame) == [["x", "x"], ["1", "'=a"]]
    assert written(frame.iloc[:0]) == [["x", "x"]]


def test_example_sets_can_be_read_back(tmp_path):
    sets = [(16, 8), [61], np.array([2, 2]), (np.int32(3), np.int32(4))]
    write_csv(pd.DataFrame({"examples": sets, "target": 5, "yes": 1, "total": 2}), tmp_path / "cells.csv")
    assert (tmp_path / "cells.csv").read_text().splitlines()[1] == '"[16, 8]",5,1,2'
    stimuli = read_responses(tmp_path / "cells.csv").table.stimuli
    assert tuple(stimulus.examples for stimulus in stimuli) == ((61,), (2, 2), (3, 4), (16, 8))
