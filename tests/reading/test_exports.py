"""What experiment software writes. The files are made up, in each program's own form."""

import csv
import gzip
import io
import json

import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.dry_run import DryRun
from lotfit.reading.responses import read_responses

ROWS = [
    ("ann", (16, 8), 32, 1, 1),
    ("ann", (61,), 20, 0, 1),
    ("bob", (16, 8), 32, 0, 1),
    ("bob", (61,), 20, 0, 1),
]
KEYS = {"where": {"task": "judge"}, "yes": "j", "no": "f"}


def session(person, keys="fj", kind="html-keyboard-response"):
    """One person's trials from jsPsych: instructions, practice, judgements, a timeout and a survey."""
    judged = [
        {
            "task": "judge",
            "examples": list(examples),
            "target": target,
            "response": keys[yes],
            "rt": 500 + target,
        }
        for name, examples, target, yes, _ in ROWS
        if name == person
    ]
    trials = [
        {"response": keys[1], "rt": 4000, "view_history": [{"page_index": 0}]},
        {"task": "practice", "examples": [500], "target": "none", "response": "q", "rt": 900},
        *judged,
        {"task": "judge", "examples": [5], "target": 6, "response": None, "rt": None},
        {"response": {"Q0": "a\nb", "Q1": ""}, "subject": "maths", "rt": 9000, "trial_type": "survey-text"},
    ]
    return [
        {"trial_type": kind, **each, "trial_index": at, "subject_id": person}
        for at, each in enumerate(trials)
    ]


def as_csv(rows, **format):
    csv.writer(text := io.StringIO(), **format).writerows(rows)
    return text.getvalue()


def jspsych_csv(trials):
    headers = list(dict.fromkeys(key for trial in trials for key in trial))
    texts = [[trial.get(key, "") for key in headers] for trial in trials]
    cells = [[each if isinstance(each, str) else json.dumps(each) for each in row] for row in texts]
    return as_csv([headers, *cells], quoting=csv.QUOTE_ALL)


def psiturk(sessions):
    return as_csv(
        [
            trial["subject_id"],
            100 + at,
            1700000000000,
            json.dumps({**trial, "subject_id": "inner", "time": 3}),
        ]
        for trials in sessions
        for at, trial in enumerate(trials)
    )


