"""A column takes a role only if no other could."""

import json

import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.reading.labelled import read_labelled
from lotfit.reading.responses import read_responses


def trials(**columns):
    return pd.DataFrame({"participant": list("aabb"), "examples": "16 8", "target": [32, 15] * 2, **columns})


@pytest.mark.parametrize("header", ["key_resp.keys", "slider.response", "key_press", "response.Q0"])
@pytest.mark.parametrize(
    ("key", "pressed"),
    [("ynyn", ["n", "y", "n", "y"]), ("ynyn", ["y", "n", "None", "n"]), ("1010", ["y", "y", "n", "y"])],
)
def test_an_answer_key_is_not_the_response(header, key, pressed):
    frame = trials(answer=list(key), **{header: pressed})
    with pytest.raises(InputError, match=f"'answer', '{header}' could each be .* --column response="):
        read_responses(frame)
    rows = read_responses(frame, columns={"response": header}).table.rows
    assert rows["yes"].tolist() == [int(text == "y") for text in pressed if text != "None"]


@pytest.mark.parametrize("pressed", [list("fjjf"), ["space"] * 4, [""] * 4, ["yes", "no", "yes", "no"]])
def test_keys_that_tell_no_other_story_are_no_rival(pressed):
    frame = trials(response=["yes", "no", "yes", "no"], **{"key_resp.keys": pressed})
    assert read_responses(frame).table.rows["yes"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("header", ["PROLIFIC_PID", "subject_code", "sona id"])
def test_an_items_id_is_not_the_participant(header):
    frame = trials(response=1, id=["item0", "item1"] * 2).rename(columns={"participant": header})
    with pytest.raises(InputError, match=f"'id', '{header}' could each be the participant"):
        read_responses(frame)
    assert read_responses(frame, columns={"participant": header}).table.participants == ("a", "b")
    assert read_responses(frame.assign(id=[7, 7, 8, 8])).table.participants == ("7", "8")


def test_two_names_for_the_same_values_need_no_choice(write):
    assert read_responses(trials(response=1, subject=list("aabb"))).table.participants == ("a", "b")
    with pytest.raises(InputError, match="two columns named 'age'"):
        read_responses(write("set,target,response,age,age\n5,6,1,30,31\n"))


def test_psiturks_counter_does_not_split_scenes(write):
    objects = [
        json.dumps({"trial": trial, "shape": shape, "label": 1, "response": 1, "id": shape})
        for trial in (1, 2)
        for shape in ("circle", "square")
    ]
    frame = pd.DataFrame({"id": "W:A", "row": range(4), "time": 17, "data": objects})
    path = write(frame.to_csv(header=False, index=False))
    with pytest.raises(InputError, match="'trial', 'data.trial' could each be the trial"):
        read_responses(path, features="shape")
    table = read_responses(path, features="shape", columns={"trial": "data.trial"}).table
    assert (table.universe.sequences.scene.tolist(), table.participants) == ([0, 0, 1, 1], ("W:A",))


OBJECTS = pd.DataFrame({"shape": ["circle", "square", "circle"], "label": ["yes", "no", ""]})


def read_shown(frame, features=None, **reading):
    """Read it for a grammar alone, whose made-up objects have a shape and a size."""
    made_up = pd.DataFrame({"trial": [1], "shape": "circle", "size": 1, "label": 1, "response": 1})
    universe = read_responses(made_up, features="shape,size").table.universe
    return read_labelled(frame, universe, is_made_up=True, features=features, **reading).universe.sequences


def test_a_spare_column_is_no_feature_of_a_prediction():
    plain = read_shown(OBJECTS)
    with pytest.raises(InputError, match="--features shape,color. Those without a role are 'shape', 'hand'"):
        read_shown(OBJECTS.assign(hand=[1, 1, 2]))
    assert len(read_shown(OBJECTS.assign(size=[1, 1, 2])).features) == 2
    assert read_shown(OBJECTS.assign(Block=[1, 1, 2], id=[7, 8, 9]), "shape").digest == plain.digest


def test_a_prediction_reads_a_file_as_an_import_does():
    own = OBJECTS.assign(trial=[1, 2, 3], label=["f", "j", ""]).rename(columns={"label": "truth"})
    frame = pd.concat([own.assign(participant="a"), own.assign(participant="b")])
    reading = {"columns": {"label": "truth"}, "yes": "f", "no": "j"}
    assert read_shown(frame, "shape", **reading).names == ("a", "b")
    sequences = read_shown(frame, "shape", where="participant=b", **reading)
    assert (sequences.shown.label.tolist(), sequences.scene.tolist()) == ([1, 0, -1], [0, 1, 2])
