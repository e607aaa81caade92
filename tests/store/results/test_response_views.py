"""The views that serve every experiment, against the data that were imported and the model in Python."""

import json
from collections import Counter

import pandas as pd
import pytest
from pytest import approx

from lotfit import Lab
from lotfit.reading.responses import read_responses
from lotfit.store.data.importing import table_digest
from tests.store import populating
from tests.store.stores import restore_into


@pytest.fixture(scope="module")
def filled(servers):
    with Lab.connect(restore_into(servers.create_database())) as lab:
        yield lab


def counted(frame, columns):
    """The rows in no order, with None for whatever is missing."""
    records = json.loads(frame[columns].to_json(orient="values", double_precision=9))
    return Counter(json.dumps([whole(value) for value in row], sort_keys=True) for row in records)


def whole(value):
    return int(value) if isinstance(value, float) and value.is_integer() else value


def assert_holds(lab, dataset, expected):
    found = lab.sql("SELECT * FROM responses WHERE dataset = %s", [dataset])
    assert counted(found, list(expected)) == counted(expected, list(expected))


def numbers(text):
    return list(map(int, text.split())) if isinstance(text, str) else []


def of_numbers(frame):
    """What any dataset of numbers should show."""
    expected = frame[["participant", "rt_ms"]].assign(
        input=frame["target"], sequence=None, label=None, count=1
    )
    negatives = frame.get("negatives", pd.Series("", frame.index))
    attributes = frame[["group", "block", "age"]].to_dict("records")
    return expected.assign(
        examples=frame["examples"].map(numbers), negatives=negatives.map(numbers), attributes=attributes
    )


def of_sequences(frame, inputs, names):
    frame = frame.dropna(subset="response")
    expected = frame.filter(["participant", "sequence", "trial", "position"])
    answers = {role: frame[role].map(dict(enumerate(names))) for role in ("label", "response")}
    return expected.assign(input=frame[inputs].to_dict("records"), count=1, examples=None, **answers)


@pytest.mark.parametrize("dataset", ["trials", "negatives"])
def test_responses_of_trials(filled, dataset):
    frame = getattr(populating, f"invented_{dataset}")()
    response = frame["response"].map({0: "no", 1: "yes"})
    assert_holds(filled, dataset, of_numbers(frame).assign(response=response, rating=None))


def test_responses_of_ratings(filled):
    frame = populating.invented_ratings()
    assert_holds(
        filled, "ratings", of_numbers(frame).assign(response=None, rating=(frame["response"] - 1) / 6)
    )


def test_counts_have_a_row_for_each_answer(filled):
    rows = [(2, "yes", 1), (2, "no", 4), (3, "yes", 4), (3, "no", 1)]
    expected = pd.DataFrame(rows, columns=["input", "response", "count"])
    assert_holds(filled, "counts", expected.assign(participant=None, examples=[[1, 20]] * 4))


def test_responses_of_objects(filled):
    assert_holds(
        filled, "objects", of_sequences(populating.invented_objects(), ["color", "size"], ["no", "yes"])
    )


def test_responses_of_functions(filled):
    expected = of_sequences(populating.invented_functions(), ["size", "word", "items"], "0123")
    assert_holds(filled, "functions", expected)


def test_every_dataset_has_as_many_responses_as_it_says(filled):
    counts = filled.sql("SELECT dataset, sum(count) FROM responses GROUP BY 1")
    assert dict(counts.to_numpy()) == dict(filled.datasets()[["dataset", "responses"]].to_numpy())


