import bz2
import csv
import gc
import gzip
import io
import random
import tempfile

import pytest

from cmgate.errors import ConfigError, DataError
from cmgate.tables.formats import regular
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.open_table import open_table

CLEAN = "id,label,pred,country\n01234,1,0,NA\n2,0,,Côte\n"
ROWS = [("01234", "1", "0", "NA"), ("2", "0", None, "Côte")]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
QUOTED = '"id","label","pred","country"\n"01234","1","0","NA"\n"2","0","","Côte"\n'
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(HEADER.encode())
    + gzip.compress((FIRST + SECOND).encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "titles": 'Report on the 5" model, by label\nModel:,v3,,\n\n,,,\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": f'{HEADER}\n{FIRST},,,\n  \n"","","",""\n{SECOND}\n,,,,,,\n',
    "blank lines": f"{HEADER}\n{FIRST},,,\n{SECOND}\n",
    "quoted": QUOTED,
    "spaced": CLEAN.replace(",", ", "),
    "spaced and quoted": QUOTED.replace(",", ", "),
    "separator after each line": CLEAN.replace("\n", ",\n"),
    "separator after the header": HEADER.replace("\n", ",\n") + FIRST + SECOND,
    "separator after each row": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "files joined": f"\ufeff{HEADER}{FIRST}\ufeff{HEADER}{SECOND}",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(form, put, read):
    assert read(put("t.csv", FORMS[form]), ["id", "label", "pred", "country"]).rows() == ROWS


@pytest.mark.parametrize("text", [CLEAN, QUOTED, FORMS["crlf"], FORMS["titles"], FORMS["mark"]])
def test_a_regular_file_is_scanned_in_place(text, put):
    (part,) = open_table(put("t.csv", text), ["label", "pred"]).parts(["label"])
    assert "t.csv" in part.frame.explain()
    assert "PROJECT 1/4" in part.frame.explain()
    assert part.rows == 2


def test_decimal_commas_do_not_hide_the_separator(put, read):
    assert read(put("t.csv", "label;score\n1;0,5\n")).rows() == [("1", "0,5")]


def test_without_a_wanted_name_the_likeliest_header_is_listed(put):
    table = open_table(put("t.csv", "Results, May\n\na;b;c\n1;2,5;3\n4;5,5;6\n"), ["label"])
    assert table.schema.names() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("3,1,0\n", "line 4 has 3 cells where 4"),
        ("3,Smith, J,1,0\n", "line 4 has 5 cells where 4"),
        ("3,Smith, J,1,\n", "line 4 has 5 cells where 4"),
        ('3,1,0,"U', "a quote on line 4"),
        ('3,1,0,"US\n4,1,1,US\n', "a quote on line 4"),
        ("3,1,0,\0\0\0\n", "zero bytes"),
        ("Total,1,0,\n", "looks like totals"),
    ],
)
def test_a_doubtful_row_is_refused_even_in_unused_columns(row, words, put, refusal):
    assert words in refusal(put("t.csv", CLEAN + row), ["id"])


def test_a_class_may_be_called_total(put, read):
    assert read(put("t.csv", "label,score\ntotal,0.1\ntax,0.2\ntotal,0.9\n")).height == 3


def test_a_row_of_units_is_refused_and_a_row_of_missing_values_is_not(put, read, refusal):
    assert "looks like units" in refusal(put("t.csv", "label,pred\n-,-\n" + "1,0\n" * 5))
    assert read(put("t.csv", "label,pred\nNA,NA\n" + "1,0\n" * 5)).height == 6


def test_rows_above_the_header_are_not_taken_for_titles(put, refusal):
    assert "line 1 looks like a row" in refusal(put("t.csv", "cat,cat\nlabel,pred\nrat,cat\n"))


def test_quotes_escaped_as_spark_does(put, read):
    frame = read(put("t.csv", 'label,text\n1,"say \\"hi\\", twice"\n0,C:\\dir\n'))
    assert frame["text"].to_list() == ['say "hi", twice', "C:\\dir"]


def test_stray_quotes_lose_no_rows(put, read):
    frame = read(put("t.csv", 'label,size\n1,5" disk\n2,none\n3,8" disk\n4,x\n'), ["label"])
    assert frame["label"].to_list() == ["1", "2", "3", "4"]


@pytest.mark.parametrize("texts", [['"Well', "so", 'then"'], ['"Hi" she said', "b", "c"]])
def test_quotes_in_unquoted_tsv_are_text(texts, put, read):
    name = put("t.tsv", "label\ttext\n" + "".join(f"1\t{text}\n" for text in texts))
    assert read(name)["text"].to_list() == texts


def test_a_repeated_name_matters_only_if_used_and_different(put, read, refusal):
    name = put("t.csv", "label,pred,label,x,x\n1,0,1,a,b\n")
    assert read(name, ["label", "pred"]).rows() == [("1", "0")]
    assert "2 columns named 'x'" in refusal(name, ["x"])


@pytest.mark.parametrize("padding", [0, 100_000])
def test_another_encoding_must_be_named(padding, put, read, refusal):
    name = put("t.csv", (HEADER + FIRST * padding + SECOND).encode("cp1252"))
    assert "--encoding" in refusal(name)
    assert read(name, encoding="cp1252").row(-1) == ROWS[1]


