import openpyxl
import pytest


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write_workbook


@pytest.fixture
def decoded():
    def decoded(table):
        """Each row as (participant, the stimulus's code, target, yes, total)."""
        ids = (*table.participants, None)
        return [
            (ids[row.participant], table.stimuli[row.stimulus].code, row.target, row.yes, row.total)
            for row in table.rows.itertuples()
        ]

    return decoded
