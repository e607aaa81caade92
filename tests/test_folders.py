"""A folder gets all of its new files or none."""

import signal
import sys
from itertools import count

import pytest

from lotfit import InputError
from lotfit.folders import drafting

OLD = {"a": "old", "mine": "mine", "results/1/b": "old", "results/2/b": "old"}
NEW = {"a": "new", "c": "new", "results/1/b": "new", "results/3/b": "new"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("moment", ["call", "return"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_at_any_move_leaves_the_folder_as_it_was(tmp_path, number, moment):
    def interrupt(frame, event, _):
        if (event, frame.f_code.co_name) == (moment, "rename") and next(moves) == last:
            signal.getsignal(number)(number, frame)

    fill(tmp_path, OLD)
    usual = signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    try:
        for last in count():  # noqa: B007
            moves = count()
            sys.setprofile(interrupt)
            try:
                with drafting(tmp_path, ["results/2/b"]) as draft:
                    fill(draft, NEW)
                break
            except (KeyboardInterrupt, SystemExit):
                assert contents(tmp_path) == OLD and len(list(tmp_path.iterdir())) == 3
    finally:
        sys.setprofile(None)
        signal.signal(number, usual)
    assert last == 7 and contents(tmp_path) == NEW | {"mine": "mine"}
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["1", "3"]


def test_a_folder_in_a_files_place_stops_it_all(tmp_path):
    fill(tmp_path, {"a": "old", "c/mine": "mine"})
    with pytest.raises(InputError, match="a folder has that name"), drafting(tmp_path) as draft:
        fill(draft, NEW)
    assert contents(tmp_path) == {"a": "old", "c/mine": "mine"}
