"""The parts of the release's interface that need no server are all still there."""

import json

import pytest

from tests.release import interface
from tests.release.additions import assert_only_additions

RELEASE = json.loads(interface.SNAPSHOT.read_text())


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return interface.without_servers(tmp_path_factory.mktemp("interface"))


@pytest.mark.parametrize("part", [part for part, pinned in RELEASE["without servers"].items() if pinned])
def test_only_additions(today, part):
    assert_only_additions(RELEASE["without servers"][part], today[part])


def test_the_snapshot_has_the_json_of_every_command_that_prints_it():
    commands = RELEASE["without servers"]["commands"]
    lines = [f"lotfit {line} " for part in RELEASE.values() for line in part["json"]]
    printing = [name for name, command in commands.items() if "--json" in command["flags"]]
    assert printing
    assert [name for name in printing if not any(line.startswith(f"{name} ") for line in lines)] == []
