"""The commands, on models other than the paper's."""

import pandas as pd
import pytest
from pytest import approx

from lotfit.model.responding.ratings import Ratings
from lotfit.query.checks import NOTHING_FLAGGED
from lotfit.query.description import JOINT_SCORE
from tests.store.populating import RECURSIVE
from tests.support import variants as truth

BRIEF = "--chains", 1, "--draws", 10, "--warmup", 20


def test_the_options_reach_the_settings(idle_cli, variants):
    truth.trials("vary").to_csv("people.csv", index=False)
    idle_cli("import", "people.csv", "--name", "people", "--domain", 20)
    fit = "fit", "people", "--grammar", variants.grammar, "--json"
    varying = "--vary", "lapse", "--vary", "Start", "--covariate", "age", "--covariate", "group"
    settings = idle_cli(*fit, *varying, "--prior", 3).json["settings"]
    expected = {"vary": ["Start", "lapse"], "covariate": ["age", "group"], "prior": 3, "lapse": "fit"}
    assert settings == settings | expected
    settings = idle_cli(*fit, "--decision", "sample", "--classes", 3, "--size-exponent", "fit").json[
        "settings"
    ]
    assert settings == settings | {"decision": "sample", "classes": 3, "size_exponent": "fit", "vary": []}


def test_analyze_refuses_a_covariate_before_it_stores_the_data(idle_cli, trials_file):
    trials_file.write_text(trials_file.read_text().replace("900,A", "900,B"))
    refusal = idle_cli("analyze", trials_file, "--vary", "lapse", "--covariate", "condition").refusal
    assert "has more for participant 'p3'" in refusal
    assert idle_cli("datasets", "--json").json == []


@pytest.mark.long
def test_simulate_and_recover_take_the_model(cli, variants):
    design = "--grammar", variants.grammar, "--like", variants.dataset("sample")
    made = cli("simulate", "cli-sampled", *design, "--decision", "sample", "--json").json
    assert made["provenance"]["simulated"]["decision"] == "sample"
    assert (
        "--fit or --vary" in cli("simulate", "x", "--fit", variants["sample"].name, "--vary", "lapse").refusal
    )
    found = cli("recover", *design, "--classes", 2, "--replicates", 1, *BRIEF, "--json").json
    assert "share [class 2]" in [row["rule"] for row in found["estimates"]]
    inherited = cli("recover", "--fit", variants["vary"].name, "--replicates", 1, *BRIEF, "--json").json
    assert inherited["settings"]["vary"] == ["Start", "lapse"]


def test_the_summary_of_a_default_fit_says_nothing_of_other_models(cli, variants):
    prose = cli("summary", variants["pooled"].name).prose
    assert "Noise: alpha 0.9, lapse 0.1, guess 0.5. NUTS" in prose and "generalise over participants" in prose
    assert "Model:" not in prose and "joint" not in prose


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("exponents", "size_exponent fit; prior_exponent fit; slope fit."),
        ("prior", "a Dirichlet prior of shape 200."),
        ("ratings", "ratings are Normal about P(yes)."),
        ("sample-classes", "each person answers a set from one sampled hypothesis; 2 classes of people."),
        ("vary", "Start and lapse vary between people, with age and group."),
    ],
)
def test_the_summary_describes_the_model(cli, variants, kind, model):
    fit = variants[kind]
    prose, population = cli("summary", fit.name).prose, fit.population()
    assert f"Model: {model}" in prose
    assert prose.count(JOINT_SCORE) == (len(population) > 0)
    assert prose.count(Ratings.score_note) == (kind == "ratings")
    assert f"least bulk ESS {min([*fit.summary()['ess_bulk'], *population['ess_bulk']]):,.0f}." in prose
    assert f"largest R-hat {max([*fit.summary()['r_hat'], *population['r_hat']]):.3f}," in prose
    for row in population[population["flag"].isna()].to_dict("records"):
        assert (
            f"{row['parameter']} {row.get('class') or row['term']} {row['map']:.4f} {row['mean']:.4f}"
            in prose
        )
    in_json = cli("summary", fit.name, "--json").json["population"]
    assert [row["mean"] for row in in_json] == population["mean"].tolist()


def test_scores_come_with_their_note_once(cli, lab, variants, tmp_path):
    names = [variants[kind].name for kind in ("pooled", "sample-classes")]
    compare = "compare", *names, "--folds", 2, "--holdout", "participants"
    for command in [("evaluate", names[1]), ("evaluate", names[1], "--by", "group"), compare]:
        assert cli(*command).prose.count(JOINT_SCORE) == 1
        assert JOINT_SCORE in cli(*command, "--json").err
    assert cli("wait", names[1], variants["classes"].name).prose.count(JOINT_SCORE) == 1
    assert JOINT_SCORE not in cli("evaluate", names[0]).prose
    cli(*compare, "--plot", "scores.svg")
    assert "joint probability" in (tmp_path / "scores.svg").read_text()