@pytest.mark.parametrize(
    ("choices", "names"),
    [
        ([[2, 1], [], [["é"], 3]], ["[2, 1]", "[]", '[["é"], 3]']),
        (["yes", "no"], ["yes", "no"]),
        (["no", "yes"], ["no", "yes"]),
        ([10**30, -1], [str(10**30), "-1"]),
        (["007", 'a "b"\\'], ["007", 'a "b"\\']),
    ],
)
def test_any_values_come_back_as_they_were(filled, choices, names):
    values = pd.Series(choices, dtype=object)
    frame = pd.DataFrame({"trial": values.index + 1, "x": values, "label": values, "response": values})
    name = filled.import_data(frame, "values", inputs="x", choices=choices).name
    try:
        found = filled.sql(
            "SELECT input::text, label, response FROM responses WHERE dataset = %s ORDER BY trial", [name]
        )
        assert found["label"].tolist() == found["response"].tolist() == names
        assert [json.loads(text)["x"] for text in found["input"]] == choices
        read = read_responses(frame, inputs="x", choices=choices).table
        assert table_digest(filled._session.filtered(name, []).table) == table_digest(read)
    finally:
        filled.delete_dataset(name)


@pytest.mark.parametrize(
    ("name", "renamed"),
    [
        ("finite", {"target": "input"}),
        ("of negatives", {"target": "input"}),
        ("of ratings", {"target": "input"}),
        ("of objects", {"features": "input"}),
        ("of functions", {}),
    ],
)
def test_response_predictions_are_the_models(filled, name, renamed):
    expected = filled.get_fit(name).evaluate().cells().rename(columns={"p_map": "probability", **renamed})
    if "yes" in expected:
        noes = expected.assign(
            yes=expected["total"] - expected["yes"], probability=1 - expected["probability"]
        )
        expected = pd.concat([expected.assign(choice="yes"), noes.assign(choice="no")])
        expected = expected.rename(columns={"yes": "count"})
    elif "mean_rating" in expected:
        expected = expected.assign(choice="yes", count=None)
    found = filled.sql("SELECT * FROM response_predictions WHERE fit = %s", [name])
    keys = list(expected.filter(["examples", "negatives", "sequence", "trial", "position", "input"]))
    keys += ["choice", "count", "total"]
    assert counted(found, keys) == counted(expected, keys)
    for column in expected.filter(["probability", "mean_rating"]):
        stored = dict(zip(counted(found, keys), found[column], strict=True))
        assert stored == approx(dict(zip(counted(expected, keys), expected[column], strict=True)))
    assert (found["p_q05"] <= found["p_q95"]).all()


def test_predictions_and_responses_join_on_their_shared_columns(filled):
    query = """
        SELECT predicted.count, count(given.response) FROM response_predictions AS predicted
        LEFT JOIN responses AS given ON (dataset, given.sequence, given.trial, given.input, given.response)
            = (%(dataset)s, predicted.sequence, predicted.trial, predicted.input, choice)
            AND given.position = predicted.position AND given.label IS NOT DISTINCT FROM predicted.label
        WHERE fit = 'of ' || %(dataset)s
        GROUP BY predicted.sequence, predicted.trial, predicted.position, choice, predicted.count
    """
    for dataset in ("objects", "functions"):
        stored, tallied = filled.sql(query, {"dataset": dataset}).to_numpy().T
        assert stored.tolist() == tallied.tolist() and stored.any()


@pytest.mark.parametrize(
    ("view", "key", "names"),
    [
        ("trials", "dataset", {"trials", "ratings", "negatives", "simulated"}),
        ("cells", "dataset", {"trials", "ratings", "negatives", "simulated", "counts", "things"}),
        ("objects", "dataset", {"objects"}),
        ("object_trials", "dataset", {"objects"}),
        ("object_predictions", "fit", {"of objects"}),
    ],
)
def test_the_views_of_one_experiment_show_no_other(filled, view, key, names):
    assert set(filled.sql(f"SELECT {key} FROM {view}")[key]) == names


def test_predictions_are_only_of_numbers(filled):
    done = set(filled.sql("SELECT fit FROM response_predictions")["fit"])
    assert done - set(filled.sql("SELECT fit FROM predictions")["fit"]) == {"of objects", "of functions"}


def test_a_space_shows_its_primitives_apart_from_its_grammar(filled):
    query = "SELECT fit, grammar_text, primitives_text FROM fits JOIN spaces USING (space)"
    ((fit, grammar, primitives),) = filled.sql(query).dropna().to_numpy()
    assert (fit, grammar.strip()) == ("of functions", populating.OF_FUNCTIONS.strip())
    assert primitives == populating.PRIMITIVES
