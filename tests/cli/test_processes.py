"""What only a real process shows: signals, pipes and terminals."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

LOTFIT = [sys.executable, "-m", "lotfit"]


@contextmanager
def on_terminal(*arguments):
    """Yield the process, and a function that reads its screen until some text appears or it ends."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    process = subprocess.Popen([*LOTFIT, *arguments], stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)

    def read(until=None):
        seen = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while not (until and until.encode() in seen) and (more := os.read(ours, 4096)):
                seen += more
        return seen.decode(errors="replace")

    try:
        yield process, read
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_ctrl_c_leaves_the_job_and_says_how_to_come_back(idle_cli, trials_file):
    idle_cli("import", trials_file, "--name", "exp")
    with on_terminal("fit", "exp", "--name", "[bold]mine", "--wait") as (process, read):
        assert "[bold]mine" in read(until="queued")
        process.send_signal(signal.SIGINT)
        screen = read()

        assert process.wait() == 130
    assert "lotfit wait '[bold]mine'" in screen
    assert "Traceback" not in screen
    assert idle_cli("jobs", "--json").json[0]["state"] == "queued"


def test_a_wide_table_is_split_to_fit_the_terminal(cli):
    columns = ", ".join(f"{1_000_000 + number} AS column_{number}" for number in range(20))
    with on_terminal("sql", f"SELECT 'one' AS label, {columns}") as (_, read):
        lines = re.sub(r"\x1b\[[\d;?]*\w", "", read()).splitlines()

    assert max(map(len, lines)) <= 80
    values = [value for line in lines if line.startswith("one") for value in line.split()[1:]]
    assert values == [str(1_000_000 + number) for number in range(20)]


def test_a_files_text_cannot_drive_the_terminal(offline_cli, tmp_path):
    (tmp_path / "odd.csv").write_text("set,target,response,\x1b]0;x\x07\n16,4,\x1b[2J,1\n")
    assert "\x1b" not in offline_cli("import", "odd.csv", "--name", "odd").refusal


def test_a_closed_pipe_is_quiet(cli):
    command = [*LOTFIT, "sql", "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write("SELECT generate_series(1, 100000) AS n")
        process.stdin.close()
        assert process.stdout.readline().strip() == "n"
        process.stdout.close()

        assert process.stderr.read() == ""
