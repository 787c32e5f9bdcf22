import io
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from cmgate.tables.formats import excel

TABLE = [["label", "pred"], [1, 0], [0, 0]]


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("name", ["t.xlsx", "no ending"])
def test_cells_read_as_their_export(name, put, read):
    rows = [
        ["Scores of May"],
        [],
        [None, "label", "pred", "score", "zip", "day", "at", "hour"],
        [None, 1, True, 0.1234567890123, "01234", date(2026, 1, 2), datetime(2026, 1, 2), time(9)],
        [],
        [None, "NA", "#N/A", 1e-12, "1.10", "#DIV/0!", datetime(2026, 1, 2, 3, 4), 'a, "b"\nc'],
    ]
    assert read(put(name, workbook(scores=rows))).drop("column_1").rows() == [
        ("1", "true", "0.1234567890123", "01234", "2026-01-02", "2026-01-02 00:00:00", "09:00:00"),
        ("NA", "#N/A", "1e-12", "1.10", "#DIV/0!", "2026-01-02 03:04:00", 'a, "b"\nc'),
    ]


def test_the_sheet_with_the_needed_columns_is_read(put, read):
    sheets = {
        "notes": [["label", "means"], [1, "fraud"]],
        "empty": [],
        "old": TABLE[:2],
        "new": TABLE,
    }
    assert read(put("t.xlsx", workbook(["old"], **sheets))).rows() == [("1", "0"), ("0", "0")]


def test_two_sheets_of_predictions_are_refused(put, refusal):
    assert "'may', 'june' all have" in refusal(put("t.xlsx", workbook(may=TABLE, june=TABLE)))


def test_a_row_of_totals_is_refused(put, refusal):
    assert "looks like totals" in refusal(put("t.xlsx", workbook(s=[*TABLE, ["Total", 0]])))


def test_what_is_no_workbook_is_named(put, refusal):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("t.csv", "label,pred\n")
    assert "a zip archive" in refusal(put("t.zip", archive.getvalue()))
    assert "damaged" in refusal(put("t.xlsx", workbook(s=TABLE)[:-30]))
    assert "t.xls" in refusal(put("t.xls", b"\xd0\xcf\x11\xe0...."))
    assert "sheets are empty" in refusal(put("t.xlsx", workbook(s=[])))


def test_without_the_extra(put, refusal, monkeypatch):
    monkeypatch.setattr(excel, "find_spec", lambda name: None)
    assert "cmgate[excel]" in refusal(put("t.xlsx", workbook(s=TABLE)))
