import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from lotfit.model.example_sets import with_negatives
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.responses import read_responses
from lotfit.store.data.importing import table_digest

HEADER = "id,set,negatives,target,response\n"


@pytest.mark.parametrize(
    ("given", "negatives"),
    [
        *((nothing, ()) for nothing in (None, "", " ", "[]", [], (), np.array([], int))),
        *((ten, (10,)) for ten in (10, "10", "[10]", [10], np.array([10]))),
        ("12, 3 12", (12, 3, 12)),
        (16, (16,)),
    ],
)
def test_negatives_follow_the_examples(given, negatives):
    assert with_negatives((16, 8), given, 100) == ExampleSet((16, 8), negatives)


def test_a_stimulus_is_taken_apart():
    assert ExampleSet.of_code((16, 8, -12, -3)) == ExampleSet((16, 8), (12, 3))
    assert ExampleSet.of_code((16,)).negatives == ()


@pytest.mark.parametrize(
    ("given", "cause"),
    [(0, "outside the domain"), (101, "outside the domain"), (-10, "whole numbers"), ([1] * 49, "makes 51")],
)
def test_bad_negatives_are_refused(given, cause):
    with pytest.raises(InputError, match=f"Negative examples: .*{cause}"):
        with_negatives((16, 8), given, 100)


def test_sets_that_differ_in_their_negatives_are_kept_apart(write, decoded):
    rows = 'a,16 8,,4,1\nb,16 8,[10],4,0\nc,16 8,"12, 10",4,1\nd,61,10,4,0\ne,16 8,10,4,1\nf,16 8,NA,4,0\n'
    reading = read_responses(write(HEADER + rows))
    shown = [(16, 8), (16, 8, -10), (16, 8, -12, -10), (61, -10), (16, 8, -10), (16, 8)]
    assert [row[1] for row in decoded(reading.table)] == shown
    assert reading.table.attributes.columns.empty
    assert reading.coding.endswith("Read negative examples in 3 of 4 example sets.")


def test_counts_have_negatives_too(decoded):
    counts = pd.DataFrame({"set": 16, "negatives": [[], [3, 5], None], "target": 4, "yes": [1, 2, 3], "n": 5})
    assert decoded(read_responses(counts).table) == [
        (None, (16,), 4, 1, 5),
        (None, (16, -3, -5), 4, 2, 5),
        (None, (16,), 4, 3, 5),
    ]


def test_a_column_without_negatives_is_as_good_as_none(write):
    empty = write(HEADER + "a,61,,4,1\na,16 8,NA,4,0\na,16 8,[],5,0\n", "empty.csv")
    plain = write("id,set,target,response\na,61,4,1\na,16 8,4,0\na,16 8,5,0\n", "plain.csv")
    assert table_digest(read_responses(empty).table) == table_digest(read_responses(plain).table)
    assert len(read_responses([empty, plain], sessions="merge").table.rows) == 6
    some = write(HEADER + "b,61,7,4,1\n", "some.csv")
    stimuli = read_responses([empty, some]).table.stimuli
    assert stimuli == (ExampleSet((61,)), ExampleSet((16, 8)), ExampleSet((61,), (7,)))
    with pytest.raises(InputError, match="some.csv has a column for the role negatives, but plain.csv"):
        read_responses([plain, some])


@pytest.mark.parametrize(
    ("value", "cause"),
    [("101", "outside the domain"), ("sad", "--column negatives="), ("1 " * 49, "makes 51 examples")],
)
def test_a_bad_value_is_refused_with_its_place(write, value, cause):
    with pytest.raises(InputError, match=f"line 3, column 'negatives': .*{cause}"):
        read_responses(write(HEADER + f"a,3,5,4,1\na,16 8,{value},4,1\n"))


def test_the_column_can_stay_an_attribute(write):
    table = read_responses(write(HEADER + "a,16,sad,4,1\n"), columns={"negatives": ""}).table
    assert (table.stimuli, table.attributes["negatives"].tolist()) == ((ExampleSet((16,)),), ["sad"])


def test_a_no_to_a_negative_example_is_no_sign_of_swapped_answers(write):
    # As an index, -10 would stand for the target 91.
    rows = "a,16 8,10 8,10,0\na,16 8,10 8,91,0\na,16 8,10 8,8,0\na,16 8,10 8,4,1\n"
    assert read_responses(write(HEADER + rows)).notes == ()
