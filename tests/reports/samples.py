"""Synthetic results for the renderers' tests."""

import re
import shlex
from functools import cache

import numpy as np
import polars as pl

import cmgate
from cmgate.result.frames import CHECKS, FAIRNESS, MATRIX, SEGMENTS
from cmgate.result.run_result import RunResult

HOSTILE = [
    "<script>alert(1)</script> & <b>",
    "[bold red]x[/] [/nothing] :smile:",
    "a | b \\| c",
    "line\n::error::owned\r\n# Title",
    "\x1b[31mred\x1b]0;title\x07\x00\x9b",
    "::set-output name=a::b",
    "x" * 70 + "::error::folded " * 9,
    "##[error]owned ##vso[task.complete]",
    "@octocat #1 GH-2 https://example.com/a_b www.example.com",
    "=HYPERLINK(1)",
    "`@tick` ``` *a* _b_ ~~c~~ $d$ ![e](f) &amp;",
    "1. \u202egnp.exe \u2028 ]]> \"q\" 'r' {} \uffff",
    "---",
    "東京" * 30,
]
RUNBOOK = "https://example.com/runbook"


def assert_inert(report):
    """Nothing in it that a terminal or a CI runner would act on."""
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]", report)
    assert not re.search(r"^\s*::|##\w*\[", report, re.MULTILINE)


@cache
def table(rows=3000):
    """A model that is right on 9 rows in 10, but in Norway on only 6."""
    random = np.random.default_rng(0)
    country = random.choice(["US", "DE", "NO"], rows)
    label = random.integers(0, 2, rows)
    right = random.random(rows) < np.where(country == "NO", 0.6, 0.9)
    prediction = np.where(right, label, 1 - label)
    animals = np.array(["cat", "dog", "fox"])
    animal, other = random.choice(animals, (2, rows))
    guess = np.where(right, animal, other)
    return pl.DataFrame(
        {
            "country": country,
            "device": random.choice(["phone", "desktop"], rows),
            "label": label,
            "prediction": prediction,
            "champion": np.where(random.random(rows) < 0.85, label, 1 - label),
            "score": (prediction + random.random(rows)) / 2,
            "weight": random.random(rows) * 3,
            "animal": animal,
            "guess": guess,
            "junk": np.where(right, guess, "no idea"),
        }
    ).with_columns(tags=pl.concat_list("animal", "device"), tagged=pl.concat_list("guess"))


def gate(*checks, data=None, **settings):
    columns = {"label": "label", "prediction": "prediction"}
    config = {"columns": columns, "checks": list(checks), **settings}
    return cmgate.check(config, table() if data is None else data)


@cache
def kinds_of_run():
    by = ["country", ["country", "device"]]
    accuracy = {"metric": "accuracy", "by": "country", "min": 0.8}
    return {
        "passing": gate({"metric": "recall", "min": 0.5}, {"metric": "rows", "min": 100}),
        "failing": gate(
            accuracy | {"evidence": "significant"},
            {"metric": "f_beta", "beta": 2, "min": 0.9, "severity": "warn"},
            {"metric": "fpr", "by": "country", "max_gap": 0.1},
            {"metric": "recall", "segment": {"country": "XX"}, "min": 0.5},
            {"metric": "recall", "by": by[1], "min": 0.5, "min_support": 10_000},
            runbook=RUNBOOK,
        ),
        "paired": gate(
            {"metric": "recall", "by": "country", "max_regression": 0.01},
            baseline={"prediction": "champion"},
        ),
        "weighted": gate(
            accuracy, columns={"label": "label", "prediction": "prediction", "weight": "weight"}
        ),
        "junk": gate(
            accuracy, columns={"label": "animal", "prediction": "junk"}, invalid_predictions="wrong"
        ),
        "scores alone": gate(
            {"metric": "roc_auc", "min": 0.99}, columns={"label": "label", "score": "score"}
        ),
        "scored": cmgate.audit(table(), score="score", prediction="prediction", by=by),
        "fairness": cmgate.audit(table(), by="country", reference={"country": "US"}),
        "multiclass": cmgate.audit(table(), label="animal", prediction="guess", by=by),
        "multilabel": cmgate.audit(table(), label="tags", prediction="tagged", by="country"),
    }


