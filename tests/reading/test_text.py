import gzip
import hashlib
import subprocess
import sys

import numpy as np
import pytest

from lotfit.errors import InputError
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.responses import read_responses

PLAIN = 'id,set,target,response\n007,"16,8",32,1\n7,61,20,0\n'
ROWS = [("007", (16, 8), 32, 1, 1), ("7", (61,), 20, 0, 1)]
HEADER = "id,set,target,response\n"

LAYOUTS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "Excel's Unicode text": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "a repeated column": 'id,set,target,response,id\n007,"16,8",32,1,007\n7,61,20,0,7\n',
    "old mac": PLAIN.replace("\n", "\r"),
    "tabs": "id\tset\ttarget\tresponse\n007\t16,8\t32\t1\n7\t61\t20\t0",
    "semicolons": "sep=;\nid;set;target;response\n007;16,8;32,0;1,0\n7;61;20;0\n;;;\n",
    "title": 'Study 2, "pilot\n\n' + PLAIN,
    "blank rows": HEADER + "\n007,16 8,32,1\n  \n,,,\n7,61,20,0\n\n",
    "spaces": 'id , set, target, response\n007, "16, 8", 32, 1 \n7, 61, 20, 0\n',
    "words": 'Subject ID,EXAMPLES,Query,Answer\n007,"[16, 8]",32,Yes\n7,[61],20,FALSE\n',
    "floats": "set,id,rating,target\n16_ 8,007,1.0,32.0\n61,7,0.0,2e1\n",
    "from R": '"","id","set","target","rating"\n"1","007","16,8",32,TRUE\n"2","7","61",20,FALSE\n',
    "trailing separator": PLAIN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_rows(layout, write, decoded):
    reading = read_responses(write(LAYOUTS[layout]))
    assert decoded(reading.table) == ROWS
    assert reading.skipped == 0
    assert reading.table.attributes.shape == (2, 0)


