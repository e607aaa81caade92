import json
import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from lotfit import InputError, JobError
from lotfit.bundling import checksums
from lotfit.bundling.agreement import as_text, conclusion, unchanged_since_version_1
from lotfit.bundling.data_files import write_dataset
from lotfit.bundling.manifest import FORMAT
from lotfit.reading.responses import read_responses
from tests.bundling.making import FIXTURES, QUICK, run_study
from tests.support import fits
from tests.support import variants as truth
from tests.support.stores import Store


@pytest.fixture(scope="module")
def jobs(lab, tmp_path_factory):
    return run_study(lab, tmp_path_factory.mktemp("study"), "bundled")


@pytest.fixture(scope="module")
def original(lab, jobs, tmp_path_factory):
    return lab.bundle(jobs, tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bundle")


def edit(folder, file, change):
    """Alter a bundle, and hide that from its checksums."""
    (folder / file).write_text(change((folder / file).read_text("utf-8")), "utf-8")
    checksums.write_checksums(folder)


def verdicts(lab, folder):
    return lab.reproduce(folder).set_index("job")


def test_an_empty_store_gives_exactly_the_same_numbers(original, servers, tmp_path):
    with Store(servers, tmp_path) as store:
        store.worker(processes=2)
        member = store.member()
        first, again = member.reproduce(original), member.reproduce(original)
        assert first["kind"].tolist() == ["fit", "fit", "comparison", "recovery"]
        assert set(first["verdict"]) == {"exact"} and conclusion(first) == "The numbers agree exactly."
        assert "already held the computation of 4 jobs" in conclusion(again)
        assert set(store.member().reproduce(original)["verdict"]) == {"exact"}


def new_ids(folder, lab):
    """Match people by their answers."""
    query = "SELECT participant, examples::text, target, response FROM trials WHERE dataset = 'bundled'"
    then, now = (
        {
            tuple(
                sorted(
                    zip(
                        own["examples"].str[1:-1].str.replace(" ", ""),
                        own["target"],
                        own["response"],
                        strict=True,
                    )
                )
            ): name
            for name, own in data.groupby("participant")
        }
        for data in (lab.sql(query), pd.read_csv(folder / "data/1-bundled.csv"))
    )
    return {name: now[answers] for answers, name in then.items()}


def test_nothing_private_is_in_any_file(original, lab):
    files = [path for path in original.rglob("*") if path.is_file()]
    assert len(files) > 30 and [path.name for path in files if b"secret" in path.read_bytes()] == []
    data = pd.read_csv(original / "data/1-bundled.csv")
    assert list(data) == ["participant", "examples", "target", "response", "age"]
    assert data["participant"].unique().tolist() == [f"anon{at:02}" for at in range(1, 30)]
    new = new_ids(original, lab)
    assert sorted(new.values()) == data["participant"].unique().tolist()
    places = [[int(name[-2:].lstrip("t")) for name in pair] for pair in new.items()]
    assert abs(np.corrcoef(places, rowvar=False)[0, 1]) < 0.85
    step = json.loads((original / "bundle.json").read_text())["steps"][1]
    named = ",".join(sorted([new["secret9"], new["secret10"]]))
    assert step["exclude"][:2] == [f"participants:{named}", f"drop:participant={new['secret2']}"]
    assert "as yes and" in (original / "report/report.html").read_text("utf-8")


def test_folds_are_those_of_the_same_people(original, lab, jobs):
    (path,) = original.glob("results/*/folds.csv")
    new = new_ids(original, lab)
    expected = sorted([new[name], fold] for name, fold in jobs[0].folds().to_numpy())
    assert pd.read_csv(path).to_numpy().tolist() == expected


def test_ids_and_attributes_can_be_kept(lab, jobs, tmp_path):
    lab.bundle("bundled/pooled", tmp_path, keep_ids=True, keep_attributes=True)
    data = pd.read_csv(tmp_path / "data/1-bundled.csv")
    assert data.loc[0, ["participant", "email", "group"]].tolist() == [
        "secret1",
        "secret@example.org",
        "child",
    ]
    assert lab.reproduce(tmp_path)[["verdict", "reused"]].to_numpy().tolist() == [["exact", True]]


def test_the_methods_say_what_was_run(original, lab, jobs):
    text, pooled = (original / "methods.md").read_text("utf-8"), lab.get_fit("bundled/pooled")
    for claim in [
        f"{pooled.scores()['responses'][0]:,} responses of “bundled”, after excluding named",
        "All fits summed over all 19 hypotheses of the grammar “tiny”",
        "The fit “bundled/classes” departed from the original model as follows: 2 classes of people.",
        "(Hoffman & Gelman, 2014), in 2 chains of 200 draws after 60 warm-up steps (seed 0)",
        "All fits gave intervals that generalise over participants",
        "2-fold cross-validation, holding out whole participants",
        "we simulated 3 datasets with the MAP of “bundled/pooled” as the truth",
        "Hoffman, M. D., & Gelman, A. (2014)",
    ]:
        assert claim in text
    assert "Hastings" not in text


@pytest.mark.long
def test_the_script_reruns_it_all(bundle, lab, jobs, store_url):
    environment = os.environ | {"LOTFIT_DATABASE_URL": store_url}
    done = subprocess.run(
        [sys.executable, "rerun.py"], cwd=bundle, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    query = (
        "SELECT log_score FROM comparisons WHERE comparison LIKE 'rerun-%/bundled/comparison' ORDER BY 1 DESC"
    )
    assert lab.sql(query)["log_score"].tolist() == pytest.approx(
        jobs[0].summary()["log_score"].tolist(), rel=1e-12
    )
    assert (bundle.with_name("bundle-rerun") / "report.html").exists() and checksums.verified_files(bundle)


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda folder: (folder / "data/1-bundled.csv").write_text("a"), "Changed: 'data/1-bundled.csv'"),
        (lambda folder: (folder / "rerun.py").write_text("a"), "Changed: 'rerun.py'"),
        (lambda folder: (folder / "methods.md").unlink(), "Missing: 'methods.md'"),
        (lambda folder: (folder / "data/more.csv").touch(), "Added: 'data/more.csv'"),
        (lambda folder: (folder / "link").symlink_to(folder.parent), "Added: 'link'"),
        (lambda folder: (folder / "SHA256SUMS").write_text("a\n"), "Changed: 'SHA256SUMS'"),
        (lambda folder: (folder / "SHA256SUMS").unlink(), "is not a bundle"),
    ],
)
def test_an_altered_bundle_is_refused_before_anything_is_stored(bundle, idle_lab, alter, message):
    alter(bundle)
    with pytest.raises(InputError, match=message):
        idle_lab.reproduce(bundle)
    assert idle_lab.datasets().empty


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("bundle.json", '"data/1-bundled.csv"', '"../outside.csv"', "not among its files"),
        ("bundle.json", '"method": "fit"', '"method": "delete_dataset"', "Cannot read steps.1"),
        ("bundle.json", '"seed": 0', '"grammar": "mixture"', "no setting 'grammar'"),
        ("bundle.json", f'"format": {FORMAT}', '"format": 99', "Upgrade lotfit"),
        ("bundle.json", "{", "", "does not describe a bundle"),
        ("grammars/tiny.grammar", "domain", "extends ../../outside.grammar\ndomain", "works only in a file"),
    ],
)
def test_a_bundle_can_name_only_its_own_files_and_steps(bundle, idle_lab, file, old, new, message):
    edit(bundle, file, lambda text: text.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        idle_lab.reproduce(bundle)
    assert idle_lab.datasets().empty


def test_other_seeds_agree_within_monte_carlo_error_and_no_code_is_run(bundle, lab, tmp_path):
    edit(bundle, "rerun.py", lambda _: f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(bundle, "bundle.json", lambda text: text.replace('"seed": 0', '"seed": 1'))
    (bundle / ".DS_Store").touch()
    found = verdicts(lab, bundle)
    pooled = found.loc["bundled/pooled"]
    assert pooled["verdict"] == "agrees" and 0.1 < pooled["mc_errors"] < 5
    assert "differs" not in set(found["verdict"]) and not (tmp_path / "ran").exists()


def test_classes_may_be_listed_in_another_order(bundle, lab):
    def reordered(text):
        header, *rows = text.splitlines()
        return "\n".join([header, *rows[::-1]]) + "\n"

    edit(bundle, "results/2-bundled-classes/population.csv", reordered)
    edit(bundle, "results/2-bundled-classes/predictions.csv", lambda text: text.splitlines()[0])
    assert verdicts(lab, bundle).loc["bundled/classes", "verdict"] == "agrees"


def test_a_wrong_number_is_found_and_measured(bundle, lab, jobs):
    estimate = lab.get_fit("bundled/pooled").summary().iloc[0]
    wrong, error = estimate["mean"] + estimate["sd"], estimate["sd"] * np.sqrt(2 / estimate["ess_bulk"])
    edit(
        bundle,
        "results/1-bundled-pooled/estimates.csv",
        lambda text: text.replace(str(estimate["mean"]), str(wrong)),
    )
    score = str(jobs[0].summary()["log_score"][0])
    edit(bundle, "results/3-bundled-comparison/comparison.csv", lambda text: text.replace(score, "-0.1"))
    found = verdicts(lab, bundle)
    assert found["verdict"].tolist() == ["differs", "exact", "differs", "exact"]
    assert found["mc_errors"].iloc[0] == pytest.approx(estimate["sd"] / error, rel=0.15)
    assert (
        found["furthest"].iloc[0].startswith("mean of Start math")
        and "log_score" in found["furthest"].iloc[2]
    )


@pytest.mark.long
def test_every_kind_of_model_and_data_reproduces(lab, variants, tmp_path):
    lab.simulate("bundled-ratings", fit=variants["ratings"])
    simulated = lab.fit("bundled-ratings", variants.grammar, **QUICK)
    like = {
        "like": variants.dataset("vary"),
        "exclude": ["keep:age=..40"],
        "replicates": 2,
        **truth.QUICK,
        "draws": 10,
    }
    recoveries = [
        lab.recover(variants.grammar, weights={"math": 3}, vary="lapse", lapse=0.3, **like),
        lab.recover(fit=variants["vary"], participants=6, replicates=2, draws=10, warmup=20),
    ]
    lab.import_data(fits.trials(5), "bundled-few")
    scant = {
        "search_steps": 500,
        "search_keep": 5,
        "refine_rounds": 1,
        "chains": 1,
        "draws": 10,
        "warmup": 10,
    }
    longer = variants["negatives"].extend(20)
    jobs = [
        simulated,
        longer,
        *recoveries,
        variants["sample"],
        variants["means"],
        *(lab.fit("bundled-few", "compositional", refine=refine, **scant) for refine in (True, False)),
    ]
    lab.wait(jobs, 300)
    lab.bundle(jobs, tmp_path)
    assert set(lab.reproduce(tmp_path)["verdict"]) == {"exact"}
    methods = (tmp_path / "methods.md").read_text("utf-8")
    assert "The simulated dataset “bundled-ratings”" in methods and "search of 500 steps" in methods
    assert "and with the error of the sampled sum" in methods


@pytest.mark.parametrize(
    ("changes", "options", "suffix"),
    [
        ({"trial": [1, None], "rt": [0.1 + 0.2, 700]}, {"rt_unit": "ms"}, "csv"),
        ({"note": ["=1+1", "-a"], "a\nb": ["01", None]}, {}, "json"),
        ({"participant": ["x", "y"], "rt_ms": "slow"}, {"columns": {"participant": "id", "rt": ""}}, "csv"),
        ({"response": [-0.125, 1 / 3]}, {"scale": "rescaled"}, "csv"),
        ({"yes": [0, 3], "total": [1, 4]}, {"columns": {"yes": "yes"}}, "csv"),
    ],
)
def test_data_read_back_exactly(changes, options, suffix, tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "set": ["8 4", "5"], "target": 6, "response": [0, 1]} | changes)
    table = read_responses(frame, **options).table
    step = write_dataset("name", table, tmp_path, "data")
    arguments = step.arguments(str, tmp_path.joinpath)
    again = read_responses(
        arguments.pop("source"), **{k: v for k, v in arguments.items() if k != "name"}
    ).table
    assert step.source == f"data.{suffix}" and again.participants == table.participants
    assert again.rows.equals(table.rows) and again.attributes.equals(table.attributes)


def test_only_an_unaltered_bundle_is_replaced(bundle, lab, jobs):
    lab.bundle("bundled/pooled", bundle)
    assert [path.name for path in (bundle / "results").iterdir()] == ["1-bundled-pooled"]
    (bundle / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="new or empty folder"):
        lab.bundle("bundled/pooled", bundle)
    assert (bundle / "notes.txt").read_text() == "mine" and (bundle / "methods.md").exists()


def test_an_unfinished_job_is_not_bundled(idle_lab, tmp_path):
    fit = idle_lab.fit(idle_lab.simulate("waiting", participants=2).name, "mixture")
    with pytest.raises(JobError, match="still queued"):
        idle_lab.bundle([fit], tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("folds", "holdout", "message"),
    [
        (lambda given: given, "sets", "need holdout"),
        (lambda given: dict(list(given.items())[1:]), "participants", "leave out the participants 'secret1'"),
        (lambda given: {name: fold + 1 for name, fold in given.items()}, "participants", "numbered 0, 1, 2"),
    ],
)
def test_given_folds_must_fit_the_data(lab, jobs, folds, holdout, message):
    with pytest.raises(InputError, match=message):
        lab.compare(["bundled/pooled"], folds=folds(dict(jobs[0].folds().to_numpy())), holdout=holdout)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_bundle_of_every_format_still_reproduces(version, lab, tmp_path):
    zipfile.ZipFile(FIXTURES / f"{version}.zip").extractall(tmp_path)
    # Draws differ between kinds of processor.
    found = verdicts(lab, tmp_path)
    assert set(found["verdict"]) <= {"exact", "agrees"}
    if version == 1:
        settings = lab.get_fit(found["rerun_as"].iloc[0]).settings
        assert (settings["intervals"], settings["draws"], settings["max_draws"]) == ("independent", 200, None)


def test_only_corrected_definitions_are_forgiven_an_old_bundle():
    def kept(is_refined=False, **columns):
        table = unchanged_since_version_1({"scores": as_text(pd.DataFrame([columns]))}, is_refined)["scores"]
        return table.iloc[0].to_dict()

    then = kept(r2_cells=0.3, noise_ceiling=-0.2, log_likelihood=-9.0, clustered_se=0.1, sd=0.1)
    assert then == kept(r2_cells=-0.3, noise_ceiling=0.0, log_likelihood=-5.0, clustered_se=0.2, sd=0.1)
    assert list(then) == ["r2_cells", "noise_ceiling", "sd"] and kept(True, mean=0.5, sd=0.1) == {
        "mean": "0.5"
    }
