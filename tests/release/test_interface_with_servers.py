"""The parts of the release's interface that need a store are all still there."""

import json

import pytest

from tests.release import interface
from tests.release.additions import assert_only_additions

RELEASE = json.loads(interface.SNAPSHOT.read_text())


@pytest.fixture(scope="module")
def today(servers, tmp_path_factory):
    return interface.with_servers(servers, tmp_path_factory.mktemp("interface"))


@pytest.mark.parametrize("part", RELEASE["with servers"])
def test_only_additions(today, part):
    assert_only_additions(RELEASE["with servers"][part], today[part])


@pytest.mark.needs_servers
def test_the_demo_has_only_additions(tmp_path):
    assert_only_additions(RELEASE["demo"], interface.of_the_demo(tmp_path))
