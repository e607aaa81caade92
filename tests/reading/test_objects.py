import pytest

from lotfit import InputError
from lotfit.reading.dry_run import DryRun
from lotfit.reading.responses import read_responses

CLEAN = """participant,sequence,trial,position,color,size,label,response,concept
a,s,1,1,red,10,1,,c
a,s,2,1,blue,2,0,0,c
a,s,2,2,blue,2,0,1,c
a,s,5,1,red,2,,1,c
b,s,1,1,red,10,1,,c
b,s,2,1,blue,2,0,0,c
b,s,2,2,blue,2,0,,c
b,t,1,1,red,2,1,1,d
"""
CELLS = [
    ("s", 2, 1, {"color": "blue", "size": 2}, False),
    ("s", 2, 2, {"color": "blue", "size": 2}, False),
    ("s", 5, 1, {"color": "red", "size": 2}, None),
    ("s", 2, 1, {"color": "blue", "size": 2}, False),
    ("t", 1, 1, {"color": "red", "size": 2}, True),
]


@pytest.fixture
def read_objects(tmp_path):
    def read(text, name="data.csv", **options):
        (tmp_path / name).write_text(text)
        return read_responses(tmp_path / name, **{"features": "color,size", **options})

    return read


def cells_of(table):
    cells = table.universe.cell_columns(table.stimuli, *table.trials[:2])
    return list(map(tuple, cells.astype(object).where(cells.notna(), None).to_numpy()))


def without(text, *columns):
    header, *rows = [line.split(",") for line in text.splitlines()]
    kept = [at for at, name in enumerate(header) if name not in columns]
    return "".join(",".join(row[at] for at in kept) + "\n" for row in [header, *rows])


def test_rows_without_a_response_are_still_shown(read_objects):
    reading = read_objects(CLEAN)
    table, sequences = reading.table, reading.table.universe.sequences
    assert cells_of(table) == CELLS and table.rows["yes"].tolist() == [0, 1, 1, 0, 1]
    assert (reading.skipped, list(table.attributes), sequences.step.tolist()) == (
        3,
        ["concept"],
        [0, 1, 1, 2, 0],
    )
    assert sequences.shown.label.tolist() == [1, 0, 0, -1, 1]
    assert list(sequences.features) == [
        ("color", ("blue", "red"), False),
        ("size", ("2", "10"), True),
    ]
    run = DryRun.of(reading)
    assert (run.sequences, run.example_sets, run.roles["feature size"]) == (2, None, ["size"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",10,", ",10.0,", 1).replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace("color", "Color").replace("label", "Feedback") + ",,,,,,,,\n", {}),
        (CLEAN + "a,,,,,,,,instructions\n", {}),
        (CLEAN.replace("label", "truth"), {"columns": {"label": "truth"}}),
        (CLEAN + "z,s,2,1,green,2,0,0,practice\n", {"where": {"concept": ["c", "d"]}}),
        (
            CLEAN.replace(",0,c", ",f,c").replace(",1,c", ",j,c").replace(",1,d", ",j,d"),
            {"yes": "j", "no": "f"},
        ),
    ],
)
def test_other_spellings_read_alike(read_objects, text, options):
    table = read_objects(text, **options).table
    assert table.universe.sequences.digest == read_objects(CLEAN).table.universe.sequences.digest
    assert table.rows["yes"].tolist() == [0, 1, 1, 0, 1]


def test_an_accent_is_one_value_however_it_is_encoded(read_objects):
    table = read_objects(CLEAN.replace("red", "rose\u0301", 1).replace("red", "ros\u00e9")).table
    assert table.universe.sequences.features[0].values == ("blue", "ros\u00e9")


def test_swapped_buttons_do_not_swap_the_labels(read_objects):
    table = read_objects(CLEAN, yes=0, no=1).table
    assert cells_of(table) == CELLS and table.rows["yes"].tolist() == [1, 0, 0, 1, 0]


