import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmgate
from cmgate.reports import render
from cmgate.reports.names import plain_text, short_names


@pytest.mark.parametrize(
    ("stored", "plain"),
    [
        ("age=>=65", "age ≥ 65"),
        ("age=<-1.5, plan=<25", "age < -1.5, plan=<25"),
        ("0.1 in age=[25, 45) against", "0.1 in 25 ≤ age < 45 against"),
        ("page=[1e-05, 2)", "1e-05 ≤ page < 2"),
        ("age=(missing)", "age=(missing)"),
    ],
)
def test_ranges_read_plainly(stored, plain):
    assert plain_text(stored, ["age", "page"]) == plain


def test_commands_and_formats_for_machines_keep_the_stored_names():
    data = pl.DataFrame({"label": 1, "prediction": [1, 0], "age": [30, 70]})
    checks = [{"metric": "accuracy", "by": "age", "min": 0.5}]
    columns = {"label": "label", "prediction": "prediction"}
    result = cmgate.check({"columns": columns, "bins": {"age": [65]}, "checks": checks}, data)
    for name in ("text", "markdown", "html", "notebook"):
        assert "age ≥ 65" in render(name, result)
    for name in ("json", "junit", "prometheus", "csv"):
        assert "age=>=65" in render(name, result).replace("&gt;", ">").replace('":"', "=")


def test_a_shared_start_goes_first():
    names = [f"Electronics > Computers > {kind}" for kind in ("Laptops", "Lamps", "Mice")]
    assert short_names(names, 20) == ["…Laptops", "…Lamps", "…Mice"]
    assert short_names(names, 40) == names


@settings(derandomize=True, database=None)
@given(st.sets(st.lists(st.sampled_from(["long words ", "a", "b", " > "])).map("".join)))
def test_short_names_are_short_and_distinct(names):
    short = short_names(sorted(names), 12)
    assert len(set(short)) == len(names)
    assert all(len(name) <= 16 for name in short)
