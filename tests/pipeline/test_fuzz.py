"""Random gates on awkward tables end in a result or a clear error, and every result renders.

Set CMGATE_FUZZ to the number of seeds for a longer run.
"""

import datetime as dt
import json
import os
import random
import re
from decimal import Decimal

import polars as pl
import pytest

import cmgate
from cmgate import ConfigError, DataError, Result
from cmgate.gate.load import load_gate
from cmgate.metrics.registry import SPELLINGS
from cmgate.reports import FORMATS, View, render

SEEDS = range(int(os.environ.get("CMGATE_FUZZ", "3")))
POOLS = {
    "bit": [0, 1],
    "one": [1],
    "flag": [True, False],
    "three": ["a", "b", "c"],
    "untidy": ["a", " a", "B", "", None, "##[x]\n", "'"],
    "gappy": [0.0, 1.0, 1.0, 0.0, None, float("nan")],
    "chance": [0.0, 0.1, 0.5, 0.9, 1.0],
    "real": [-3.5, 0.0, 1e30, 2.0],
    "weight": [0.0, 0.5, 2.0],
    "count": [0, 1, 3, 2_000_000_000],
    "tags": [[], ["a"], ["a", "b"], ["b", "b"]],
    "holes": [[], [None], None, [1, 2]],
    "day": [dt.date(2027, 1, 1), dt.date(2026, 12, 1), None],
    "time": [dt.datetime(2027, 1, 1, 5), dt.datetime(2026, 1, 1)],
    "money": [Decimal("1.00"), Decimal("0.50")],
    "bytes": [b"a", b"\xff"],
    "struct": [{"x": 1}, {"x": 0}],
    "nothing": [None],
}
ODD = [
    "",
    None,
    -1,
    0,
    1,
    0.5,
    1e308,
    "x",
    "*",
    [],
    {},
    [[1]],
    {"a": None},
    True,
    "7d",
    "\x00",
    *POOLS,
]


def random_frame(rng):
    rows = rng.choice([1, 2, 7, 60])
    columns = {
        name + twin: rng.choices(pool, k=rows)
        for name, pool in POOLS.items()
        for twin in ("", "2", "3")
    }
    return pl.DataFrame(columns | {"id": range(rows)}, strict=False)


def random_gate(rng):
    def some(chance=0.25, **keys):
        return {key: value for key, value in keys.items() if rng.random() < chance}

    def column():
        return rng.choice(list(POOLS))

    def check():
        by = rng.sample([*list(POOLS)[:10], column()], rng.choice([1, 1, 2]))
        limit = rng.choice(
            [
                "min",
                "max",
                "min",
                "max_gap",
                "min_ratio",
                "max_ratio",
                "max_regression",
                "max_change",
            ]
        )
        usual = [
            "accuracy",
            "recall",
            "precision",
            "f1_macro",
            "roc_auc",
            "mcc",
            "rows",
            "fpr",
            "log_loss",
        ]
        if kind != "bit":
            usual = ["accuracy", "f1_macro", "precision_micro", "recall_weighted", "rows"]
        metric = rng.choice(usual if rng.random() < 0.8 else list(SPELLINGS))
        compares = "gap" in limit or "ratio" in limit
        return (
            {"metric": metric, limit: 1.0 if limit == "max_ratio" else rng.choice([0, 0.5, 1])}
            | some(1 if compares else 0.6, by=by)
            | some(0.1, per_class=True, min_support=2, max_failing=0.5, severity="warn")
            | some(0.1, segment={by[0]: rng.choice(["a", 1, None])}, **{"class": rng.choice("1a")})
            | some(0.3 * compares, reference=rng.choice(["a", 1]))
        )

    kind = rng.choice(["bit", "bit", "three", "tags", column()])
    model = rng.choice([{"prediction": kind + "2"}] * 3 + [{"prediction": column() + "2"}, {}])
    scores = rng.choice(["chance"] * 5 + ["real", {0: "chance", 1: "chance2"}, column()])
    columns = (
        {"label": kind}
        | model
        | some(0.6 if model else 1, score=scores)
        | some(weight="weight", count="count", id="id")
    )
    baseline = rng.choice(
        [{"prediction": kind + "3", "score": "chance3"}, {"where": "bit3 = 1"}, {"cutoff": 0.2}]
    )
    gate = {"columns": columns, "checks": [check() for _ in range(rng.choice([1, 1, 2]))]}
    gate |= some(0.6, invalid_predictions="wrong", max_missing_labels=0.9)
    gate |= some(0.9 if re.search("regression|change", str(gate)) else 0.2, baseline=baseline)
    gate |= some(0.4, evidence=rng.choice(["significant", "proven"]))
    gate |= some(0.7 * isinstance(columns.get("score"), str), cutoff=0.5)
    gate |= some(
        0.07,
        where="bit3 = 0",
        positive="a",
        separator="|",
        classes=[0, 1],
        derive={"bit2": "1"},
        bins={column(): rng.choice([[0.5], "week"])},
        costs=[{"actual": 1, "predicted": 0, "cost": 3}],
        window={"column": column(), "last": "30d"},
        expect={
            column(): some(
                0.4,
                values=["a"],
                present=[1],
                min=0,
                nullable=False,
                newer_than="9d",
                type="boolean",
            )
        },
    )
    return gate


def spoil(rng, value):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoil(rng, value[key])
        return value
    return json.loads(json.dumps(rng.choice(ODD)))


@pytest.mark.parametrize("seed", SEEDS)
def test_gates_and_tables(seed):
    rng, results = random.Random(seed), 0
    for _ in range(60):
        frame, gate = random_frame(rng), random_gate(rng)
        gate = spoil(rng, gate) if rng.random() < 0.2 else gate
        judging = rng.random() < 0.75
        print(judging, gate)
        try:
            result = (
                cmgate.check(gate, frame, as_of="2027-01-02")
                if judging
                else cmgate.audit(frame, config=gate)
            )
        except (ConfigError, DataError) as error:
            refusal = str(error)
        else:
            results, refusal = results + 1, ""
            again = Result.from_json(result.to_json())
            assert again.to_dict() == result.to_dict()
            assert all(render(name, rng.choice([result, again]), View()) for name in FORMATS)
        # A frame in memory is always readable: such a message hides a fault in a query.
        assert "did not change during the run" not in refusal or "bytes" in str(gate)
    assert results


@pytest.mark.parametrize("seed", SEEDS)
def test_gate_files(seed, tmp_path, request):
    rng = random.Random(seed)
    original = (request.config.rootpath / "configs" / "strict.yaml").read_bytes()
    outcomes = set()
    for _ in range(100):
        text = bytearray(original)
        for _ in range(rng.choice([1, 2, 8])):
            at = rng.randrange(len(text))
            pieces = [
                b"",
                b"\n",
                b"\t",
                b"&a ",
                b"*a",
                b"!!",
                b"<<: ",
                b"? ",
                b"---\n",
                b"%YAML 9.9\n",
                b'"\\U',
                rng.randbytes(1),
            ]
            text[at : at + rng.choice([0, 1, 9])] = rng.choice(
                [*pieces, *(bytes([c]) for c in b"{}[],:'\"-#|>")]
            )
        (tmp_path / "gate.yaml").write_bytes(text)
        try:
            outcomes.add(bool(load_gate(tmp_path / "gate.yaml", judging=True).checks))
        except ConfigError as error:
            outcomes.add("gate.yaml" in str(error) and "refused")
    assert outcomes <= {True, "refused"}
