"""What happens to a store of algorithm version 1 when its owner's script is run again.

released_script.py made store.zip, and store.json has what each of its steps returned. None of them changes.
"""

import json
import logging
from pathlib import Path

import pandas as pd
import pytest

from lotfit import InputError, Job, Lab
from lotfit.version import ALGORITHM_VERSION
from tests.release import released_script
from tests.release.released_script import SMALL, write_grammars
from tests.store.contents import execute
from tests.store.stores import FIXTURES, add_login, load_as_released, restore_into, upgrade
from tests.support.workers import Worker

BACKUP = Path(__file__).with_name("store.zip")
RETURNED = json.loads(BACKUP.with_suffix(".json").read_text())
WAIT = 300

# As if a fit had stored its chains, and been stopped in a stage that is now gone, and as if a prediction
# still waited for a kind of computation that is gone.
INTERRUPT = """
SET search_path = lotfit_private;
ALTER TABLE computation DISABLE TRIGGER finished;
WITH stopped AS (
    UPDATE computation SET state = 'open', finished_at = NULL, stage = 'search', stage_number = 2
    WHERE id = (SELECT computation_id FROM request WHERE name = 'of ratings') OR kind = 'remainder'
    RETURNING id)
INSERT INTO task (computation_id, stage_number, position, checkpoint) SELECT id, 2, 0, 'old' FROM stopped;
ALTER TABLE computation ENABLE TRIGGER finished
"""


@pytest.fixture
def url(servers):
    return restore_into(servers.create_database(), BACKUP)


@pytest.fixture
def lab(url):
    with Lab.connect(url) as connected:
        yield connected


def assert_as_returned(job, then):
    """A recovery's summary is added up by the database, in any order."""
    for table in then.keys() & {"summary", "hypotheses", "coverage"}:
        now = getattr(job, table)()
        columns = sorted(then[table].keys() - {"rows", "fit"})
        expected = pd.DataFrame(then[table])[columns]
        pd.testing.assert_frame_equal(now[columns], expected, check_dtype=False, rtol=1e-9, atol=1e-12)


def test_a_refit_of_an_earlier_fit_has_todays_method(url, lab):
    upgrade(url)
    for name in lab.sql("SELECT fit FROM fits WHERE settings ->> 'preset' <> 'paper'")["fit"]:
        earlier = lab.get_fit(name)
        again = earlier.refit(name=f"again {name}")
        assert again._detail().algorithm_version == ALGORITHM_VERSION
        assert again.settings["refine"] == again._refits(None).fit.model.space.needs_search
        assert again.settings["exclude"] == earlier.settings["exclude"]
    assert "participants" in lab.sql("SELECT intervals FROM fits WHERE fit ~ '^again'")["intervals"].tolist()


