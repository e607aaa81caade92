"""The released script gets its stored results even from a lotfit that would read and compute otherwise."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lotfit
from lotfit import InputError, Lab
from lotfit.reading import roles
from tests.release.released_script import SMALL, invented_trials, write_grammars
from tests.release.test_released_script import check_rerun, released_store
from tests.support.workers import Worker

ROOT = Path(__file__).parents[2]

# By file: a piece of today's source, and what the later release adds before it.
ADDITIONS = {
    "version.py": ("ALGORITHM_VERSION = ", "ALGORITHM_VERSION = 1 + "),
    "specs/settings.py": ("    refine: bool", "    thinning: int = 1\n    refine: bool"),
    "specs/fit.py": ("    target_accept: float", "    thinning: int = 0\n    target_accept: float"),
    "reading/roles.py": ('"trial": "trial ', '"trial": "position trial '),
}


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """The variables under which lotfit has a new algorithm version, a new setting and a new column role."""
    copy = shutil.copytree(Path(lotfit.__file__).parent, tmp_path_factory.mktemp("later") / "lotfit")
    for name, (old, new) in ADDITIONS.items():
        source = (copy / name).read_text()
        assert source.count(old) == 1, name
        (copy / name).write_text(source.replace(old, new))
    return {"PYTHONPATH": f"{copy.parent}{os.pathsep}{ROOT}"}


def run_later(later, statements, url, folder):
    """Return the messages."""
    start = "import pathlib, sys\nfrom tests.release.test_released_script import *\n"
    start += "url, folder = sys.argv[1], pathlib.Path(sys.argv[2])\n"
    command = [sys.executable, "-P", "-c", start + statements, url, folder]
    done = subprocess.run(command, env=os.environ | later, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_later_release_returns_what_is_stored_and_says_so(later, servers, tmp_path):
    said = run_later(later, "check_rerun(url, folder)", released_store(servers), tmp_path)
    for kind, name in [
        *(("dataset", name) for name in ("exp1", "exp2", "pilot", "from finite", "replica")),
        *(("fit", name) for name in ("exp1/finite", "pilot/recursive", "noisy", "longer", "sharper")),
        *(("comparison", name) for name in ("exp1/comparison", "noise or not")),
        *(("recovery", name) for name in ("recovery/finite", "recovered")),
        ("search", "space"),
    ]:
        assert f"This is the stored {kind} {name!r}" in said


def test_a_later_release_builds_on_old_fits(later, servers, tmp_path):
    url = released_store(servers)
    with Worker(url, servers.broker_url, tmp_path / "worker.log", **later):
        said = run_later(later, "check_old_fits(url, folder)", url, tmp_path)
    assert "'exp1/finite' has algorithm version 1, so its chains cannot go on" in said


def test_under_a_new_name_it_is_done_the_new_way(later, servers, tmp_path):
    url, (finite, _) = released_store(servers), write_grammars(tmp_path)
    invented_trials(range(12)).to_csv(tmp_path / "ratings.csv", index=False, lineterminator="\n")
    statements = (
        "lab = Lab.connect(url)\nlab.import_data(folder / 'ratings.csv', 'again', domain=20)\n"
        f"lab.fit('exp1', {str(finite)!r}, name='anew', **{SMALL})"
    )
    assert "This is the stored" not in run_later(later, statements, url, tmp_path)
    with Lab.connect(url) as lab:
        jobs = lab.jobs().set_index("name")
        assert jobs.loc["anew", "algorithm_version"] > jobs.loc["exp1/finite", "algorithm_version"]
        assert jobs.loc["anew", "state"] == "queued"
        query = "SELECT DISTINCT dataset FROM trials WHERE attributes ? 'position'"
        assert {"exp1", "again"} & set(lab.sql(query)["dataset"]) == {"exp1"}


def test_an_import_is_repeated_even_if_a_new_role_would_refuse_it(servers, tmp_path, monkeypatch):
    # The column `negatives` of the released script holds sets, which are no response times.
    monkeypatch.setitem(roles._USUAL_ROLE, "negatives", "rt")
    url = released_store(servers)
    check_rerun(url, tmp_path)
    with Lab.connect(url) as lab, pytest.raises(InputError, match="negatives"):
        lab.import_data(tmp_path / "ratings.csv", "again", domain=20)


def test_other_data_or_settings_are_no_repeat(servers, tmp_path, monkeypatch):
    monkeypatch.setitem(roles._USUAL_ROLE, "position", "trial")
    with Lab.connect(released_store(servers)) as lab:
        with pytest.raises(InputError, match="exp2"):
            lab.import_data(invented_trials(range(12, 21)), "exp2", domain=20)
        with pytest.raises(InputError, match="'noisy' is taken"):
            lab.fit("exp1", write_grammars(tmp_path)[0], name="noisy", alpha="fit", **SMALL)
