"""Each breach's command prints the rows that it promises, and they are the right ones."""

import os
import shlex
import subprocess
import sys

import polars as pl
import pytest

import cmgate
from cmgate.metrics.registry import METRICS
from cmgate.reports import View, render

label, predicted, old = pl.col("label") == 1, pl.col("prediction") == 1, pl.col("old") == 1
wrong, norway = label != predicted, pl.col("country") == "NO"
ANIMALS = {"label": "animal", "prediction": "said"}
TAGS = {"label": "tags", "prediction": "tagged"}


def ids(rows):
    return sorted(row["id"] for row in rows)


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"metric": "recall", "min": 1}, label & ~predicted),
        ({"metric": "precision", "min": 1}, ~label & predicted),
        ({"metric": "fpr", "max": 0}, ~label & predicted),
        ({"metric": "recall", "class": 0, "min": 1}, ~label & predicted),
        ({"metric": "accuracy", "min": 1}, wrong),
        ({"metric": "f1", "min": 1}, wrong),
        ({"metric": "selection_rate", "max": 0}, predicted),
        ({"metric": "rows", "min": 1e6}, pl.lit(True)),
        ({"metric": "recall", "by": "country", "min": 0.75}, norway & label & ~predicted),
        ({"metric": "recall", "by": "country", "max_gap": 0.01}, norway & label & ~predicted),
        ({"metric": "error_rate", "by": "country", "max_ratio": 1.1}, norway & wrong),
        ({"metric": "accuracy", "by": "country", "reference": "US", "max_gap": 0.1},
         norway & wrong),
        ({"metric": "accuracy", "segment": {"device": None}, "min": 1},
         pl.col("device").is_null() & wrong),
        ({"metric": "recall", "max_regression": 0}, label & ~predicted & old),
        ({"metric": "precision", "max_regression": 0}, wrong & (old == label)),
        ({"metric": "selection_rate", "max_change": 0}, predicted != old),
    ],
)  # fmt: skip
def test_the_rows_behind_a_breach(table, judge, follow, check, expected):
    (rows,) = follow(judge([check], baseline={"prediction": "old"}))
    assert ids(rows) == table.filter(expected)["id"].to_list()


@pytest.mark.parametrize(
    ("task", "columns", "baseline"),
    [
        ("binary", {"label": "label", "prediction": "prediction", "score": "score"}, "old"),
        ("multiclass", ANIMALS | {"weight": "w"}, "old_said"),
        ("multilabel", TAGS, "old_tagged"),
    ],
)
def test_every_metric_counts_what_its_command_prints(table, judge, task, columns, baseline):
    provided = {"prediction"} | ({"score", "probabilities"} if "score" in columns else set())
    checks = [
        {"metric": m.name, "name": m.name, "segment": {"country": "NO"}}
        | ({"class": "dog"} if m.level == "class" and task != "binary" else {})
        | ({m.parameter.name: 0.5} if m.parameter else {})
        | ({"max_change": 0} if at % 2 else {"max": max(m.range[0], -1)})
        for at, m in enumerate(METRICS)
        if task in m.tasks and m.needs <= provided
    ]
    roles = {"prediction": baseline} | ({"score": "old_score"} if "score" in columns else {})
    result = judge(checks, columns=columns, baseline=roles, derive={"old_score": "score * 0.9"})
    failed = result.checks.filter(status="fail")
    assert failed.height > len(checks) / 2
    for at, errors in failed.select("check", "errors").iter_rows():
        name = result.summary[at]["name"]
        assert cmgate.rows(config="gate.yaml", check=name).collect().height == errors, name


@pytest.mark.parametrize(("columns", "baseline"), [(ANIMALS, "old_said"), (TAGS, "old_tagged")])
def test_classes_and_limits_of_one_check_each_get_their_rows(
    table, judge, follow, columns, baseline
):
    limits = {"min": 1, "max_change": 0, "max_gap": 0, "exclude": {"country": "DE"}}
    check = {"metric": "f1", "per_class": True, "by": "country", **limits}
    result = judge([check], columns=columns, baseline={"prediction": baseline})
    assert len(follow(result)) == 15


@pytest.mark.parametrize("columns", [ANIMALS, TAGS, {"label": "label", "prediction": "prediction"}])
def test_invalid_predictions_are_errors_and_unlabelled_rows_count_only_in_rates(
    table, judge, follow, columns
):
    actual, said = columns["label"], columns["prediction"]
    junk = {"said": pl.lit("?"), "tagged": pl.lit(["cat", "?"]), "prediction": pl.lit(9)}[said]
    table.with_columns(
        pl.when(pl.col("id") % 7 > 0).then(actual),
        pl.when(pl.col("id") % 5 > 1).then(said).when(pl.col("id") % 5 == 1).then(junk),
    ).write_parquet("t.parquet")
    checks = [
        {"metric": "invalid_rate", "max": 0},
        {"metric": "selection_rate", "per_class": True, "max": 0},
        {"metric": "f1_macro", "min": 1},
        {"metric": "f1", "per_class": True, "min": 1},
    ]
    follow(judge(checks, columns=columns, invalid_predictions="wrong", max_missing_labels=0.5))


def test_a_model_that_predicts_no_positives_shows_its_misses(table, judge, follow):
    table.with_columns(prediction=0).write_parquet("t.parquet")
    (rows,) = follow(judge([{"metric": "precision", "min": 0.5}]))
    assert ids(rows) == table.filter(label)["id"].to_list()


