import numpy as np
import pandas as pd
import pytest

from lotfit import InputError
from lotfit.model.observations import Observations
from lotfit.reading.responses import read_responses
from lotfit.reading.scale import read_scale


def read(ratings, scale="1..7", header="rating", **options):
    """The first target is an example."""
    frame = pd.DataFrame({"id": "p", "set": "16 8", "target": [16, 3, 5][: len(ratings)], header: ratings})
    return read_responses(frame, scale=read_scale(scale), **options)


@pytest.mark.parametrize(
    ("scale", "ratings", "rescaled"),
    [
        ("1..7", [7, 1, 4], [1, 0, 0.5]),
        ((0, 100), [99.5, 0, 25], [0.995, 0, 0.25]),
        ("-3..+3", ["+3", "-3", "-1,5"], [1, 0, 0.25]),
        (" 0.5 .. 4.5 ", ["4,5", "1.125", "1,500"], [1, 0.15625, 0.25]),
        ([-2.5, -0.5], [-0.5, -2], [1, 0.25]),
        ("1..7", [7, "NA", 1], [1, 0]),
    ],
)
def test_ratings_are_rescaled(scale, ratings, rescaled):
    table = read(ratings, scale).table
    assert table.are_ratings and table.rows["yes"].tolist() == rescaled and set(table.rows["total"]) == {1}


@pytest.mark.parametrize(
    "scale", ["", "7", "1-7", "7..1", "1..1", "1..", "0...5", "1..4..7", "0..1e999", 7, (1,), (0, np.nan)]
)
def test_a_malformed_scale_is_refused(scale):
    with pytest.raises(InputError, match="is not a scale.*--scale 1..7"):
        read_scale(scale)


@pytest.mark.parametrize(
    ("scale", "value", "cause"),
    [
        ("1..7", "0", "is outside the scale 1..7"),
        ("1..7", "7.01", "is outside the scale 1..7"),
        ("1..7", "yes", "is not a number"),
        ("0..1000", "1,000", "is ambiguous"),
        ("-1000..1000", "-1.000", "is ambiguous"),
        (None, "5", "is not a yes or a no.*--scale"),
    ],
)
def test_a_bad_rating_is_refused_with_its_place(scale, value, cause):
    with pytest.raises(InputError, match=f"index 1, column 'rating': '{value}' {cause}"):
        read(["1", value], scale)


@pytest.mark.parametrize("header", ["mean", "Mean rating"])
def test_published_means(write, decoded, header):
    files = [write(f"set;target;{header};n\n{shown};4;5,5;20\n", f"{shown}.csv") for shown in (16, 60)]
    reading = read_responses(files, scale=read_scale("1..7"))
    assert decoded(reading.table) == [(None, (16,), 4, 0.75, 1), (None, (60,), 4, 0.75, 1)]
    assert list(reading.table.attributes) == ["n"]
    with pytest.raises(InputError, match="For mean ratings.*--scale"):
        read_responses(files)


def test_without_a_scale_a_mean_is_an_attribute(write):
    assert list(read_responses(write("set,target,response,mean\n16,4,1,3\n")).table.attributes) == ["mean"]


@pytest.mark.parametrize("columns", [{}, {"yes": "yes"}])
def test_counts_take_no_scale(write, columns):
    with pytest.raises(InputError, match="--scale is for ratings"):
        read_responses(write("set,target,yes,no\n16,4,1,3\n"), columns=columns, scale=read_scale("1..7"))


def test_sound_ratings_are_described_without_a_warning():
    reading = read([2, 0, -1], "-3..3")
    assert reading.coding.endswith("scale -3..3: they run from -1 to 2, and their mean is 0.3333.")
    assert reading.notes == ()


@pytest.mark.parametrize(
    ("ratings", "doubt"),
    [
        ([4, 4], "All the ratings are the same (4)"),
        ([7, 1], "without --scale"),
        ([2, 5, 6], "lower mean rating (2) than the other targets (5.5)"),
    ],
)
def test_doubtful_ratings(ratings, doubt):
    (note,) = read(ratings).notes
    assert doubt in note


def test_ratings_stay_ratings():
    table = read([7, 2.5, 4]).table
    data = Observations.of(table, np.array([True, True, False]))
    assert data.are_ratings and (data.target.tolist(), data.yes.tolist()) == ([3, 16], [0.25, 1])
    assert data.select(np.array([1])).are_ratings and table.unanswered(np.ones(3, bool)).are_ratings
    assert data.counts[0][0, [2, 15]].tolist() == [0.25, 1]
    answers = read([1, 0], None).table
    assert not any(
        each.are_ratings for each in (answers, answers.unanswered(np.ones(2, bool)), Observations.of(answers))
    )
