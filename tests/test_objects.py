"""An experiment with objects, from its file to a bundle, set beside the plain formulas."""

import numpy as np
import pandas as pd
import pytest

from lotfit import GrammarError, InputError, StoreError
from lotfit.bundling import checksums
from lotfit.bundling.data_files import write_dataset
from lotfit.reading.responses import read_responses
from tests import plain_boolean, plain_objects

RNG = np.random.default_rng(3)
SEQUENCES = plain_objects.random_sequences(RNG, count=4, trials=5)
FRAME = plain_objects.as_frame(SEQUENCES, RNG)
SHORT = {"chains": 2, "draws": 20, "warmup": 20}
MODEL = {"decay": "fit", "guess": "exemplar", "prior_exponent": 0.7}
FITTED = ["drop:concept=c1", "drop:trial=10"]
FEATURES = list(plain_objects.FEATURES)


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    path = tmp_path_factory.mktemp("objects") / "small.grammar"
    path.write_text(plain_objects.GRAMMAR.replace("max_nodes 7", "max_nodes 5"))
    return path


@pytest.fixture(scope="module")
def fit(lab, grammar):
    lab.import_data(FRAME, "objects", features=FEATURES)
    return lab.fit("objects", grammar, exclude=FITTED, **MODEL, **SHORT).wait(120)


def at_map(fit, sequences=SEQUENCES):
    summary, plain = (
        fit.summary().set_index(["nonterminal", "rule"])["map"],
        plain_objects.Plain(sequences, 5),
    )
    named = {rule: value for (nonterminal, rule), value in summary.items() if pd.isna(nonterminal)}
    return plain, plain.prior(summary.to_dict()), {"alpha": 0.9, "lapse": 0.1, "slope": 1, **MODEL, **named}


