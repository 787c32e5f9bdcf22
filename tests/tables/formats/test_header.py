"""Headers that are missing, numeric, repeated or one cell short."""

import io

import numpy as np
import polars as pl
import pytest

from cmgate.errors import DataError
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.open_table import open_table

BODY = "0,61,south\n1,56,north\n0,47,south\n1,51,south\n1,33,north\n"
ROWS = [tuple(line.split(",")) for line in BODY.splitlines()]
NAMES = ("label", "age", "region")


def rows(data, names, **options):
    table = open_table(data, names, ReadOptions(**options))
    parts = table.parts(names)
    frame = pl.concat(part.frame.collect() for part in parts)
    assert frame.height == sum(part.rows for part in parts)
    return frame.rows()


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "\ufeff" + BODY,
        "\n" + BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r"),
        *(BODY.replace(",", separator) for separator in ("\t", ";", " ", ", ")),
        "label,age,region\n" + BODY,
        "region,label,age\n" + "".join(f"{c},{a},{b}\n" for a, b, c in ROWS),
    ],
)
def test_header_names_the_columns_of_a_file_that_has_none(text, put):
    assert rows(put("t.csv", text), NAMES, header=NAMES) == ROWS


def test_a_folder_without_headers_or_endings(put):
    put("out/a.csv.out", BODY)
    put("out/b.csv", BODY)
    put("out/notes.txt", "Scored on Monday, by hand.\n")
    assert rows("out", NAMES, header=NAMES) == ROWS * 2


@pytest.mark.parametrize(
    ("text", "header", "words"),
    [
        (BODY, NAMES[:2], "has 3 cells, but `header` names 2"),
        (BODY, (*NAMES, "x"), "has 3 cells, but `header` names 4"),
        ("truth,years,where\n" + BODY, NAMES, "looks like a header"),
    ],
)
def test_a_header_that_does_not_fit(text, header, words, put):
    with pytest.raises(DataError, match=words):
        rows(put("t.csv", text), header, header=header)


@pytest.mark.parametrize("text", [BODY, "south,north\nnorth,north\nsouth,south\n"])
def test_a_missing_header_is_suspected(text, put, read):
    with pytest.raises(DataError, match=r"header may be missing.*--header") as caught:
        read(put("t.csv", text))
    assert "south" not in caught.value.shareable


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(
    ("names", "body"),
    [
        (("0", "1"), ["0,1", "1,1", "0,1"]),
        (("0", "1"), ["0,1", "0,1"]),
        (("1", "2"), ["0,0", "1,2"]),
        (("a", "b"), ["a,b", "b,a", "a,b"]),
    ],
)
def test_rows_that_spell_the_header_count_if_they_could_be_data(names, body, quote, put):
    cells = [tuple(line.split(",")) for line in body]
    text = "".join(f"{quote}{a}{quote},{quote}{b}{quote}\n" for a, b in [names, *cells])
    assert rows(put("t.csv", text), names) == cells
    assert rows(put("t.csv", text.replace("\n", "\r")), names) == cells


@pytest.mark.parametrize("header", ["label,age,region", "0,1,2", "label,0,1"])
def test_the_headers_of_joined_files_are_skipped(header, put):
    assert rows(put("t.csv", f"{header}\n{BODY}" * 2), header.split(",")) == ROWS * 2


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(("quote", "row_name"), [('"', '"r{}"'), ('"', "{}"), ("", "{}")])
def test_row_names_of_r(quote, row_name, separator, put):
    lines = [[f"{quote}{name}{quote}" for name in NAMES]]
    lines += [[row_name.format(at), *row] for at, row in enumerate(ROWS, 1)]
    text = "".join(separator.join(line) + "\n" for line in lines)
    assert rows(put("t.txt", text), NAMES) == ROWS


@pytest.mark.parametrize("header", ["id,label,score", "label,pred,score"])
def test_a_stray_separator_in_every_row_is_not_taken_for_row_names(header, put, refusal):
    firsts = range(5) if header.startswith("id") else [0, 1, 1, 0, 1]
    body = "".join(f"{first},1,0,75\n" for first in firsts)
    assert "line 2 has 4 cells where 3" in refusal(put("t.csv", f"{header}\n{body}"))


@pytest.mark.parametrize("separator", [" ", ","])
def test_savetxt_of_numpy(separator, put):
    text = io.StringIO()
    np.savetxt(text, np.eye(2), "%d", separator, header=f"label{separator}pred")
    assert rows(put("t.txt", text.getvalue()), ["label", "pred"]) == [("1", "0"), ("0", "1")]


def test_a_header_longer_than_the_first_block(put):
    names = [f"{at:060}x" for at in range(20_000)] + ["label"]
    text = ",".join(names) + "\n" + ("0," * 20_000 + "1\n") * 3
    assert rows(put("t.csv", text), ["label"]) == [("1",)] * 3