def test_gzip_and_its_source(write, decoded):
    path = write(gzip.compress(PLAIN.encode()), "DATA.CSV.GZ")
    reading = read_responses(str(path))
    assert decoded(reading.table) == ROWS
    assert reading.sources == ({"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()},)


def test_the_table_has_its_documented_types_and_orders(write):
    text = "id,set,target,response,trial,rt\np10,9 1,1,1,0,5e2\np2,10,1,0,,NA\np2,2 30,1,0,2,7\n"
    table = read_responses(write(text)).table
    assert table.participants == ("p2", "p10")
    assert table.stimuli == tuple(map(ExampleSet, [(10,), (2, 30), (9, 1)]))
    assert table.rows.dtypes.astype(str).to_dict() == {
        **dict.fromkeys(["participant", "stimulus", "target", "yes", "total"], "int32"),
        "trial": "Int64",
        "rt_ms": "float64",
    }
    assert table.rows["trial"].fillna(-1).tolist() == [0, -1, 2]
    np.testing.assert_array_equal(table.rows["rt_ms"], [500, np.nan, 7])


def test_rows_without_a_response_are_counted_and_leave_no_trace(write, decoded):
    reading = read_responses(write(PLAIN + "9,welcome,,\n,,,\n9,5,5,NA\n"))
    assert decoded(reading.table) == ROWS
    assert (reading.table.participants, len(reading.table.stimuli)) == (("007", "7"), 2)
    assert (reading.skipped, reading.notes) == (2, ("Skipped 2 rows with no response.",))


def test_a_participant_called_na_stays_with_a_note(write):
    reading = read_responses(write(HEADER + "NA,5,5,1\n"))
    assert reading.table.participants == ("NA",)
    assert "'NA'" in reading.notes[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,16,32,5", "column 'response': '5' is not a yes or a no"),
        ("1,16,32,0.5", "column 'response': '0.5'"),
        ("1,16,101,1", "column 'target': '101' is not a whole number from 1 to 100"),
        ("1,16,3_2,1", "column 'target': '3_2'"),
        ("1,16,,1", "column 'target': ''"),
        ("1,16.8,32,1", "column 'set': '16.8'"),
        (",16,32,1", "column 'id': '' is empty"),
        ("1.23E+17,16,32,1", "column 'id': '1.23E+17' looks like a long id that was rounded"),
        ("x" * 201 + ",16,32,1", "200 characters"),
        ("1,16,8,32,1", "5 fields, but the header has 4"),
        ("1,16,32", "3 fields"),
        ('1,"16,32,1\n1,16,32,1', "Check its quotes"),
    ],
)
def test_a_refusal_names_the_real_line(row, message, write):
    above = "A title\r\n\r\n" + HEADER + '1,"16\n8",32,1\n\n2,5,5,\n'
    with pytest.raises(InputError, match=r"^data.csv, line 8\b") as refusal:
        read_responses(write(above + row))
    assert message in str(refusal.value)


def test_line_numbers_hold_in_a_long_file(write):
    with pytest.raises(InputError, match="line 1502,"):
        read_responses(write(HEADER + "1,5,5,1\n" * 1500 + "1,5,5,7\n1,5,5,3\n"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        (HEADER + "\n\n", "a.csv", "no row with a response"),
        ('set,target,response,"two\nlines"\n', "a.csv", "line 1: a column name has a line break"),
        (HEADER, "a.csv", "no row with a response"),
        ("1,5,5,1\n" + PLAIN, "a.csv", "line 1 looks like data"),
        ((PLAIN + "é,5,5,1").encode("latin-1"), "a.csv", "line 4.*CSV UTF-8"),
        (PLAIN + "a\0,5,5,1", "a.csv", "line 4 holds a NUL"),
        (PLAIN, "a.csv.gz", "not gzipped"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "a.csv.gz", "damaged"),
        (PLAIN, "a.xlsx", "not a readable workbook"),
    ],
)
def test_unreadable_files(content, name, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(content, name))


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_responses(path)


@pytest.mark.parametrize("domain", [1, 1001, 100.5, "100"])
def test_impossible_domains(domain, write):
    with pytest.raises(InputError, match="The domain is"):
        read_responses(write(PLAIN), domain=domain)


@pytest.mark.parametrize(
    ("limit", "value", "unit"),
    [
        ("limits.MAX_ROWS", 1, "rows"),
        ("limits.MAX_COLUMNS", 3, "columns"),
        ("limits.MAX_VALUES", 7, "values"),
        ("limits.MAX_BYTES", 500, "bytes"),
        ("joining.MAX_EXAMPLE_SETS", 1, "example sets"),
    ],
)
def test_limits(limit, value, unit, write, monkeypatch):
    monkeypatch.setattr(f"lotfit.reading.{limit}", value)
    with pytest.raises(InputError, match=f"more than {value} {unit}"):
        read_responses(write(gzip.compress((PLAIN + " " * 1000).encode()), "a.csv.gz"))


def test_the_real_trials_and_counts_agree(real_data):
    trials = read_responses(real_data / "bigelow2016_trials.csv.gz").table
    counts = read_responses(real_data / "bigelow2016_counts.tsv").table
    assert (len(trials.rows), len(trials.participants), len(trials.stimuli)) == (272_700, 606, 255)
    assert trials.stimuli == counts.stimuli
    cells = [t.rows.groupby(["stimulus", "target"])[["yes", "total"]].sum() for t in (trials, counts)]
    assert len(cells[0]) == 25_499
    assert cells[0].equals(cells[1])


def test_a_small_gzip_file_needs_little_address_space(write):
    script = """
import resource, sys, psutil
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.responses import read_responses
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 300_000_000,) * 2)
print(len(read_responses(sys.argv[1]).table.rows))
"""
    path = write(gzip.compress(PLAIN.encode()), "a.csv.gz")
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert done.stdout == f"{len(ROWS)}\n", done.stderr
