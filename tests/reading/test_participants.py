"""Only participants are imported, and a message gives the rule for those who did not complete the study."""

import re
import shlex

import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.model.stimuli import ExampleSet
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading.responses import read_responses

KEY = pd.DataFrame({"column": ["Q1"], "examples": "5", "target": 6})
WORDS = ["IP Address", "Survey Preview", "Survey Test", "Spam", "IP Address"]


def survey(**columns):
    ids = ["R_real", "R_preview", "R_test", "R_spam", "R_unfinished"]
    return pd.DataFrame({"ResponseId": ids, "Q1": [1, 0, 0, 0, 0], **columns})


def left_by(rule, table):
    kept = apply_rules(table, parse_rules([rule])).kept
    return [table.participants[at] for at in table.rows["participant"][kept]]


def rule_in(reading):
    (rule,) = shlex.split(re.search(r"--exclude (.*)\.$", " ".join(reading.account[:2]))[1])
    return rule


@pytest.mark.parametrize(
    "columns",
    [
        {"Status": [0, 1, 2, 8, 0], "Finished": [1, 1, 1, 1, 0]},
        {"Status": WORDS, "Finished": ["True", "True", "True", "True", "FALSE"]},
        {"DistributionChannel": ["email", "preview", "test", "test", "qr"], "Finished": [1, 1, 1, 1, 0]},
    ],
)
def test_qualtrics_previews_tests_and_spam_are_left_out(write, columns):
    path = write(survey(**columns).to_csv(sep="\t", index=False).encode("utf-16"), "export.tsv")
    reading = read_responses(path, items=KEY)
    assert reading.table.participants == ("R_real", "R_unfinished")
    assert reading.account[0] == "Left out 3 rows that Qualtrics marks as a preview, a test or spam."
    assert left_by(rule_in(reading), reading.table) == ["R_real"]


def test_previews_are_read_if_they_are_asked_for_and_may_still_be_named_in_a_rule():
    frame = survey(Status=WORDS, DistributionChannel=["email", "preview", "test", "email", "email"])
    assert read_responses(frame, items=KEY, where="Status=Survey Preview").table.participants == (
        "R_preview",
    )
    table = read_responses(frame, items=KEY).table
    assert left_by("drop:Status=Survey Preview,Spam", table) == ["R_real", "R_unfinished"]
    with pytest.raises(InputError, match="no row with a response. Left out 3 rows that Qualtrics"):
        read_responses(frame[1:4], items=KEY)


def test_a_status_outside_qualtrics_is_an_attribute():
    frame = survey(Status=[0, 1, 2, 8, 0]).rename(columns={"ResponseId": "id"})
    assert len(read_responses(frame, items=KEY).table.participants) == 5


def test_previews_in_a_reshaped_table_are_pointed_out():
    frame = pd.DataFrame({"id": ["a", "b"], "set": "5", "target": 6, "response": [1, 0], "Status": WORDS[:2]})
    reading = read_responses(frame)
    assert left_by(rule_in(reading), reading.table) == ["a"]


def test_the_wording_is_ignored_without_qualtrics_own_columns(write):
    path = write('id,Q1\nYour id,And 6?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\na,1\n')
    assert read_responses(path, items=KEY).table.participants == ("a",)


def test_psiturks_debug_sessions_are_left_out(write):
    trial = '0,17,"{""examples"": [5], ""target"": 6, ""response"": 1}"\n'
    reading = read_responses(write(f"debugAB:debugCD,{trial}W:A,{trial}"))
    assert reading.table.participants == ("W:A",)
    assert reading.account[0] == "Left out 1 row of 1 participant that psiTurk marks as debugging."
    assert left_by("participants:debugAB:debugCD", reading.table) == ["W:A"]


PROLIFIC = pd.DataFrame(
    {
        "Participant id": ["ann", "bob", "cat", "dan"],
        "Status": ["APPROVED", "RETURNED", "RETURNED", "REJECTED"],
        "Age": ["30", "CONSENT_REVOKED", "40", "50"],
    }
)
TRIALS = pd.DataFrame({"id": PROLIFIC["Participant id"], "set": ["5", "9", "5", "5"], "target": 6})
TRIALS["response"] = [1, 1, 0, 0]


@pytest.mark.parametrize("form", ["a table", "merged", "a file each"])
def test_those_who_revoked_consent_are_left_out(write, form):
    if form == "merged":
        reading = read_responses(TRIALS.join(PROLIFIC[["Status", "Age"]]))
    elif form == "a table":
        reading = read_responses(TRIALS, attributes=PROLIFIC)
    else:
        files = [
            write(rows.drop(columns="id").to_csv(), f"{name}.csv") for name, rows in TRIALS.groupby("id")
        ]
        reading = read_responses(files, attributes=PROLIFIC)
    assert (reading.table.participants, reading.table.stimuli) == (("ann", "cat", "dan"), (ExampleSet((5,)),))
    assert reading.account[0] == "Left out 1 row of 1 participant who revoked consent."
    assert form == "a file each" or "bob" not in " ".join(reading.notes)
    assert left_by(rule_in(reading), reading.table) == ["ann"]