@cache
def many_classes():
    """1,000 classes, each confused once with the next; but c7 with c8 40 times."""
    actual = [*range(1000), *range(1000), *[7] * 39]
    predicted = [*range(1000), *range(1, 1000), 0, *[8] * 39]
    rows = pl.DataFrame({"label": actual, "prediction": predicted})
    return cmgate.audit(rows.select(pl.format("c{}", name).alias(name) for name in rows.columns))


@cache
def many_segments():
    row = pl.int_range(100_000)
    rows = pl.select(shop=row // 2, label=row % 2, prediction=(row % 6 == 1).cast(pl.Int64))
    return gate({"metric": "recall", "by": "shop", "min": 0.8}, data=rows)


@cache
def two_countries_worse():
    """Of 30 countries, two lost 15 points. The rest gained and lost rows by chance alone."""
    random = np.random.default_rng(0)
    country = np.array([f"C{n % 30:02}" for n in range(30_000)])
    label = random.integers(0, 2, len(country))
    chances = {"champion": 0.9, "prediction": np.where(np.isin(country, ["C07", "C21"]), 0.75, 0.9)}
    models = {
        name: np.where(random.random(len(label)) < chance, label, 1 - label)
        for name, chance in chances.items()
    }
    rows = pl.DataFrame({"country": country, "label": label, **models})
    return cmgate.audit(rows, baseline_prediction="champion", by="country")


def confused(classes, rows=20_000):
    """A model that guesses on one row in five."""
    random = np.random.default_rng(0)
    label, guess = random.choice(classes, (2, rows))
    prediction = np.where(random.random(rows) < 0.8, label, guess)
    country = random.choice(["US", "DE", "NO"], rows)
    return pl.DataFrame({"label": label, "prediction": prediction, "country": country})


def summary(name, status, entries, **more):
    return {
        "name": name,
        "metric": "recall",
        "kind": "value",
        "by": [],
        "limit": {"min": 0.8},
        "allowed": [0.8, None],
        "evidence": "observed",
        "severity": "error",
        "line": 3,
        "status": status,
        "entries": entries,
        "worst": 0.6,
        "skipped_rows": 0,
        "too_small": 0,
        "notes": [],
        **more,
    }


def entry(check, status, value, country=None, **more):
    named = country is not None
    return {
        "check": check,
        "by": ["country"] * named,
        "values": [country] * named,
        "label": f"country={country}" if named else "overall",
        "value": value,
        "support": 30,
        "rows": 100,
        "status": status,
        "reason": f"Recall is {value}, against a minimum of 0.8, on 30 positives.",
        "shortfall": None if value is None else 0.8 - value,
        **more,
    }


def frame(schema, rows):
    """The columns that `rows` do not reach are null."""
    return pl.DataFrame([dict(zip(schema, row, strict=False)) for row in rows], schema=schema)


def everything(text="NO", runbook=RUNBOOK):
    """A failed run with every part of a result, and `text` wherever a user's words can appear."""
    names = ["overall", "country=US", f"country={text}"]
    command = shlex.join(["cmgate", "rows", "table.parquet", "--segment", names[2], "--cell", "fn"])
    explanation = {
        "confusions": [{"actual": text, "predicted": "ok", "count": 15, "share": 1.0}],
        "segments": [{"label": names[2], "errors": 12, "share": 0.8, "row_share": 0.5}],
        "shifts": [{"by": ["country"], "change": -0.05, "mix": -0.01, "within": -0.04}],
    }
    rates = {"precision": 0.9, "recall": 0.75, "f1": 0.818, "false_positive_rate": 0.036}
    return RunResult(
        status="fail",
        name=text,
        warnings=[text],
        run={
            "as_of": "2027-01-02T00:00:00Z",
            "inputs": [text],
            "version": "0",
            "runbook": runbook,
            "columns": {"label": text, "prediction": "flagged"},
            "confidence": 0.95,
            "task": "binary",
            "baseline": text,
            "paired": True,
            "focus": ["recall", "precision"],
        },
        rows={"evaluated": 200, "missing_label": 4, "invalid_prediction": 3},
        classes=["ok", text],
        positive=text,
        junk=[{"value": text, "count": 2}, {"value": None, "count": 1}],
        segments=frame(
            SEGMENTS,
            [
                (0, [], [], names[0], 200, 60, 4, 3),
                (1, ["country"], ["US"], names[1], 100, 30, 0, 0),
                (2, ["country"], [text], names[2], 100, 30, 4, 3),
            ],
        ),
        metrics=pl.DataFrame(
            {
                "accuracy": [0.9, 0.95, 0.85],
                "precision": [0.9, 0.931, None],
                "recall": [0.75, 0.9, 0.6],
                "f_beta@2": [0.776, 0.906, 0.638],
                "roc_auc": [0.939, 0.97, 0.9],
            }
        ),
        intervals=pl.DataFrame({"recall": [[0.621, 0.853], [0.735, 0.979], [0.406, 0.773]]}),
        undefined=pl.DataFrame({"precision": [None, None, "nothing was predicted positive"]}),
        baseline=pl.DataFrame(
            {"recall": [0.8, 0.8, 0.8], "fixed": [7, 5, 2], "broken": [11, 1, 10]}
        ),
        changes=pl.DataFrame({"recall": [[-0.09, -0.01], [-0.02, 0.22], [-0.35, -0.05]]}),
        cells=frame(
            MATRIX,
            [(0, "ok", "ok", 135), (0, "ok", text, 5), (0, text, "ok", 15), (0, text, text, 45)],
        ),
        per_class=pl.DataFrame(
            {
                "id": pl.Series([0, 0], dtype=pl.UInt32),
                "class": ["ok", text],
                "support": [140, 60],
                "precision": [0.9, 0.9],
                "recall": [0.964, 0.75],
                "f1": [0.931, 0.818],
            }
        ),
        fairness=frame(FAIRNESS, [(1, 1, "recall", 0.9, 0, 1), (2, 1, "recall", 0.6, -0.3, 0.667)]),
        checks=pl.DataFrame(
            [
                entry(0, "pass", 0.9, "US"),
                entry(0, "fail", 0.6, text, errors=12, command=command),
                entry(1, "waived", 0.75),
                entry(2, "warn", 0.75, reason=text, **{"class": text}),
            ],
            schema=CHECKS,
        ),
        summary=[
            summary(
                "recall by country",
                "fail",
                {"pass": 1, "fail": 1},
                by=["country"],
                notes=[text],
                explanation=explanation,
            ),
            summary("old", "waived", {"waived": 1}),
            summary(text, "warn", {"warn": 1}),
        ],
        waivers=[
            {
                "check": "old",
                "segment": None,
                "until": "2027-03-01",
                "reason": text,
                "expired": False,
                "waived": 1,
            },
            {
                "check": text,
                "segment": {"country": text},
                "until": "2026-03-01",
                "reason": "retraining",
                "expired": True,
                "waived": 0,
            },
        ],
        cutoffs=[
            {"cutoff": 0.25, **rates, "cost": 1.5, "marks": ["best F1", "lowest cost"]},
            {"cutoff": 0.5, **rates, "cost": 2.25, "marks": []},
        ],
    )


def discovered(text="NO"):
    finding = {
        "segment": {"country": text, "device": None},
        "rows": 1000,
        "value": 0.3,
        "rest": 0.1,
    }
    check = "- metric: error_rate\n  segment: {country: NO, device: null}\n  max: 0.15"
    return RunResult(
        status="pass",
        rows={"evaluated": 200_000, "missing_label": 0, "invalid_prediction": 0},
        search={
            "metric": "error_rate",
            "against_baseline": False,
            "depth": 2,
            "columns": ["country", "device"],
            "skipped": {text: "an id"},
            "candidates": 254,
        },
        findings=[{**finding, "p_value": 2e-60, "excess": 200.0, "check": check}],
    )