def test_without_sequences_each_participant_has_their_own(read_objects, tmp_path):
    text = without(CLEAN.replace("b,t,1", "b,t,7"), "sequence")
    assert [cell[0] for cell in cells_of(read_objects(text).table)] == list("aaabb")
    header, *rows = without(text, "participant").splitlines(keepends=True)
    for name, own in {"a": rows[:4], "b": rows[4:]}.items():
        (tmp_path / f"{name}.csv").write_text("".join([header, *own]))
    table = read_responses([tmp_path / "a.csv", tmp_path / "b.csv"], features="color,size").table
    assert cells_of(table) == cells_of(read_objects(text).table)


def test_counts(read_objects):
    table = read_objects(
        "trial,color,size,label,yes,no\n1,red,1,yes,0,0\n2,red,1,no,3,4\n2,blue,1,,1,0\n"
    ).table
    assert table.rows[["yes", "total"]].to_numpy().tolist() == [[3, 7], [1, 1]]
    assert table.universe.sequences.shown.label.tolist() == [1, -1, 0] and not table.participants


def test_a_wide_file_takes_its_objects_from_the_key(read_objects, tmp_path):
    key = tmp_path / "key.csv"
    key.write_text("column,trial,color,size,label\n,1,red,1,1\nq1,2,blue,1,0\nq2,3,red,2,\n")
    table = read_objects("participant,q1,q2\na,no,yes\nb,,no\n", items=key).table
    assert [(cell[1], cell[3]["color"]) for cell in cells_of(table)] == [(2, "blue"), (3, "red"), (3, "red")]
    assert table.rows["yes"].tolist() == [0, 1, 0] and table.universe.sequences.shown.label.tolist() == [
        1,
        0,
        -1,
    ]


def test_rows_that_lack_an_object_are_pointed_out(read_objects):
    notes = read_objects(CLEAN.replace("b,s,2,2,blue,2,0,,c\n", "")).notes
    assert any("1 participant lack some objects" in note and "line 7" in note for note in notes)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            CLEAN.replace("b,s,2,1,blue", "b,s,2,1,red"),
            {},
            "two accounts of trial 2 .* 's': .*line 3 .*blue.*line 7 .*red",
        ),
        (
            CLEAN.replace("b,s,1,1,red,10,1", "b,s,1,1,red,10,"),
            {},
            "line 2 .* the label yes, but .*line 6 .* no label",
        ),
        (CLEAN.replace("b,s,2,2", "b,s,2,3"), {}, "two accounts of trial 2"),
        (without(CLEAN, "position"), {}, "line 3 and data.csv, line 4 show like objects.*`position`"),
        (CLEAN.replace("red,2,,1", ",2,,1"), {}, "line 5, column 'color': '' is empty"),
        (CLEAN.replace("red,2,,1", "red,NA,,1"), {}, "line 5: the feature 'size' is 'NA'"),
        (CLEAN.replace("red,2,,1", "red,2,maybe,1"), {}, "line 5, column 'label': 'maybe' is not a label"),
        (CLEAN.replace("a,s,5", "a,s,"), {}, "line 5, column 'trial'"),
        (without(CLEAN, "label"), {}, "no column for the role label"),
        (CLEAN, {"features": "color,weight"}, "no column 'weight' .--features"),
        (CLEAN, {"features": "color,color"}, "distinct columns"),
        (CLEAN, {"features": [f"f{n}" for n in range(17)]}, "the limit is 16"),
        (CLEAN, {"domain": 20}, "--domain is for numbers"),
        (CLEAN, {"features": None}, "--features shape,color"),
        (CLEAN, {"features": None, "columns": {"label": "label"}}, "only in a dataset of objects"),
        (
            CLEAN + "".join(f"a,s,9,{n},red,2,1,1,c\n" for n in range(13)),
            {},
            "more than 12 objects, the limit, in trial 9",
        ),
        (
            CLEAN + "".join(f"a,u,{n},1,red,2,1,1,c\n" for n in range(1001)),
            {},
            "'u' has more than 1,000 objects",
        ),
        (
            CLEAN + "".join(f"a,u,{n},1,red,{n},1,1,c\n" for n in range(101)),
            {},
            "'size' has more than 100 values",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_mistakes_are_named(read_objects, text, options, message):
    with pytest.raises(InputError, match=message):
        read_objects(text, **options)