def test_the_script_computes_afresh_under_its_names_and_the_old_results_stay(
    servers, url, lab, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("LOTFIT_DATABASE_URL", url)
    with Worker(url, servers.broker_url, tmp_path / "worker.log"), caplog.at_level(logging.WARNING):
        steps = released_script.run(lab, tmp_path)
        jobs = lab.jobs().set_index("name")
        released_script.run(lab, tmp_path)
    assert lab.jobs()["name"].tolist() == jobs.index.tolist()
    # A refined fit's default name no longer ends in -refined.
    kept = {"refining fit"}
    for step in {step for step, result in steps.items() if isinstance(result, Job)}:
        then, retired = RETURNED[step], f"{RETURNED[step]['name']}@v1"
        assert jobs.loc[steps[step].name, "algorithm_version"] == ALGORITHM_VERSION
        if step not in kept:
            assert steps[step].name == then["name"] and jobs.loc[retired, "algorithm_version"] == 1
        assert_as_returned(lab.get_job(retired if retired in jobs.index else then["name"]), then)
    assert "The earlier fit, of algorithm version 1, is now named 'noisy@v1'." in caplog.text
    assert lab.get_job("noise or not@v1").settings["fits"] == ["exp1/finite@v1", "noisy@v1"]
    assert lab.get_job("recovered@v1").settings["fit"] == "exp1/recursive@v1"
    fits = lab.sql("SELECT * FROM fits").set_index("fit")
    assert fits.loc[["longer", "longer@v1"], "parent"].tolist() == ["exp1/recursive", "exp1/recursive@v1"]
    assert fits.loc[["noisy", "noisy@v1"], "intervals"].tolist() == ["participants", "independent"]
    sources = lab.sql(
        "SELECT provenance #>> '{simulated,fit}' AS fit FROM datasets WHERE dataset ^@ 'replica'"
    )
    assert "exp1/recursive@v1" in set(sources["fit"])


def test_another_request_or_owner_does_not_take_an_old_name(servers, url, lab, tmp_path):
    finite, _ = write_grammars(tmp_path)
    noisy = {"name": "noisy", "alpha": "fit", "lapse": "fit", **SMALL}
    with Lab.connect(add_login(servers, url, "member")) as member:
        with pytest.raises(InputError, match="'noisy' is taken"):
            member.fit("exp1", finite, **noisy)
        assert member.fit("exp1", finite, **SMALL).name.startswith("exp1/finite-")
    for dataset, change in [("exp2", {}), ("exp1", {"seed": 1}), ("exp1", {"lapse": 0.1})]:
        with pytest.raises(InputError, match="'noisy' is taken"):
            lab.fit(dataset, finite, **noisy | change)
    with pytest.raises(InputError, match="holds other data"):
        lab.simulate("fresh", finite, participants=2, seed=1)
    finite.write_text(finite.read_text().replace("2..5", "2..6"))
    with pytest.raises(InputError, match="'noisy' is taken"):
        lab.fit("exp1", finite, **noisy)
    assert not lab.jobs()["name"].str.contains("@").any()


def test_a_member_replaces_their_own_and_the_jobs_of_others_follow(servers, url, lab, tmp_path):
    finite, _ = write_grammars(tmp_path)
    lab.fit("exp2", finite, name="noisy@v1", **SMALL)
    login = add_login(servers, url, "member")
    owner = execute(login, "SELECT session_user::text")[0][0]
    execute(url, "UPDATE lotfit_private.request SET owner = %s WHERE name = 'noisy'", [owner])
    execute(
        url, "UPDATE lotfit_private.dataset SET owner = %s, digest = '' WHERE name = 'from finite'", [owner]
    )
    with Lab.connect(login) as member:
        assert member.fit("exp1", finite, name="noisy", alpha="fit", lapse="fit", **SMALL).state == "queued"
        member.simulate(
            "from finite", finite, weights={"multiples_of_3": 4}, like="exp1", random_participants=1
        )
    assert lab.get_job("noise or not").settings["fits"] == ["exp1/finite", "noisy@v1-2"]
    fresh = lab.fit("from finite", finite, exclude=["typicality:1"], **SMALL)
    assert (fresh.name, fresh.dataset) == ("from finite/finite", "from finite")
    assert lab.get_fit("from finite/finite@v1").dataset == "from finite@v1"


def test_a_built_in_grammar_may_have_changed(idle_lab, tmp_path, monkeypatch):
    idle_lab.simulate("data", participants=2)
    (old := tmp_path / "mixture.grammar").write_text("extends mixture\n# As it once was.\n")
    with monkeypatch.context() as earlier:
        earlier.setattr("lotfit.store.queue.submitting.ALGORITHM_VERSION", 1)
        idle_lab.fit("data", old, name="mine")
    assert idle_lab.fit("data", "mixture", name="mine").state == "queued"
    assert idle_lab.get_fit("mine@v1").state == "cancelled"


@pytest.mark.long
def test_old_fits_can_be_built_upon(servers, url, lab, tmp_path):
    fits = [lab.get_fit("exp1/finite"), lab.get_fit("sharper")]
    with Worker(url, servers.broker_url, tmp_path / "worker.log"):
        for fit in fits:
            assert fit.predict([5, 10, 15, 20]).hypotheses["members"][0] == (5, 10, 15, 20)
        studies = [
            lab.compare([fits[0], "exp1/recursive"], folds=2, name="again"),
            lab.power(fits[0], [20], name="power"),
            lab.design(
                fits, sets=1, targets=2, candidates=pd.DataFrame({"examples": ["6", "4 8"]}), replicates=2
            ),
            lab.recover(fit=fits[1], replicates=2),
            fits[0].extend(30),
        ]
        lab.wait(studies, WAIT)
        then = RETURNED["compare"]["summary"]["log_score"]
        assert studies[0].summary()["log_score"].tolist() == pytest.approx(then, abs=1e-4)
        assert "exp1/finite" in lab.report([*fits, *studies], tmp_path / "report").read_text()

        fresh = lab.fit("exp1", write_grammars(tmp_path)[0], **SMALL).wait(WAIT)
        assert lab.power(fresh, [20], name="power") != studies[1]
    assert lab.get_job(f"power@v{ALGORITHM_VERSION}").settings["fit"] == "exp1/finite@v1"


def test_unfinished_jobs_are_finished_with_their_own_settings(servers, tmp_path):
    url = load_as_released(servers.create_database(), "0007")
    execute(url, INTERRUPT)
    upgrade(url)
    means = json.loads((FIXTURES / "0007.json").read_text())["means"]["of ratings"]
    with Lab.connect(url) as lab:
        lab.get_job("cancelled").retry()
        with Worker(url, servers.broker_url, tmp_path / "worker.log"):
            lab.wait(lab.jobs().query("name != 'failed'")["name"], WAIT)
        assert lab.get_fit("of ratings").summary()["mean"].tolist() == pytest.approx(means, abs=0.1)
        queued = lab.get_fit("queued")
        assert queued.settings["intervals"] == "independent" and queued.chains()["draws"].tolist() == [20, 20]
        same = lab.fit("trials", write_grammars(tmp_path)[0], name="queued", **SMALL | {"warmup": 30})
        assert same != queued and same.settings["intervals"] == "participants"
