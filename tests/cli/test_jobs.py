import pytest

from lotfit.specs.settings import FitSettings


@pytest.fixture
def queued(idle_cli, trials_file):
    idle_cli("import", trials_file, "--name", "exp")
    return idle_cli("fit", "exp", "--grammar", "mixture")


def states(cli):
    return {job["name"]: job["state"] for job in cli("jobs", "--json").json}


def test_fit_prints_only_the_name(queued):
    assert (queued.status, queued.out) == (0, "exp/mixture\n")
    assert "lotfit wait exp/mixture" in queued.err


def test_every_setting_reaches_the_fit(idle_cli, queued):
    given = {
        **{"preset": "quick", "sampler": "mh", "chains": 3, "draws": 11, "warmup": 12, "target_accept": 0.9},
        **{"max_draws": 22, "intervals": "independent"},
        **{"seed": 4, "alpha": "fit", "lapse": 0, "guess": 0.25},
        **{"search_seed": 5, "search_steps": 600, "search_keep": 70, "refine_rounds": 2},
        **{
            "size_exponent": 0.5,
            "prior_exponent": "fit",
            "slope": 2,
            "decay": 0,
            "decision": "average",
            "prior": 3,
            "classes": 2,
        },
    }
    flags = [part for name, value in given.items() for part in ("--" + name.replace("_", "-"), value)]

    fit = idle_cli("fit", "exp", "--grammar", "compositional", "--refine", *flags, "--json").json

    assert fit["settings"] == {**given, "refine": True, "exclude": [], "vary": [], "covariate": []}
    assert {*given, "refine", "vary", "covariate"} == set(FitSettings.model_fields)


def test_a_second_grammar_is_not_dropped_in_silence(idle_cli, queued):
    assert "one --grammar" in idle_cli("fit", "exp", "--grammar", "mixture", "--grammar", "tenenbaum").refusal


def test_cancel_and_retry(idle_cli, queued):
    assert "no job named 'other'" in idle_cli("cancel", "exp/mixture", "other").refusal
    assert states(idle_cli) == {"exp/mixture": "queued"}
    idle_cli("cancel", "exp/mixture")
    assert "cancelled 0%" in idle_cli("jobs").prose
    assert "lotfit retry exp/mixture" in idle_cli("wait", "exp/mixture").refusal
    idle_cli("retry", "exp/mixture")
    assert states(idle_cli) == {"exp/mixture": "queued"}


def test_an_unfinished_fit_says_how_to_wait(idle_cli, queued):
    assert "lotfit wait exp/mixture" in idle_cli("summary", "exp/mixture").refusal
    assert "Not done after 0 s" in idle_cli("wait", "exp/mixture", "--timeout", 0).refusal


def test_a_dataset_is_deleted_only_on_purpose_and_when_unused(idle_cli, queued):
    assert "--dataset" in idle_cli("delete", "exp").refusal
    assert "exp/mixture" in idle_cli("delete", "--dataset", "exp").refusal
    assert idle_cli("delete", "exp/mixture").status == idle_cli("delete", "--dataset", "exp").status == 0
    assert idle_cli("datasets", "--json").json == []
