"""A trial counts once, under its own header."""

import json

import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.responses import read_responses

FIRST = "subject,examples,target,block,response\ns1,5,32,1,1\ns1,5,15,2,0\n"
SECOND = "subject,examples,block,target,response\ns2,5,1,32,0\ns2,5,2,15,1\n"
JOINED = [("s1", (5,), 32, 1, 1), ("s1", (5,), 15, 0, 1), ("s2", (5,), 32, 0, 1), ("s2", (5,), 15, 1, 1)]


def test_joined_files_keep_their_own_headers(write, write_workbook, decoded):
    path = write(f"\ufeff{FIRST}\ufeff{SECOND}")
    book = write_workbook(data=[line.split(",") for line in (FIRST + SECOND).splitlines()])
    for source in (path, book, pd.read_csv(write(FIRST + SECOND, "plain.csv"))):
        table = read_responses(source, where="examples=5").table
        assert (decoded(table), table.attributes["block"].tolist()) == (JOINED, [1, 2, 1, 2])


def test_a_table_of_participants_has_one_order_of_columns(write):
    people = write("subject,age,score\ns1,30,7\nsubject,score,age\ns2,8,40\n", "people.csv")
    with pytest.raises(InputError, match="people.csv has a second header"):
        read_responses(write(FIRST + SECOND), attributes=people)


def session(responses, start=700, **shared):
    shared |= {"trial_type": "html-keyboard-response", "examples": [5]}
    return [
        {**shared, "trial_index": at, "target": at + 1, "response": response, "rt": start + at}
        for at, response in enumerate(responses)
    ]


@pytest.mark.parametrize("shared", [{"subject": "s"}, {}])
def test_cumulative_saves_count_once(write, shared):
    trials = session("yny", **shared)
    reading = read_responses(write("".join(json.dumps(trials[:end]) for end in (1, 2, 3))))
    assert reading.table.rows["target"].tolist() == [1, 2, 3]
    assert "Left out 3 rows saved more than once" in reading.account[0]


def test_psiturk_may_save_all_the_trials_again(write):
    trials = session("yny")
    saves = pd.DataFrame({"id": "W:A", "row": [0, 1], "time": [17, 18]})
    saves["data"] = [json.dumps(trials[:2]), json.dumps(trials)]
    path = write(saves.to_csv(header=False, index=False))
    assert read_responses(path, columns={"trial": "trial_index"}).table.rows["target"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("columns", "options", "count"),
    [
        ({"id": "a"}, {}, 4),
        ({"id": "a", "trial": [1, 2, 3, 4], "rt": 500}, {}, 4),
        ({"trial": [1, 2, 1, 2]}, {}, 4),
        ({"id": "a", "trial": [1, 2, 1, 2], "block": [1, 1, 2, 2]}, {}, 4),
        ({"id": "a", "trial": [1, 2, 1, 2], "response": [1, 0, 1, 1]}, {}, 4),
        ({"id": "a", "trial": [1, 2, 1, 2]}, {"columns": {"trial": "trial"}}, 4),
        ({"id": "a", "trial": [1, 2, 1, 2]}, {}, 2),
    ],
)
def test_a_stimulus_that_was_shown_twice_counts_twice(columns, options, count):
    frame = pd.DataFrame({"set": "5", "target": [6, 7, 6, 7], "response": [1, 0, 1, 0], **columns})
    assert len(read_responses(frame, **options).table.rows) == count


BROKEN_OFF = session("y", subject="s")
RESTARTED = session("ny", 900, subject="s") + session("y", subject="t")


@pytest.fixture(params=["two files", "one file", "joined", "without trial numbers"])
def restarted(request, write):
    tables = [pd.DataFrame(trials) for trials in (BROKEN_OFF, RESTARTED)]
    plain = [table.drop(columns=["trial_type", "trial_index"]).to_csv(index=False) for table in tables]
    contents = {
        "two files": [json.dumps(BROKEN_OFF), json.dumps(RESTARTED)],
        "one file": [json.dumps(BROKEN_OFF + RESTARTED)],
        "joined": ["".join(plain)],
        "without trial numbers": plain,
    }
    return [write(content, f"{at}.txt") for at, content in enumerate(contents[request.param])]


def test_a_second_session_needs_a_decision(restarted, decoded):
    with pytest.raises(InputError, match="'s' has two sessions, from 0.txt, line .*--sessions last"):
        read_responses(restarted)
    expected = {
        "first": [("s", 1), ("t", 1)],
        "last": [("s", 0), ("s", 1), ("t", 1)],
        "separate": [("s#1", 1), ("s#2", 0), ("s#2", 1), ("t", 1)],
        "merge": [("s", 1), ("s", 0), ("s", 1), ("t", 1)],
    }
    for sessions, responses in expected.items():
        rows = decoded(read_responses(restarted, sessions=sessions).table)
        assert [(row[0], row[3]) for row in rows] == responses


def test_sessions_are_merged_unasked_only_if_their_trial_numbers_go_on(write):
    def waves(header, first, second):
        rows = f"s1,5,32,1,{first}", f"s1,6,15,0,{second}"
        return [
            write(f"id,set,target,response,{header}\n{row}\n", f"{at}.csv") for at, row in enumerate(rows)
        ]

    assert read_responses(waves("trial", 1, 2)).table.participants == ("s1",)
    for files in (("trial", 1, 1), ("trial", 1, "NA"), ("age", 30, 30)):
        with pytest.raises(InputError, match="'s1' has two sessions"):
            read_responses(waves(*files))


def test_a_survey_that_was_taken_twice(decoded):
    key = pd.DataFrame({"column": ["Q1", "Q2"], "examples": "5", "target": [6, 7]})
    twice = pd.DataFrame({"id": "a", "Q1": [1, 0], "Q2": [None, 1]})
    with pytest.raises(InputError, match="'a' has two sessions"):
        read_responses(twice, items=key)
    assert read_responses(twice, items=key, sessions="last").table.rows["yes"].tolist() == [0, 1]
    in_two_parts = twice.assign(Q1=[1, None])
    assert decoded(read_responses(in_two_parts, items=key, sessions="merge").table) == [
        ("a", (5,), 6, 1, 1),
        ("a", (5,), 7, 1, 1),
    ]


def test_a_session_that_is_left_out_shows_no_objects(write):
    header = "id,trial,shape,label,response\n"
    files = [
        write(header + "a,1,star,1,\na,2,ring,0,1\n", "1.csv"),
        write(header + "a,2,disc,1,0\n", "2.csv"),
    ]
    sequences = read_responses(files, features="shape", sessions="last").table.universe.sequences
    assert sequences.features[0].values == ("disc",)


def test_an_accent_does_not_split_a_participant():
    frame = pd.DataFrame({"id": ["Zo\u00e9", "Zoe\u0301"], "set": "5", "target": [6, 7], "response": [1, 0]})
    assert read_responses(frame).table.participants == ("Zo\u00e9",)