def test_a_mark_beats_the_named_encoding(put, read):
    assert read(put("t.csv", FORMS["utf-16"]), encoding="cp1252").rows() == ROWS


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_wrong_usage(encoding, put):
    with pytest.raises(ConfigError, match=encoding):
        open_table(put("t.csv", CLEAN), [], ReadOptions(encoding))


def test_cut_gzip_is_refused(put, refusal):
    assert "t.csv.gz" in refusal(put("t.csv.gz", FORMS["gzip"][:-6]))


def test_a_header_alone_has_no_rows(put, read):
    assert read(put("t.csv", HEADER)).shape == (0, 4)


def test_temporary_copies_go_with_the_table(put, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    table = open_table(put("t.csv.gz", FORMS["gzip"]), [])
    assert list((tmp_path / "tmp").iterdir())
    del table
    gc.collect()
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("seed", range(4))
def test_what_the_csv_module_writes_comes_back(seed, put, read, monkeypatch):
    monkeypatch.setattr(regular, "_BLOCK", 50)
    rng = random.Random(seed)
    pieces = ["a", "é", ",", '"', "\n", "\r\n", "b c", ";", "#"]
    for _ in range(25):
        rows = [
            ["x" + "".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(3)]
            for _ in range(rng.randrange(1, 30))
        ]
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(text, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"]))
        writer.writerows([["label", "pred", "country"], *rows])
        at = rng.randrange(3)
        frame = read(put("t.csv", text.getvalue()), [["label", "pred", "country"][at]])
        assert frame.to_series().to_list() == [row[at] for row in rows]


def test_any_text_is_read_as_the_csv_module_reads_it_or_refused(put, read):
    rng = random.Random(0)
    cells = ["a", "a", "b", "", '"c"', '"d,e"', '""', 'f"', '"', ",", "\n", "\r", '"\n"']
    accepted = 0
    for _ in range(300):
        body = "".join(",".join(rng.choices(cells, k=2)) + "\n" for _ in range(rng.randrange(1, 4)))
        try:
            frame = read(put("t.csv", "label,pred\n1,1\n" + body), ["pred"])
        except DataError:
            continue
        rows = [row for row in csv.reader(io.StringIO(body, newline="")) if "".join(row).strip()]
        assert frame["pred"].to_list()[1:] == [row[1] or None for row in rows], body
        accepted += 1
    assert accepted > 50


def test_a_header_is_found_by_names_whose_accents_are_decomposed(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "Export;of;today\na;b;c\nd;e;f\nre\u0301el,pre\u0301vu\n1,0\n", encoding="utf-8"
    )
    assert open_table(path, ["réel", "prévu"]).schema.names() == ["re\u0301el", "pre\u0301vu"]


def test_the_callers_limit_on_csv_cells_is_left_alone(put, read):
    limit, long = csv.field_size_limit(), "x" * 200_000
    assert read(put("t.csv", f'label,text\n1,{long}\n0,5" disk\n'))["text"][0] == long
    assert csv.field_size_limit() == limit < len(long)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "3,secret\n",
        CLEAN + "Total,31415,0,\n",
        "label,pred\nsecret,secret\n" + "1,0\n" * 5,
        CLEAN.encode() + b"secret\xff\n",
    ],
)
def test_quoted_cells_are_private(text, put, read):
    with pytest.raises(DataError, match=r"secret|31415") as caught:
        read(put("t.csv", text))
    assert "secret" not in caught.value.shareable
    assert "31415" not in caught.value.shareable


def test_an_empty_cell_of_tags_is_no_tags_in_text_alone(put):
    put("t/a.csv", "id,label,note\n1,,\n")
    put("t/b.parquet", {"id": ["2", "3"], "label": [None, "x"], "note": ["", None]})
    table = open_table("t", ["id", "label"], ReadOptions(tag_columns=("Label",)))
    found = [row for part in table.parts(["label", "note"]) for row in part.frame.collect().rows()]
    assert found == [("", None), (None, ""), ("x", None)]


def test_small_files_share_one_scan(put, read):
    for number in range(30):
        put(f"t/{number:02}.csv", f"label,pred\n{number},0" + "\n" * (number % 2))
    (part,) = open_table("t", ["label"]).parts(["label"])
    assert part.frame.explain().count("SCAN") == 1
    assert read("t")["label"].to_list() == [str(number) for number in range(30)]


@pytest.mark.parametrize("cell", ["a", '"a\nb,c\n"'])
def test_threads_find_what_one_would(cell, put, read, refusal, monkeypatch):
    monkeypatch.setattr(regular, "_BLOCK", 16)
    monkeypatch.setattr(regular, "_STRETCH_BLOCKS", 1)
    monkeypatch.setattr(regular.pl, "thread_pool_size", lambda: 4)
    rows = [f"{number},{cell}\n" for number in range(20)]
    assert read(put("t.csv", "".join(["label,pred\n", *rows]))).height == 20
    for at in range(1, 20):
        text = "".join(["label,pred\n", *rows[:at], "1\n", *rows[at:]])
        assert "has 1 cell where 2" in refusal(put("t.csv", text))
