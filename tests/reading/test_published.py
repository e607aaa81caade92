"""A paper's table gives the counts of the responses behind it."""

import numpy as np
import pytest

from lotfit import InputError
from lotfit.model.observations import Observations
from lotfit.reading.responses import read_responses

CELLS = "s,1,3,red", "s,2,5,"
HEAD = "sequence,trial,size,label"
COUNTS = [[5, 10, 5], [0, 1, 19]]


def wide(header, *amounts):
    return "\n".join([f"{HEAD},{header}", *map(",".join, zip(CELLS, amounts, strict=True))]) + "\n"


def long(header, *amounts):
    keys = [f"{cell},{choice}" for cell in CELLS for choice in ("blue", "green", "red")]
    return "\n".join([f"{HEAD},response,{header}", *map(",".join, zip(keys, amounts, strict=True))]) + "\n"


@pytest.fixture
def read(write):
    return lambda text, **options: read_responses(write(text), **options)


def counts_of(reading):
    data = Observations.of(reading.table)
    return data.universe.choices.completed(data.cells.hits, data.cells.total).tolist()


@pytest.mark.parametrize(
    "text",
    [
        wide("p_blue,p_green,p_red,n", ".25,.5,.25,20", "0,.05,.95,20"),
        wide("blue,green,red,N", "0.25,0.50,0.25,20", ",0.05,0.95,20"),
        wide("% blue,% green,% red,total", "25,50,25,20", "0,5,95,20"),
        wide("blue,green,red,n", "25%,50%,25%,20", "0%,5%,95%,20"),
        wide("blue,green,red", "5,10,5", "0,1,19"),
        long("proportion,n", ".25,20", ".5,20", ".25,20", "0,20", ".05,20", ".95,20"),
        long("count", "5", "10", "5", "0", "1", "19"),
    ],
)
def test_three_choices_in_any_usual_layout(read, text):
    assert counts_of(read(text, inputs="size", choices="blue,green,red")) == COUNTS


@pytest.mark.parametrize(
    ("header", "amounts"),
    [
        ("proportion", ("0.333", "0.97")),
        ("p_yes", (".33", ".967")),
        ("percent", ("33.3", "97")),
        ("p_no", (".67", ".03")),
    ],
)
def test_a_number_game_with_rounded_proportions(read, header, amounts):
    reading = read(f"examples,target,{header},n\n2 4,6,{amounts[0]},30\n2 4,8,{amounts[1]},30\n")
    assert counts_of(reading) == [[20, 10], [1, 29]] and not reading.notes


def test_a_proportion_that_no_count_gives_is_pointed_out(read):
    reading = read("examples,target,proportion,n\n2 4,6,0.47,10\n")
    assert np.sum(counts_of(reading)) == 10 and "rounded" in reading.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (wide("p_blue,p_green,p_red", ".25,.5,.25", "0,.05,.95"), "Add a column n"),
        (wide("blue,green,red", "25,50,25", "0,5,95"), "Add a column n"),
        (wide("p_blue,p_green,p_red,n", ".25,.5,.05,20", "0,.05,.95,20"), "make 80% of the total"),
        (wide("p_blue,p_green,p_red,n", "25,50,25,20", "0,5,95,20"), "write them as 45%"),
        (wide("proportion,n", ".25,20", ".5,20"), "of which choice"),
    ],
)
def test_a_table_that_does_not_tell_the_counts_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, inputs="size", choices="blue,green,red")


def test_a_number_game_without_its_total_is_told_what_to_add(read):
    with pytest.raises(InputError, match="Add a column n"):
        read("examples,target,proportion\n2 4,6,0.5\n")