def test_scores_alone_give_all_rows_worst_first(table, judge, follow):
    result = judge([{"metric": "roc_auc", "min": 1}], columns={"label": "label", "score": "score"})
    (rows,) = follow(result)
    misses = [abs(row["label"] - row["score"]) for row in rows]
    assert misses == pytest.approx(sorted(misses, reverse=True))
    assert len(rows) == table.height


def test_aggregated_rows_add_up_to_the_errors(table, judge, follow):
    counted = table.group_by("country", "label", "prediction").agg(n=pl.len() * 10_000_000_000.0)
    pl.concat([counted, counted.with_columns(n=0.0)]).write_parquet("t.parquet")
    columns = {"label": "label", "prediction": "prediction", "count": "n"}
    (rows,) = follow(judge([{"metric": "recall", "min": 1}], columns=columns), count="n")
    assert len(rows) == 3


def test_flags_and_the_time_of_the_run_are_repeated(table, judge, follow):
    day = pl.date(2026, 1, 1) + pl.duration(days=pl.col("id") % 20)
    table.drop("label").with_columns(day=day).write_parquet("-p.parquet")
    table.filter(label).select("id", "label").write_csv("labels.csv")
    table.select("id", prediction="old").write_parquet("old.parquet")
    settings = {
        "data": "-p.parquet",
        "as_of": "2026-01-15",
        "id": "id",
        "classes": [0, 1],
        "where": "country <> 'DE'\n-- a comment",
        "derive": {"twice": "age * 2"},
        "bins": {"twice": [70, 100.5]},
        "baseline": "old.parquet",
        "label_table": "labels.csv",
    }
    result = judge(
        [{"metric": "accuracy", "by": "twice", "min": 1, "max_regression": 0}],
        settings,
        window={"column": "day", "last": "7d"},
        label_table={"path": "elsewhere.csv", "fill_missing": 0},
        where="age > 20",
    )
    found = follow(result)
    assert result.checks.filter(status="fail")["check"].n_unique() == 2
    assert set(found[0][0]) == {*table.columns, "day", "prediction (baseline)"}


@pytest.mark.parametrize(("where", "pinned"), [("age > 1", False), ("now() > '2020-01-01'", True)])
def test_the_time_is_pinned_only_where_it_matters(table, judge, where, pinned):
    command = judge([{"metric": "recall", "min": 1}], where=where).checks["command"][0]
    assert ("--as-of" in command) == pinned


def test_a_waived_breach_keeps_its_command(table, judge, follow):
    waiver = {"check": "r", "until": "2999-01-01", "reason": "x", "segment": {"country": "NO"}}
    result = judge([{"metric": "recall", "name": "r", "by": "country", "min": 1}], waivers=[waiver])
    assert len(follow(result)) == 3


def test_no_command_where_none_could_work(table, judge, monkeypatch):
    check = {"metric": "recall", "min": 1}
    gate = {"columns": {"label": "label", "prediction": "prediction"}, "checks": [check]}
    monkeypatch.setenv("AN_API_TOKEN", "hunter2hunter2")
    results = [
        cmgate.check(gate, "t.parquet"),
        judge([check], {"data": table}),
        judge([check], {"confidence": 0.9}),
        judge([check], {"where": "country <> 'hunter2hunter2'"}),
        judge([check | {"segment": {"country": "Atlantis"}}]),
    ]
    for result in results:
        assert result.checks.select("status", "command", "errors").row(0) == ("fail", None, None)
    assert results[0].summary[0]["explanation"]["confusions"]


def test_standard_input_has_no_command(table, judge, cli):
    judge([{"metric": "recall", "min": 1}])
    done = cli("check", "gate.yaml", "-", input=table.select("label", "prediction").write_csv())
    assert done.returncode == 1
    assert "cmgate rows" not in done.stdout


HOSTILE = [
    "it's",
    '"quoted"',
    "two\nlines",
    "\x1b[31mred\x00",
    "-dash",
    "a=b,c",
    "null",
    "(missing)",
    None,
    "##[error]x ::stop::",
    "$(touch owned) `touch owned` !x \\",
    "é\u202e\u200d😀",
]


@pytest.fixture
def hostile(judge):
    """Each value has a different number of errors."""
    values = [value for at, value in enumerate(HOSTILE, 1) for _ in range(at)]
    frame = pl.DataFrame({"-a=b": [*values, "ok"]}).with_columns(
        label=1, prediction=pl.col("-a=b").eq_missing("ok")
    )
    frame.write_parquet("t.parquet")
    return judge([{"metric": "recall", "name": "-it's ##[x]", "by": "-a=b", "min": 1}])


def test_hostile_values_find_their_own_rows(hostile, follow):
    found = {rows[0]["-a=b"]: len(rows) for rows in follow(hostile)}
    assert found == {value: at for at, value in enumerate(HOSTILE, 1)}


def test_printed_commands_survive_bash(hostile):
    """Bash hands each command's words back, for the test above has run those."""
    report = render("text", hostile, View(top=50))
    printed = [line.strip() for line in report.splitlines() if line.strip().startswith("cmgate ")]
    script = "cmgate() { printf '%s\\0' cmgate \"$@\"; echo; }\n" + "\n".join(printed)
    heard = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    commands = hostile.checks["command"].drop_nulls()
    assert sorted(line.split("\0")[:-1] for line in heard.stdout.split("\n")[:-1]) == sorted(
        map(shlex.split, commands)
    )
    assert "##[" not in report
    assert not os.path.exists("owned")

    real = next(line for line in printed if "two" in line)
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    piped = ["bash", "-c", f"{real} | tail -n +2 | wc -l"]
    done = subprocess.run(piped, capture_output=True, env=os.environ | {"PATH": path})
    assert int(done.stdout) == 3
