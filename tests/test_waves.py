"""More files added to a stored dataset give what all the files would have given together."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from lotfit import InputError
from lotfit.store.data.datasets import find_dataset, load_dataset
from lotfit.store.data.importing import table_digest
from tests.support.variants import trials

EXAMPLES = Path(__file__).parents[1] / "examples"
NUMBERS = trials("negatives").query("target <= 4")
OBJECTS = pd.DataFrame(
    {
        "participant": [*"aaabbbcccddd"],
        "trial": [1, 2, 3] * 4,
        "color": [
            "red",
            "blue",
            "red",
            "blue",
            "red",
            "red",
            "green",
            "red",
            "blue",
            "red",
            "green",
            "green",
        ],
        "label": [*"fjf", "j", "f", "", *"jfjfjj"],
        "key": ["", *"jfjjffjjfjf"],
    }
)
KEYS = {"features": "color", "columns": {"response": "key"}, "yes": "f", "no": "j"}
EXPERIMENTS = {
    "numbers": (NUMBERS, {"domain": 20}),
    "ratings": (trials("ratings").query("target <= 4").round(2), {"domain": 20, "scale": "1..7"}),
    "own sequences": (OBJECTS, KEYS),
    "lists": (EXAMPLES / "lists/typed.csv", {"inputs": "items"}),
    "series": (EXAMPLES / "series/tones.csv", {"series": "heard"}),
    "scenes": (EXAMPLES / "scenes/koans.csv", {"inputs": "pieces"}),
    "things": (EXAMPLES / "things/arguments.csv", {"things": EXAMPLES / "things/animals.csv"}),
}
_numbers = count()


def new_name():
    return f"waves/{next(_numbers)}"


@pytest.fixture
def saved(tmp_path):
    def save(frame, name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def stored(lab, dataset):
    detail = find_dataset(lab._session.database, dataset.name)
    return load_dataset(lab._session.database, detail, [kind["name"] for kind in detail.attributes])


def content(table):
    return table_digest(replace(table, attributes=table.attributes.drop(columns="wave", errors="ignore")))


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_three_waves_need_no_options_and_are_like_one_import(lab, saved, experiment):
    source, options = EXPERIMENTS[experiment]
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype=str)
    wave = pd.factorize(frame.iloc[:, 0])[0] % 3
    files = [saved(frame[wave == at], f"wave{at + 1}.csv") for at in range(3)]
    dataset = first = lab.import_data(files[0], new_name(), **options)
    for file in files[1:]:
        dataset = lab.import_data(file, new_name(), onto=dataset.name)
    together = lab.import_data(files, new_name(), **options)
    table = stored(lab, dataset)
    assert content(table) == content(stored(lab, together))
    assert (dataset.skipped, dataset.provenance["files"]) == (together.skipped, together.provenance["files"])
    origins = table.attributes[["wave", "source_file"]].drop_duplicates().to_numpy().tolist()
    assert origins == [[at, f"wave{at}.csv"] for at in (1, 2, 3)]
    assert (
        lab.preview_exclusions(dataset.name, ["keep:wave=1"]).steps["responses_left"].item()
        == first.responses
    )


@pytest.mark.parametrize("how", ["first", "last", "separate"])
def test_an_id_in_both_waves_is_read_as_the_user_says(lab, saved, how):
    files = saved(OBJECTS[:6], "1.csv"), saved(OBJECTS[6:].replace({"participant": {"c": "a"}}), "2.csv")
    first = lab.import_data(files[0], new_name(), **KEYS)
    with pytest.raises(InputError, match="share 1 id: 'a'. Give --sessions separate"):
        lab.import_data(files[1], new_name(), onto=first.name)
    added = lab.import_data(files[1], new_name(), onto=first.name, sessions=how)
    together = lab.import_data(files, new_name(), sessions=how, **KEYS)
    assert content(stored(lab, added)) == content(stored(lab, together))


def test_merging_is_not_inherited_and_a_disagreement_names_both_sides(lab):
    first = lab.import_data(OBJECTS[:6], new_name(), sessions="merge", **KEYS)
    again = OBJECTS[6:9].assign(participant="a")
    with pytest.raises(InputError, match="share 1 id"):
        lab.import_data(again, new_name(), onto=first.name)
    with pytest.raises(
        InputError, match=f"the dataset '{first.name}' has 'blue' .* but the new data has 'red'"
    ):
        lab.import_data(again, new_name(), onto=first.name, sessions="merge")
    later = lab.import_data(again.assign(trial=[4, 5, 6]), new_name(), onto=first.name, sessions="merge")
    assert (later.participants, later.sequences, later.responses) == (2, 2, 8)
    assert not [note for note in later.provenance["notes"] if "different things" in note]


def test_a_wave_that_skips_part_of_a_shared_sequence_is_pointed_out(lab):
    whole = OBJECTS[:3].assign(sequence="s")
    first = lab.import_data(whole, new_name(), **KEYS)

    def doubts(rows):
        run = lab.import_data(whole.iloc[rows].assign(participant="z"), "dry", onto=first.name, dry_run=True)
        return [note for note in run.notes if "different things in the sequences 's'" in note]

    assert doubts([0, 2]) and not doubts([0, 1])


def test_options_can_be_replaced_or_turned_off(lab, caplog):
    frame = OBJECTS.assign(task="learn")
    first = lab.import_data(frame[:6], new_name(), where="task=learn", **KEYS)
    recoded = OBJECTS[6:].replace({"f": "left", "j": "right"})
    with pytest.raises(InputError, match="no column 'task'"):
        lab.import_data(recoded, new_name(), onto=first.name)
    assert "with --features color --yes f --no j --where task=learn --column response=key." in caplog.text
    added = lab.import_data(recoded, new_name(), onto=first.name, where=[""], yes="left", no="right")
    assert stored(lab, added).rows.equals(stored(lab, lab.import_data(frame, new_name(), **KEYS)).rows)
    assert any("only the new data have: 'task'" in note for note in added.provenance["notes"])


def test_a_late_participant_takes_the_name_of_their_file_too(lab, saved):
    rows = NUMBERS.query("participant == 'p1'").drop(columns="participant")
    files = [saved(rows.assign(response=at % 2), f"p{at}.csv") for at in range(3)]
    first = lab.import_data(files[:2], new_name(), domain=20)
    assert stored(lab, lab.import_data(files[2], new_name(), onto=first.name)).participants == (
        "p0",
        "p1",
        "p2",
    )
    with pytest.raises(InputError, match="p1.csv is in the dataset .* already"):
        lab.import_data(files[1], new_name(), onto=first.name)


def test_files_of_one_name_are_told_apart_without_the_folders_above(lab, saved):
    files = saved(NUMBERS[:32], "june/data.csv"), saved(NUMBERS[32:], "july/data.csv")
    dataset = lab.import_data(files, new_name(), domain=20)
    assert stored(lab, dataset).attributes["source_file"].unique().tolist() == [
        "june/data.csv",
        "july/data.csv",
    ]
    # How the responses were divided among files does not make them other data.
    assert lab.import_data(NUMBERS, dataset.name, domain=20).responses == dataset.responses


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.drop(columns="participant"), {}, "with participants' ids, but .* without"),
        (lambda frame: frame, {"domain": 30}, "numbers up to 20, .* numbers up to 30"),
        (lambda frame: frame, {"scale": "0..1"}, "holds responses .* hold ratings"),
        (lambda frame: frame.assign(target=21), {}, "'21'"),
        (lambda frame: frame, {"name": "waves/numbers"}, "never changes"),
        (lambda _: OBJECTS, KEYS, "--domain is for numbers|hold responses to objects"),
    ],
)
def test_other_kinds_of_data_are_refused(lab, change, options, message):
    lab.import_data(NUMBERS[:32], "waves/numbers", domain=20)
    with pytest.raises(InputError, match=message):
        lab.import_data(change(NUMBERS[32:]), **{"name": "waves/refused", "onto": "waves/numbers"} | options)
    assert "waves/refused" not in lab.datasets()["dataset"].tolist()


def test_a_bundle_hides_the_names_of_peoples_own_files(lab, saved, variants, tmp_path):
    first = lab.import_data(saved(NUMBERS[64:], "everyone.csv"), new_name(), domain=20)
    files = [saved(NUMBERS[:32], "margaret.csv"), saved(NUMBERS[32:64], "nathaniel.csv")]
    both = lab.import_data(files, new_name(), onto=first.name)
    fit = lab.fit(both.name, variants.grammar, exclude=["drop:source_file=margaret.csv"], draws=20).wait(120)
    folder = lab.bundle(fit, tmp_path / "bundle", keep_attributes=True)
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"margaret" not in everything and b"nathaniel" not in everything and b"everyone.csv" in everything
    assert set(lab.reproduce(folder)["verdict"]) <= {"exact", "agrees"}