ANN, BOB = session("ann"), session("bob")
FORMS = {
    "an array": json.dumps(ANN + BOB),
    "indented, with a byte-order mark": "\ufeff" + json.dumps(ANN + BOB, indent=2).replace("\n", "\r\n"),
    "an object on each line": "\n".join(map(json.dumps, ANN + BOB)),
    "an array on each line": f"{json.dumps(ANN)}\n\n{json.dumps(BOB)}\n",
    "appended with commas": "".join(json.dumps(each) + "," for each in ANN + BOB),
    "arrays in an array": json.dumps([ANN, BOB]),
    "wrapped": json.dumps({"trials": ANN}) + json.dumps({"data": BOB}),
    "texts in the lists": json.dumps(ANN + BOB).replace("[16, 8]", '["16", "8"]'),
    "jsPsych's CSV": jspsych_csv(ANN + BOB),
    "psiTurk": psiturk([ANN, BOB]),
    "psiTurk, saved by a spreadsheet": psiturk([ANN, BOB])
    .replace("1700000000000", "1.7E+12")
    .replace("\r\n", ",\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_responses(form, write, decoded):
    reading = read_responses(write(FORMS[form], "results.txt"), **KEYS)
    assert decoded(reading.table) == ROWS
    assert reading.table.rows["rt_ms"].tolist() == [532, 520, 532, 520]
    assert reading.notes == (
        "Left out 6 rows that --where did not choose.",
        "Skipped 2 rows with no response.",
    )
    assert not {"view_history", "subject", "response.Q0"} & set(reading.table.attributes)


def test_psiturks_outer_columns_win_a_role(write):
    path = write(FORMS["psiTurk"])
    table = read_responses(path, **KEYS).table
    assert table.rows["trial"].tolist() == [102, 103, 102, 103]
    assert table.attributes.loc[0, ["subject_id", "trial_index", "data.time"]].tolist() == ["inner", 2, 3]
    inner = read_responses(path, columns={"participant": "subject_id"}, sessions="merge", **KEYS)
    assert inner.table.participants == ("inner",)


def test_nested_values_become_attributes(write):
    trial = '{"id": 12345678901234567890, "set": [4], "target": 8, "response": true, "a": {"b": {"c": 1.50}, '
    table = read_responses(
        write(gzip.compress(f'{trial}"d": ["x", {{"e": null}}]}}}}'.encode()), "a.json.gz")
    ).table
    assert table.participants == ("12345678901234567890",)
    assert table.attributes.to_dict("list") == {"a.d": ['["x", {"e": null}]'], "a.b.c": [1.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(ANN)[:-30], "line 1 is not valid JSON at character"),
        (json.dumps(ANN, indent=1)[:-1], "an array is not closed"),
        (
            f"{json.dumps(ANN)}\n{json.dumps(BOB).replace(': 20,', ': 200,')}",
            "line 2, object 4, column 'target'",
        ),
        (json.dumps(ANN).replace("ann", "a\\u0000"), "column 'subject_id'.*NUL"),
        (json.dumps(ANN).replace("ann", "a\\ud800"), "column 'subject_id'.*surrogate"),
        (json.dumps([{**each, "image": "x" * 140_000} for each in ANN]), "more than 131,072 characters"),
        ('{"a.b": 1, "a": {"b": 2}}', "two values have the name 'a.b'"),
        ('{"a":' * 21 + "1" + "}" * 21, "more than 20 deep"),
        ('{"a": ' + "[" * 100_000, "more than 20 deep"),
        ("[]", "holds no trials"),
        (json.dumps(dict.fromkeys(range(501), 1)), "more than 500 columns"),
        ("// results\n" + json.dumps(ANN), "JSON with other text above it"),
        (FORMS["psiTurk"].replace('""judge""', "judge"), "line 3 is not valid JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json_is_refused_with_its_place(content, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(content), **KEYS)


def test_json_obeys_the_limit_on_rows(write, monkeypatch):
    monkeypatch.setattr("lotfit.reading.limits.MAX_ROWS", 12)
    assert read_responses(write(json.dumps(ANN + BOB, indent=1)), **KEYS)
    with pytest.raises(InputError, match="more than 12 rows"):
        read_responses(write(json.dumps(ANN * 3)), **KEYS)


@pytest.mark.parametrize(
    ("where", "targets"),
    [
        ("block=1", [1, 2]),
        (["block=1", "Real=true"], [1]),
        (["block=1", "block=2"], [1, 2, 3]),
        ({"real": False}, [2]),
        ({"block": [2, 3]}, [3]),
        ("note=a=b, c", [3]),
        ("note=", [1, 2]),
    ],
)
def test_conditions(where, targets):
    frame = pd.DataFrame({"set": "5", "target": [1, 2, 3], "response": 1, "block": ["1", "1.0", "2"]})
    frame = frame.assign(real=["TRUE", "False", "true"], note=["", None, "a=b, c"])
    assert read_responses(frame, where=where).table.rows["target"].tolist() == targets


def test_a_row_that_is_nearly_chosen_is_pointed_out(write):
    notes = read_responses(write(FORMS["an array"].replace("judge", "Judge.", 1)), **KEYS).notes
    assert "'task' is 'Judge.', and they are left out" in notes[0]


def test_somebody_who_left_early_does_not_stop_the_others(write, decoded):
    files = [write(json.dumps(each), f"{at}.json") for at, each in enumerate([ANN[:1], ANN, BOB[:2], BOB])]
    reading = read_responses(files, **KEYS)
    assert decoded(reading.table) == ROWS and len(reading.sources) == 4
    assert "Files in which --where chose no row: '0.json', '2.json'." in reading.notes
    with pytest.raises(InputError, match="0.json has no column 'task'"):
        read_responses(files[::2], **KEYS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"no": "k"}, "line 5, column 'response': 'f' is neither --yes 'j' nor --no 'k'.*found are 'f', 'j'"),
        ({"no": None}, "Give both --yes and --no"),
        ({"no": "J"}, "cannot mean both"),
        ({"yes": ""}, "cannot be empty"),
        ({"sessions": "best"}, "should be first or last"),
        ({"scale": "1..7"}, "one or the other"),
        ({"where": "task"}, "COLUMN=VALUE"),
        ({"where": "task=judged"}, "Its values are '', 'judge', 'practice'"),
        ({"where": "phase=judge"}, "no column 'phase'"),
        ({"rt_unit": "min"}, "should be s or ms"),
        ({"rt_unit": "s", "columns": {"rt": ""}}, "no column of response times"),
    ],
)
def test_bad_options(options, message, write):
    with pytest.raises(InputError, match=message):
        read_responses(write(FORMS["jsPsych's CSV"]), **KEYS | options)


def test_a_buttons_number_is_never_taken_for_an_answer(write, decoded):
    trials = [each for person in ("ann", "bob") for each in session(person, (1, 0), "html-button-response")]
    judged = [each for each in trials if each.get("task") == "judge"]
    for path, where in [
        (write(jspsych_csv(trials)), "task=judge"),
        (write(json.dumps(judged), "b.json"), None),
        (write(jspsych_csv(judged), "tidy.csv"), None),
    ]:
        with pytest.raises(InputError, match="numbers of buttons.*--yes VALUE --no VALUE"):
            read_responses(path, where=where)
        assert decoded(read_responses(path, where=where, yes=0, no=1).table) == ROWS


PSYCHOPY = (
    "\ufeffexamples,target,trials.thisN,intro.keys,resp.keys,resp.rt,participant,\n,,,space,,,ann,\n"
    '"[16, 8]",32,0,,left,0.42,ann,\n[61],20,1,,right,1.001,ann,\n[5],6,2,,None,,ann,\n'
)


@pytest.mark.parametrize("content", [PSYCHOPY, PSYCHOPY.replace("left,0.42", "['left'],[0.42]")])
def test_psychopy(content, write, decoded):
    columns = {"response": "resp.keys", "rt": "resp.rt"}
    reading = read_responses(write(content), columns=columns, rt_unit="s", yes="LEFT", no=["right", "down"])
    assert (decoded(reading.table), reading.table.rows["rt_ms"].tolist()) == (ROWS[:2], [420, 1001])
    run = DryRun.of(reading)
    assert (run.no, run.skipped, run.skipped_at) == (["right"], 2, ["data.csv, line 2", "data.csv, line 5"])
    assert run.roles["rt"] == ["resp.rt"] and run.rows["response"].tolist() == ["yes", "no"]


def test_a_named_answer_is_not_missing_and_a_unit_settles_doubt():
    frame = pd.DataFrame({"set": "5", "target": [1, 2, 3], "response": ["space", "None", ""], "rt": 0.5})
    rows = read_responses(frame, yes="space", no="None", rt_unit="ms").table.rows
    assert (rows["yes"].tolist(), rows["rt_ms"].tolist()) == ([1, 0], [0.5, 0.5])


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (FORMS["jsPsych's CSV"], "from jsPsych. Try --where task=judge --yes VALUE --no VALUE"),
        (FORMS["an array"], "from jsPsych. Try --where task=judge --yes VALUE --no VALUE"),
        (FORMS["psiTurk"], "from psiTurk. Try --where task=judge --yes VALUE --no VALUE"),
        (PSYCHOPY, "PsychoPy. Try --column response=resp.keys --column rt=resp.rt --rt-unit s --yes VALUE"),
        ("ResponseId,Q1\nR_1,Yes\n", "Qualtrics, with one row for each participant. Try --items"),
        ("who,a,b,c\nann,yes,no,no\n", "a wide file, with one row for each participant. Try --items"),
        (
            "Participant id,Status\nann,APPROVED\n",
            "Prolific's table of participants. Give it as --attributes",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_says_what_the_file_looks_like(content, advice, write):
    with pytest.raises(InputError, match=advice):
        read_responses(write(content))