def test_the_folds_are_saved(cli, lab, variants):
    fit = variants["negatives"]
    compare = "compare", fit.name, "--folds", 2, "--save-folds"
    assert (
        cli(*compare, "new/sets.csv").status
        == cli(*compare, "people.csv", "--holdout", "participants").status
        == 0
    )
    sets, people = pd.read_csv("new/sets.csv"), pd.read_csv("people.csv")
    assert sets["fold"].tolist() == lab.compare([fit], folds=2).folds()["fold"].tolist()
    assert ["[12]", "[9, 14]"] in sets[["examples", "negatives"]].to_numpy().tolist()
    assert people["fold"].value_counts().tolist() == [15, 15] and "'" + truth.FIRST in set(
        people["participant"]
    )
    assert "new: a folder has that name." in cli(*compare, "new").refusal


def test_evaluate_shows_negatives_and_mean_ratings(cli, variants):
    assert "[12] [9, 14] 300 " in cli("evaluate", variants["negatives"].name, "--by", "examples").prose
    worst = variants["ratings"].evaluate().worst_cells(1)["mean_rating"].item()
    assert f" {worst:.3f} " in cli("evaluate", variants["ratings"].name, "--worst", 1).prose


def test_check_says_what_is_missed_or_that_nothing_is(cli, variants):
    fit = variants["pooled"]
    checks, prose = fit.check().set_index("check"), cli("check", fit.name).prose
    row = checks.loc["within_set_pattern"]
    assert f"within_set_pattern - {row.observed:.4f} {row.replicated:.4f}" in prose
    assert row.finding in prose and NOTHING_FLAGGED not in prose
    assert [each["observed"] for each in cli("check", fit.name, "--json").json] == checks["observed"].tolist()
    assert NOTHING_FLAGGED in cli("check", variants["sample-classes"].name).prose


def test_participants_are_listed(cli, variants):
    classes, varying, sample = (variants[kind] for kind in ("classes", "vary", "sample"))
    first, second = classes.participants().query("participant == 'p3'").sort_values("class")["probability"]
    assert f"p3 {first:.3f} {second:.3f}" in cli("participants", classes.name).prose
    own = varying.participants()
    assert (
        "{participant} {parameter} {mean:.4f}".format(**own.iloc[4])
        in cli("participants", varying.name).prose
    )
    assert [row["mean"] for row in cli("participants", varying.name, "--json").json] == own["mean"].tolist()
    held = sample.participant_hypotheses().query("participant == 'p1'").iloc[-1]
    shown = f"p1 {list(held.examples)} {list(held.negatives)} {held.probability:.3f} "
    shown += f"{held['size']} {held.expression}"
    assert shown in cli("participants", sample.name, "--hypotheses").prose


def test_participants_names_the_option_that_the_fit_lacks(cli, variants):
    assert cli("participants", variants["pooled"].name).refusal.endswith("--vary or --classes.")
    assert "add --hypotheses" in cli("participants", variants["sample"].name).refusal
    assert "--decision sample" in cli("participants", variants["classes"].name, "--hypotheses").refusal


def test_a_likelihood_job_has_a_summary(cli, variants):
    fit = variants["sample"]
    fit.to_arviz(log_likelihood=True)
    name = f"{fit.name}/likelihood"
    assert "log_likelihood=True" in cli("summary", name).prose
    assert [(each["likelihood"], each["state"]) for each in cli("wait", name, "--json").json] == [
        (name, "done")
    ]


def test_predict_takes_negatives_and_prints_a_true_formula(offline_cli):
    command = "predict", 16, 8, "--grammar", "mixture"
    found = offline_cli(*command, "--negatives", 10, "--json").json
    assert (found["examples"], found["negatives"]) == ([16, 8], [10])
    assert found["generalisation"][11]["q"] == approx(0.052993, abs=1e-6)
    prose = offline_cli(
        *command, "--negatives", "10,12", "--negatives", 3, "--slope", 2, "--size-exponent", 0
    ).prose
    assert "Negative examples: 10, 12, 3" in prose and "alpha 0.9, size_exponent 0 and slope 2." in prose
    assert prose.endswith("P(yes) = 0.9 q^2 / (q^2 + (1 - q)^2) + 0.05.")
    assert "Negative examples: '101' has the example 101" in offline_cli(*command, "--negatives", 101).refusal


def test_predict_prints_no_formula_for_people_who_differ(cli, variants):
    prose = cli("predict", 4, 8, "--fit", variants["vary"].name).prose
    assert "q is their mean" in prose and "P(yes) =" not in prose


def test_a_search_under_a_size_exponent_is_the_one_that_a_fit_uses(cli, lab, variants, tmp_path):
    (tmp_path / "recursive.grammar").write_text(RECURSIVE)
    common = variants.dataset("negatives"), "--grammar", "recursive.grammar", "--search-steps", 200, "--json"
    weak, usual = (cli("search", *common, *more).json["space"] for more in (("--size-exponent", 0), ()))
    fit = cli("fit", *common, "--size-exponent", 0, "--no-refine", *BRIEF, "--wait").json["fit"]
    assert lab.sql("SELECT space FROM fits WHERE fit = %s", [fit])["space"].item() == weak != usual
