from pathlib import Path

import pytest


def test_files_are_imported_together_with_their_columns_and_domain(idle_cli, tmp_path, caplog):
    for name, answer in (("ann", "yes"), ("bob", "no")):
        (tmp_path / f"{name}.csv").write_text(
            f"set,Probe,response,rt\n16 8,150,{answer},slow\n16 8,2,,fast\n"
        )
    options = "--name", "two", "--column", "target=Probe", "--column", "rt=", "--domain", 200

    imported = idle_cli("import", "ann.csv", "bob.csv", *options, "--json")

    assert (imported.json["participants"], imported.json["skipped"]) == (2, 2)
    assert "Skipped 2 rows" in caplog.text
    assert "Read 'yes' as yes and 'no' as no: 50.0% of the responses are yes." in caplog.text
    query = "SELECT participant, examples, target, response, rt_ms FROM trials ORDER BY 1"
    shared = {"examples": [16, 8], "target": 150, "rt_ms": None}
    assert idle_cli("sql", query, "--json").json == [
        {"participant": "ann", "response": True, **shared},
        {"participant": "bob", "response": False, **shared},
    ]
    assert "two 2 2 1 200" in idle_cli("datasets").prose


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv"),
        (["ratings.csv", "--domain", 70], "87"),
        (["ratings.csv", "--column", "target"], "ROLE=HEADER"),
        (["ratings.csv", "--column", "target=rt", "--column", "target=set"], "twice"),
        (["ratings.csv", "--scale", "7..1"], "not a scale"),
        (["ratings.csv", "--scale", "1..7"], "line 3, column 'response': '0' is outside the scale 1..7"),
    ],
)
def test_a_bad_import_is_refused_before_any_server_starts(offline_cli, trials_file, arguments, cause):
    assert cause in offline_cli("import", *arguments, "--name", "bad").refusal


def test_ratings_are_imported_with_their_scale(idle_cli, tmp_path):
    (tmp_path / "likert.csv").write_text("id,set,target,rating\na,16,4,-2\nb,16,4,1\n")
    assert "--scale" in idle_cli("import", "likert.csv", "--name", "likert").refusal
    imported = idle_cli("import", "likert.csv", "--name", "likert", "--scale", "-2..2", "--json")
    assert imported.json["provenance"]["scale"] == [-2, 2]
    assert idle_cli("sql", "SELECT mean_rating FROM cells", "--json").json == [{"mean_rating": 0.375}]
    analyzed = idle_cli("analyze", "likert.csv", "--scale", "-2..2", "--exclude", "typicality:1")
    assert "these data are ratings" in analyzed.refusal


def test_a_preview_says_who_and_what_goes(idle_cli, trials_file):
    idle_cli("import", trials_file, "--name", "exp")
    rules = "--exclude", "rt:below=200", "--exclude", "keep:condition=A"

    text, removals = idle_cli("preview", "exp", *rules), idle_cli("preview", "exp", *rules, "--json")

    assert "1. rt:below=200 removes 1 response, and leaves 3 participants and 5 responses." in text.prose
    assert "2. keep:condition=A removes 1 participant and 2 responses" in text.prose
    assert [(row["participant"], row["whole"]) for row in removals.json["removals"]] == [
        ("p1", False),
        ("p2", True),
    ]


def test_json_is_strict(cli):
    query = "SELECT 'NaN'::float8 a, 'inf'::float8 b, ARRAY['NaN'::float8, 1] c, 0.1::float8 + 0.2 d, "
    query += "'2020-01-02'::date e, NULL::timestamptz f"
    expected = {"a": None, "b": None, "c": [None, 1], "d": 0.1 + 0.2, "e": "2020-01-02", "f": None}
    assert cli("sql", query, "--json").json == [expected]


def test_json_never_drops_a_column(cli):
    assert "'a'" in cli("sql", "SELECT 1 a, 2 a", "--json").refusal


def test_csv_keeps_formulas_as_text(cli):
    assert cli("sql", "SELECT '=1+1' a, -2 b", "--csv").out == "a,b\n'=1+1,-2\n"


def test_sql_cannot_write(cli):
    assert "read-only" in cli("sql", "CREATE TABLE mine ()").refusal


def test_a_piped_table_is_whole_and_its_text_stays_text(cli):
    query = "SELECT repeat('x', 300) a, E'[red]\\033[2J\\n:smile:' b, 1234567.25::float8 c"
    _, row = cli("sql", query).out.splitlines()
    assert row.split() == ["x" * 300, r"[red]\x1b[2J\n:smile:", "1234567.25"]


EXAMPLES = Path(__file__).parents[2] / "examples/data"
RAW = EXAMPLES / "jspsych.json", "--where", "task=judge", "--yes", "j", "--no", "f", "--rt-unit", "ms"


@pytest.mark.parametrize("command", ["import", "analyze"])
def test_a_dry_run_needs_no_name_and_no_store(offline_cli, command):
    text, run = (
        offline_cli(command, *RAW, "--dry-run").prose,
        offline_cli(command, *RAW, "--dry-run", "--json").json,
    )
    assert "participant subject_id" in text and "sim1 1 [16, 8] 32 yes 725" in text
    assert "Read 'j' as yes and 'f' as no" in text and "no response are jspsych.json, line 15." in text
    assert (run["yes"], run["no"], run["responses"], run["skipped"], run["left_out"]) == (
        ["j"],
        ["f"],
        11,
        1,
        3,
    )
    assert offline_cli("import", *RAW).status == 2


