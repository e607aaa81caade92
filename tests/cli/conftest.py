import json
from typing import NamedTuple

import pytest

from lotfit.cli import main

TRIALS = """participant,set,target,response,rt,condition
p1,16 8,4,1,500,A
p1,16 8,87,0,150,A
p2,16 8,4,1,600,B
p2,60,50,0,700,B
p3,16 8,4,0,800,A
p3,60,50,1,900,A
"""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def prose(self):
        """The output, however its lines were wrapped and its columns padded."""
        assert self.status == 0, self.err
        return " ".join(self.out.split())

    @property
    def refusal(self):
        assert (self.status, self.out) == (1, "")
        (message,) = self.err.splitlines()
        return message


@pytest.fixture
def offline_cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder. Its home is a file, so no store can start."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "no-home").touch()
    monkeypatch.setenv("LOTFIT_HOME", str(tmp_path / "no-home"))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Result(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def cli(offline_cli, store_url, monkeypatch):
    """The same, on the shared store."""
    monkeypatch.setenv("LOTFIT_DATABASE_URL", store_url)
    return offline_cli


@pytest.fixture
def idle_cli(offline_cli, new_store, monkeypatch):
    """The same, on an empty store with no worker."""
    monkeypatch.setenv("LOTFIT_DATABASE_URL", new_store())
    return offline_cli


@pytest.fixture
def trials_file(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text(TRIALS)
    return path
