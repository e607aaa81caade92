"""When the suite runs as root, an ordinary user's start is tried here."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import lotfit
from lotfit.local.accounts import Account, is_root
from lotfit.local.programs import find_postgres, find_redis

pytestmark = pytest.mark.skipif(not is_root(), reason="every other test already runs unprivileged")

NOBODY = Account(65534, 65534)
SCRIPT = """
import psycopg
from lotfit.local.stack import Stack
stack = Stack()
try:
    stack.start(0)
    print(stack.home, *psycopg.connect(stack.database_url).execute("SELECT current_user").fetchone())
finally:
    stack.destroy()
"""


@pytest.fixture
def nobodys_options():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        NOBODY.own(Path(folder))
        libraries = [Path(lotfit.__file__).parents[1], sysconfig.get_path("purelib")]
        environment = {
            "HOME": folder,
            "PATH": f"{find_postgres()}:{find_redis().parent}:{os.defpath}",
            "PYTHONPATH": ":".join(map(str, libraries)),
        }
        yield NOBODY.popen_options() | {"env": environment}


@pytest.fixture
def python(nobodys_options):
    """An interpreter that finds this project's libraries without entering root's home."""
    system = shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath)
    for candidate in filter(None, [sys.executable, system]):
        command = ["env", candidate, "-c", "import lotfit, psycopg"]
        if subprocess.run(command, capture_output=True, **nobodys_options).returncode == 0:
            return candidate
    pytest.skip("an ordinary user cannot read this Python or its libraries")


@pytest.mark.parametrize("chosen", [None, "Zoë's data/" + "long" * 30])
@pytest.mark.needs_servers
def test_an_ordinary_user_gets_a_store(python, nobodys_options, chosen):
    environment = nobodys_options["env"]
    home = Path(environment["HOME"], chosen or ".local/share/lotfit")
    if chosen:
        environment["LOTFIT_HOME"] = str(home)
    output = subprocess.check_output([python, "-c", SCRIPT], text=True, **nobodys_options)
    assert output == f"{home} nobody\n"
    assert not home.exists()