def expected_p_yes(fit, cells):
    plain, prior, values = at_map(fit)
    places = zip(cells["sequence"], cells["trial"], cells["position"], strict=True)
    return pytest.approx([plain.p_yes(prior, values, int(s[1:]), t // 10 - 1, at - 1) for s, t, at in places])


def test_excluded_and_unanswered_trials_are_still_evidence(fit):
    cells = fit.predictions()
    assert set(cells["sequence"]) == {"s0", "s1"} and set(cells["trial"]) == {30, 40, 50}
    assert cells["p_map"].tolist() == expected_p_yes(fit, cells)
    assert (cells["p_q05"] <= cells["p_mean"]).all() and (cells["p_mean"] <= cells["p_q95"]).all()


def test_other_sequences_and_other_datasets_are_scored(lab, fit):
    evaluation = fit.evaluate(exclude=["keep:concept=c1"])
    cells = evaluation.cells()
    assert set(cells["sequence"]) == {"s2", "s3"} and cells["p_map"].tolist() == expected_p_yes(fit, cells)
    assert evaluation.by("sequence")["sequence"].tolist() == ["s2", "s3"]
    assert evaluation.by("trial")["trial"].tolist() == [10, 30, 40, 50]
    lab.import_data(FRAME[FRAME["sequence"] == "s3"], "one sequence", features=FEATURES[::-1])
    cells = fit.evaluate("one sequence").cells()
    assert cells["p_map"].tolist() == expected_p_yes(fit, cells)
    lab.import_data(FRAME.replace({"red": "pink"}), "pink", features=FEATURES)
    with pytest.raises(InputError, match="knows 'color' as 'blue', 'red', but here it is 'pink'"):
        fit.evaluate("pink")


def test_predicting_from_a_short_file(lab, fit, grammar, tmp_path):
    new = [
        [{"color": "red", "size": 3, "label": True}] * 1,
        [{"color": "blue", "size": size, "label": None} for size in (3, 3, 3, 1)],
    ]
    frame = pd.DataFrame([{"trial": trial, **each} for trial, scene in enumerate(new) for each in scene])
    frame.to_csv(tmp_path / "shown.csv", index=False)
    prediction, (plain, prior, values) = (
        fit.predict(tmp_path / "shown.csv", top=3),
        at_map(fit, [*SEQUENCES, new]),
    )
    expected = [
        plain.p_yes(prior, values, 4, t, at) for t, scene in enumerate(new) for at in range(len(scene))
    ]
    assert prediction.generalisation["p_yes"].tolist() == pytest.approx(expected)
    assert prediction.hypotheses["posterior"].tolist() == pytest.approx(
        np.sort(plain.posterior(prior, values, 4, 2))[:-4:-1]
    )
    assert prediction.plot(tmp_path / "learner.png")
    alone = lab.predict(frame.drop(columns="trial"), "conjunctions", decay=1)
    assert alone.generalisation["trial"].tolist() == [1, 2, 3, 4, 5] and alone.hypotheses["errors"][0] == 0


def test_sql_shows_the_objects_and_keeps_them_out_of_the_views_of_numbers(lab, fit):
    trials = lab.sql("SELECT * FROM object_trials WHERE dataset = 'objects'")
    trials = trials.join(pd.DataFrame(trials["features"].tolist()))
    columns = ["participant", "sequence", "trial", "position", *FEATURES]
    answered = FRAME.dropna(subset="response")
    assert sorted(trials[[*columns, "response"]].to_numpy().tolist()) == sorted(
        answered[[*columns, "response"]].to_numpy().tolist()
    )
    objects = lab.sql("SELECT * FROM objects WHERE dataset = 'objects'")
    assert (len(objects), objects["total"].sum(), objects["yes"].sum()) == (
        len(FRAME) // 6,
        len(answered),
        answered["response"].sum(),
    )
    for view, name in {
        "trials": "dataset = 'objects'",
        "cells": "dataset = 'objects'",
        "predictions": f"fit = '{fit.name}'",
    }.items():
        assert lab.sql(f"SELECT * FROM {view} WHERE {name}").empty
    with pytest.raises((InputError, StoreError), match="is of objects"):
        lab.sql("SELECT * FROM best_hypotheses(%s, '{1}')", [fit.name])


def test_sql_tells_which_object_each_bit_is(lab, fit):
    query = """
        SELECT hypothesis, array_agg(extension_contains(extension, bit) ORDER BY sequence, trial, position) AS
        answers FROM fits JOIN objects USING (dataset) JOIN space_objects USING (space, features, others) JOIN
        hypotheses USING (space) WHERE fit = %s GROUP BY hypothesis
    """
    found, (plain, prior, values) = (
        lab.sql(query, [fit.name]).set_index("hypothesis")["answers"].map(tuple),
        at_map(fit),
    )
    assert sorted(found) == sorted(plain.by_extension)
    for row in fit.trial_hypotheses().itertuples():
        posterior = plain.posterior(prior, values, int(row.sequence[1:]), row.trial // 10 - 1)
        assert row.posterior == pytest.approx(np.sort(posterior)[-row.rank])
        assert row.posterior == pytest.approx(
            posterior[list(plain.by_extension).index(found[row.hypothesis])]
        )


@pytest.mark.long
def test_rival_models_are_compared_and_bundled(lab, fit, grammar, tmp_path):
    rivals = [
        lab.fit("objects", grammar, name="sampling objects", decision="sample", classes=2, **SHORT),
        lab.fit("objects", "boolean", lapse=1, guess="exemplar", **SHORT),
        lab.fit("objects", "conjunctions", vary="lapse", **SHORT),
    ]
    by_concept, by_sequence = (
        lab.compare(rivals, holdout="concept", folds=2),
        lab.compare(rivals[1:2], folds=4),
    )
    recovery = lab.recover(fit=fit, replicates=1, participants=4)
    lab.wait([*rivals, by_concept, by_sequence, recovery], 300)
    assert rivals[1].name == "objects/exemplar" and rivals[1].summary()["nonterminal"].isna().all()
    assert by_concept.folds().groupby("fold")["sequence"].sum().sort_values().tolist() == ["s0s1", "s2s3"]
    assert sorted(by_sequence.folds()["fold"]) == [0, 1, 2, 3] and len(by_concept.summary()) == 3
    assert {"early_accuracy", "late_accuracy"} <= set(rivals[2].check()["check"])
    held = rivals[0].participant_hypotheses()
    assert len(held) == len(FRAME.dropna(subset="response").groupby(["participant", "sequence", "trial"]))
    page = (lab.bundle([fit, by_sequence, recovery], tmp_path / "bundle") / "report/report.html").read_text()
    assert "Learning curves" in page and "best hypothesis as the trials go by" in page
    assert set(lab.reproduce(tmp_path / "bundle")["verdict"]) == {"exact"}


def test_a_bundle_of_the_first_method_keeps_the_limit_that_its_grammar_left_unsaid(lab, tmp_path):
    rules = "universe objects\nfitted Start:\n red -> color(x) == red\n no -> not Start\n"
    (tmp_path / "firm.grammar").write_text(rules + "max_nodes 25\n")
    fit = lab.fit("objects", tmp_path / "firm.grammar", **SHORT).wait(120)
    folder = lab.bundle(fit, tmp_path / "bundle")
    (grammar_file,) = folder.rglob("*.grammar")
    grammar_file.write_text(rules)
    steps = folder / "bundle.json"
    steps.write_text(steps.read_text().replace('"algorithm": 2', '"algorithm": 1'))
    checksums.write_checksums(folder)
    assert lab.reproduce(folder)["verdict"].tolist() == ["exact"]


def test_the_learning_curves_show_the_shares_that_agree_with_the_labels(fit):
    cells = fit.predictions().dropna(subset="label").query("sequence == 's1'")
    right = cells["yes"].where(cells["label"].astype(bool), cells["total"] - cells["yes"])
    (axes,) = [each for each in fit.plot(kind="learning").axes if each.get_title("left") == "s1"]
    expected = right.groupby(cells["trial"]).sum() / cells.groupby("trial")["total"].sum()
    assert axes.lines[1].get_xydata().tolist() == [
        [trial, pytest.approx(share)] for trial, share in expected.items()
    ]


def test_a_bundle_hides_the_ids_that_name_personal_sequences(lab, tmp_path):
    own = FRAME[FRAME["sequence"] == "s0"].drop(columns="sequence").replace({"participant": {"p0": "secret"}})
    lab.import_data(own, "own sequences", features=FEATURES)
    fit = lab.fit("own sequences", "conjunctions", exclude=["keep:sequence=secret,p1"], **SHORT).wait(120)
    folder = lab.bundle(fit, tmp_path / "bundle")
    assert not [path for path in folder.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    assert set(lab.reproduce(folder)["verdict"]) <= {"exact", "agrees"}


def test_a_response_that_was_not_given_is_no_missing_object_in_a_bundle(tmp_path):
    frame = pd.DataFrame(
        {"participant": [*"aabb"], "color": ["red", "blue"] * 2, "response": [1, None, 0, 1]}
    )
    reading = read_responses(frame.assign(sequence="s", trial=1, label=1), features="color")
    arguments = write_dataset("name", reading.table, tmp_path, "data").arguments(str, tmp_path.joinpath)
    del arguments["name"]
    assert not [note for note in read_responses(**arguments).notes if "Warning" in note]


def test_simulating_keeps_the_objects(lab, fit):
    lab.simulate("simulated objects", fit=fit)
    query = (
        "SELECT sequence, trial, position, features, label FROM objects WHERE dataset = %s ORDER BY 1, 2, 3"
    )
    assert lab.sql(query, ["simulated objects"]).equals(lab.sql(query, ["objects"]))
    assert lab.simulate("made-up objects", "conjunctions", participants=2).features == (
        "shape",
        "color",
        "size",
    )


def test_the_universes_do_not_mix(lab, fit, small):
    with pytest.raises(
        GrammarError, match="'objects' is of objects, but the grammar 'mixture' is of numbers"
    ):
        lab.fit("objects", "mixture")
    with pytest.raises(GrammarError, match="is of numbers, but the grammar 'small' is of objects"):
        fit.evaluate(small)
    for settings in ({"decay": "fit"}, {"guess": "exemplar"}):
        with pytest.raises(InputError, match="numbers"):
            lab.fit(small, "mixture", **settings)


def test_a_fit_to_shepards_types_sums_trees_of_every_size(lab):
    frame = plain_boolean.as_frame(np.random.default_rng(0), blocks=3, people=2)
    lab.import_data(frame, "shepard", features=plain_boolean.FEATURES)
    fit = lab.fit("shepard", "dnf", **SHORT).wait(120)
    mass = plain_boolean.prior("dnf", fit.summary().set_index(["nonterminal", "rule"])["map"].to_dict())
    parity = frame.query("participant == 'p0' and sequence == 'VI'")
    expected = pytest.approx(plain_boolean.p_yes(mass, parity))
    assert fit.predictions().query("sequence == 'VI'")["p_map"].tolist() == expected
    shown = parity[["trial", *plain_boolean.FEATURES, "label"]]
    assert fit.predict(shown).generalisation["p_yes"].tolist() == expected
