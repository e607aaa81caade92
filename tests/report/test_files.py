import pytest

from lotfit import InputError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_writing_again_removes_only_the_last_reports_untouched_figures(lab, unfitted, read_page, tmp_path):
    own = {"notes.txt": b"mine", "report-final.pdf": b"mine too"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    edited, stale = read_page(lab.report([unfitted], tmp_path)).figures
    assert (tmp_path / stale).read_bytes().startswith(b"%PDF")
    (tmp_path / edited).write_bytes(b"touched up")

    figures = read_page(lab.report([unfitted], tmp_path, figure_format="PNG")).figures

    left = contents(tmp_path)
    assert [left.pop(name)[:4] for name in figures] == [b"\x89PNG"] * 2
    del left["report.html"]
    assert left == {**own, edited: b"touched up"}


def test_a_link_in_the_reports_place_is_not_written_through(lab, unfitted, tmp_path):
    (tmp_path / "thesis.html").write_text("mine")
    (tmp_path / "report.html").symlink_to("thesis.html")
    assert "lotfit report" in lab.report([unfitted], tmp_path).read_text(encoding="utf-8")
    assert (tmp_path / "thesis.html").read_text() == "mine"


@pytest.mark.parametrize("folder", ["file", "file/below", "taken", "x" * 300, "nul\0"])
def test_a_folder_that_cannot_be_written_is_named(lab, unfitted, tmp_path, folder):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "taken" / "report.html").mkdir(parents=True)
    with pytest.raises(InputError, match="Cannot write"):
        lab.report([unfitted], tmp_path / folder)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "report.html", "taken"]
