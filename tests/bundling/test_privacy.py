"""No id is published, whichever column held it, and the bundle still reproduces."""

import base64
import re

import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from lotfit.bundling.anonymising import Aliases, Use
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading.responses import read_responses
from tests.support.fits import trials

IDS = ["5f1a2b3c4d", "60aa11bb22", "61cc00dd99", "62ee77ff01", "63ab12cd34", "64ba21dc43"]
SHORT = {"chains": 2, "draws": 20, "warmup": 20}


def judgements():
    """No conjunction has these labels, so a warning names the sequences."""
    rng = np.random.default_rng(0)
    objects = [("circle", "blue", 1), ("square", "red", 1), ("circle", "red", 0), ("square", "blue", 0)]
    rows = [
        {
            "participant": name,
            "sequence": sequence,
            "trial": trial,
            "shape": shape,
            "color": color,
            "label": label,
            "response": rng.integers(2),
            "file": f"data/{name}.csv",
            "worker": f"AWORKER{at}",
            "sona": 9_876_543 + at,
            "partner": IDS[at - 1] if sequence == "practice" else "none",
        }
        for at, name in enumerate(IDS)
        for sequence in ("practice", f"{name}_c1", f"c2{name}", f"yoked to {IDS[at // 2]}")
        for trial, (shape, color, label) in enumerate(rng.permutation(objects), 1)
    ]
    frame = pd.DataFrame(rows)
    # People who share a sequence saw the same objects.
    shown = ["shape", "color", "label"]
    frame[shown] = frame.groupby(["sequence", "trial"])[shown].transform("first")
    return frame


def everything_in(folder):
    content = b"".join(bytes(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return content + b"".join(map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content)))


@pytest.fixture(scope="module")
def fit(lab):
    lab.import_data(judgements(), "private", features="shape,color")
    rules = [f"drop:sequence={IDS[0]}_c1", "drop:worker=AWORKER1", f"drop:partner={IDS[2]}"]
    rules += ["keep:sona=9876543,9876545,9876546,9876547,9876548"]
    return lab.fit("private", "conjunctions", exclude=rules, **SHORT).wait(300)


def test_no_id_is_in_any_byte(lab, fit, tmp_path, caplog):
    comparison = lab.compare([fit], folds=2).wait(300)
    content = everything_in(lab.bundle(comparison, tmp_path))
    assert [name for name in (*IDS, "AWORKER") if name.encode() in content] == []
    data = pd.read_csv(tmp_path / "data/1-private.csv")
    assert data["sona"].dropna().equals(data["participant"].dropna()) and "practice" in set(data["sequence"])
    for path in [tmp_path / "data/1-private.csv", *tmp_path.glob("results/*/*.csv")]:
        table = pd.read_csv(path).filter(["participant", "sequence"]).iloc[:, :1].dropna()
        assert "exclusions" in path.name or all(table[name].is_monotonic_increasing for name in table), path
    assert set(lab.reproduce(tmp_path)["verdict"]) <= {"exact", "agrees"}


def test_kept_attributes_lose_the_ids_in_them(lab, fit, tmp_path):
    content = everything_in(lab.bundle(fit, tmp_path, keep_attributes=True))
    assert b"AWORKER3" in content and [name for name in IDS if name.encode() in content] == []


def test_an_id_that_cannot_be_replaced_stops_the_bundle(lab, fit, tmp_path):
    named = lab.fit(
        "private", "conjunctions", name=f"without {IDS[1]}", exclude=fit.settings["exclude"], **SHORT
    )
    with pytest.raises(InputError, match=f"would hold the id '{IDS[1]}'"):
        lab.bundle(named, tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_short_ids_are_found_in_a_copy_of_their_column():
    frame = trials(6)
    number = pd.factorize(frame["participant"])[0] + 1
    frame = frame.assign(
        participant=number, copy=number, log=[f"s{at}.log" for at in number], age=20 + number
    )
    table = read_responses(frame).table
    shown = Aliases([Use(table)], False, True).table(table).attributes
    assert shown["copy"].equals(shown["log"]) and set(shown["copy"]) == {f"anon{at}" for at in range(1, 7)}
    assert set(shown["age"]) == set(range(21, 27))
    with pytest.raises(InputError, match="'copy' identifies participants"):
        Aliases([Use(table, [parse_rules("keep:copy=1..3")])], False, False)


def test_a_tie_in_typicality_falls_the_same_way():
    frame = pd.DataFrame(
        {"participant": range(12), "examples": "4", "target": 8, "response": [0] * 6 + [1] * 6}
    )
    table = read_responses(frame.assign(rt_ms=500 + frame.index)).table
    rules = parse_rules("typicality:4")
    shown = Aliases([Use(table, [rules])], False, False).table(table)
    assert sorted(shown.rows["rt_ms"][~apply_rules(shown, rules).kept]) == [500, 501, 502, 503]


def test_a_warning_lists_the_new_names_in_their_own_order():
    table = read_responses(judgements(), features="shape,color").table
    said = Aliases([Use(table)], False, False).text(f"It's so in 'practice', '{IDS[0]}_c1', and 'x'.")
    assert re.fullmatch(r"It's so in 'anon\d-\d', 'practice', and 'x'.", said)