def test_a_raw_import_records_how_it_was_read(idle_cli):
    people = "--attributes", EXAMPLES / "prolific.csv"
    provenance = idle_cli("import", *RAW, *people, "--name", "raw", "--json").json["provenance"]
    assert provenance.pop("attributes")["file"] == "prolific.csv"
    expected = {"where": {"task": ["judge"]}, "yes": ["j"], "no": ["f"], "rt_unit": "ms"}
    assert {key: provenance[key] for key in expected} == expected
    ages = idle_cli(
        "sql", "SELECT attributes -> 'Age' AS age FROM participants ORDER BY participant", "--json"
    )
    assert [row["age"] for row in ages.json] == [31, None, None]
    assert idle_cli("import", *RAW, *people, "--name", "raw").status == 0
    swapped = [{"j": "f", "f": "j"}.get(word, word) for word in RAW]
    for other in ([*swapped, *people], RAW):
        assert "holds other data" in idle_cli("import", *other, "--name", "raw").err


def test_an_imports_message_is_stored_apart_from_the_notes_that_name_people(idle_cli, tmp_path):
    for name, answer in (("1.csv", "no"), ("2.csv", "yes")):
        (tmp_path / name).write_text(f"id,set,target,response\nann,16,4,{answer}\nann,16,5,no\n")
    (tmp_path / "people.csv").write_text("id,age\nann,30\nzed,40\n")
    arguments = "import", "1.csv", "2.csv", "--attributes", "people.csv", "--name", "twice"
    assert "--sessions last" in idle_cli(*arguments).refusal

    idle_cli(*arguments, "--sessions", "last")

    (stored,) = idle_cli("sql", "SELECT provenance FROM datasets", "--json").json
    assert stored["provenance"]["message"] == [
        "Read 'yes' as yes and 'no' as no: 50.0% of the responses are yes.",
        "Left out 2 rows in sessions other than the last of 1 participant.",
    ]
    assert stored["provenance"]["sessions"] == "last" and "'zed'" in stored["provenance"]["notes"][-1]


def test_a_spare_column_does_not_move_a_prediction(cli, tmp_path):
    (tmp_path / "plain.csv").write_text("shape,label\ncircle,yes\nsquare,no\ncircle,\n")
    (tmp_path / "raw.csv").write_text("block,shape,truth\n1,circle,f\n1,square,j\n2,circle,\n")
    reading = "--column", "label=truth", "--yes", "f", "--no", "j"

    def predict(*arguments):
        return cli("predict", *arguments, "--grammar", "conjunctions", "--json")

    plain = predict("plain.csv").json["generalisation"]
    spare = predict("raw.csv", *reading, "--features", "shape").json["generalisation"]
    assert [row.pop("block") for row in spare] == [1, 1, 2] and spare == plain
    featured = predict("raw.csv", *reading, "--features", "shape,block").json["generalisation"]
    assert featured[-1]["q"] != plain[-1]["q"]
    assert "--features" in predict("raw.csv", *reading).refusal
    assert "--where is for a file of labelled inputs" in cli("predict", 16, "--where", "block=1").refusal


def test_an_imports_message_reaches_the_report_and_the_bundle(cli, tmp_path):
    (tmp_path / "people.csv").write_text("id,Age\nsim1,30\nsim2,CONSENT_REVOKED\nsim3,40\nabsent9,50\n")
    cli("import", *RAW, "--attributes", "people.csv", "--name", "consenting")
    cli("fit", "consenting", "--grammar", "mixture", "--preset", "quick", "--name", "consented", "--wait")
    cli("report", "consented", "--out", "report")
    cli("bundle", "consented", "--out", "bundle")
    for page in ("report/report.html", "bundle/methods.md"):
        assert (
            "of 1 participant who revoked consent" in (tmp_path / page).read_text("utf-8").split("<pre>")[0]
        )
    files = [path for path in (tmp_path / "bundle").rglob("*") if path.is_file()]
    assert not [path.name for path in files if b"absent9" in path.read_bytes()]


def test_a_raw_export_is_analyzed(cli, tmp_path):
    options = "--grammar", "mixture", "--preset", "quick", "--exclude", "keep:n_examples=2", "--json"
    outcome = cli("analyze", *RAW, *options).json
    assert (outcome["responses"], outcome["fits"][0]["scores"][0]["responses"]) == (11, 6)


def test_a_second_wave_is_read_like_the_first(cli, lab, tmp_path):
    header = "who,task,examples,target,key\n"
    (tmp_path / "1.csv").write_text(header + "a,judge,[16],4,f\na,judge,[16],5,j\na,practice,[2],2,f\n")
    (tmp_path / "2.csv").write_text(header + "b,judge,[16],4,j\nb,practice,[2],2,f\n")
    options = "--column participant=who --column response=key --where task=judge --yes f --no j --domain 20"
    cli("import", "1.csv", "--name", "wave one", *options.split())
    assert cli("import", "2.csv", "--onto", "wave one", "--dry-run", "--json").json["responses"] == 1
    both = cli("import", "2.csv", "--onto", "wave one", "--name", "two waves", "--json").json
    assert (both["responses"], both["domain"], both["provenance"]["onto"]) == (3, 20, "wave one")
    everything = cli("import", "2.csv", "--onto", "wave one", "--where", "", "--dry-run", "--json").json
    assert everything["responses"] == 2
