import gzip

import pytest

from lotfit.errors import InputError
from lotfit.reading.responses import read_responses

ANONYMOUS = "set,target,response\n5,6,1\n"
NAMED = "id,set,target,response\nann,5,6,1\n"
COUNTS = "set,target,yes,no\n5,6,1,2\n"


def test_participants_come_from_file_names(write, decoded):
    first = write("set,target,response,zip\n16 8,32,1,12345\n", "p10.csv")
    second = write(gzip.compress(b"Rating\tzip\tQuery\tSet\tage\n0\t01234\t20\t61\t30\n"), "p2.tsv.gz")
    reading = read_responses([first, second, write("set,target,response\n", "p3.csv")])
    assert decoded(reading.table) == [("p10", (16, 8), 32, 1, 1), ("p2", (61,), 20, 0, 1)]
    assert reading.table.participants == ("p2", "p10")
    assert reading.table.attributes.fillna(-1).to_dict("list") == {"zip": ["12345", "01234"], "age": [-1, 30]}
    assert [source["file"] for source in reading.sources] == ["p10.csv", "p2.tsv.gz", "p3.csv"]
    for remark in ("p3.csv has no row", "only some files", "from the file's name"):
        assert remark in " ".join(reading.notes)


def test_a_list_of_one_file_is_a_single_file(write):
    assert read_responses([write(ANONYMOUS)]).table.participants == ()


def test_two_people_may_answer_alike(write):
    reading = read_responses([write(ANONYMOUS, "a.csv"), write(ANONYMOUS, "b.csv")])
    assert reading.table.participants == ("a", "b")
    assert "same content" in reading.notes[0]


def test_an_id_in_two_files_can_be_one_participant(write):
    later = NAMED.replace(",6,", ",7,") + "bo,5,6,0\n"
    reading = read_responses([write(NAMED, "a.csv"), write(later, "b.csv")], sessions="merge")
    assert reading.table.rows["participant"].tolist() == [0, 0, 1]


def test_files_of_counts_have_no_participants(write, decoded):
    table = read_responses([write(COUNTS, "a.csv"), write(COUNTS.replace("2", "4"), "b.csv")]).table
    assert decoded(table) == [(None, (5,), 6, 1, 3), (None, (5,), 6, 1, 5)]


def test_the_same_file_twice(write):
    path = write(ANONYMOUS, "folder/a.csv")
    with pytest.raises(InputError, match="given twice"):
        read_responses([path, path.parent / ".." / "folder" / "a.csv"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": NAMED, "copy.csv": NAMED}, "same content"),
        ({"a.csv": COUNTS, "copy.csv": COUNTS}, "same content"),
        ({"a.csv": ANONYMOUS, "b.csv": NAMED}, "b.csv has a column for the role participant, but a.csv"),
        ({"a.csv": ANONYMOUS, "b.csv": COUNTS}, "same roles"),
        ({"x/a.csv": ANONYMOUS, "y/a.csv": ANONYMOUS + "5,7,0\n"}, "same participant id"),
        ({"a.csv": ANONYMOUS, "b.csv": ANONYMOUS + "5,7,3\n"}, "b.csv, line 3"),
        ({}, "no files"),
    ],
)
def test_files_that_do_not_make_one_dataset(files, message, write):
    with pytest.raises(InputError, match=message):
        read_responses([write(content, name) for name, content in files.items()])
