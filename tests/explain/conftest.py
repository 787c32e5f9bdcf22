import json
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.cli import app


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table():
    """A synthetic table with binary, three-class and multilabel models, also as t.parquet."""
    rng, size = np.random.default_rng(7), 600
    country = rng.choice(["US", "NO", "DE"], size, p=[0.6, 0.2, 0.2])
    label, animals = rng.integers(0, 2, size), ["cat", "dog", "fox"]
    animal = rng.choice(animals, size)
    tags = rng.random((size, 3)) < 0.4

    def guess(truth, rate):
        return np.where(rng.random(size) < rate, rng.permutation(truth), truth)

    def listed(flags):
        return [[name for name, on in zip(animals, row, strict=True) if on] for row in flags]

    score = np.clip(0.5 + (label - 0.5) * np.where(country == "NO", 0.1, 0.5), 0, 1)
    score = np.clip(score + rng.normal(0, 0.2, size), 0.001, 0.999)
    frame = pl.DataFrame(
        {
            "id": np.arange(size),
            "country": country,
            "device": [["ios", "web", None][i] for i in rng.integers(0, 3, size)],
            "age": rng.integers(18, 80, size),
            "w": rng.random(size) * 3,
            "label": label,
            "prediction": (score >= 0.5).astype(int),
            "score": score,
            "old": guess(label, 0.1),
            "animal": animal,
            "said": guess(animal, 0.5),
            "old_said": guess(animal, 0.1),
            "tags": listed(tags),
            "tagged": listed(tags ^ (rng.random((size, 3)) < 0.2)),
            "old_tagged": listed(tags ^ (rng.random((size, 3)) < 0.05)),
        }
    )
    frame.write_parquet("t.parquet")
    return frame


@pytest.fixture
def judge():
    """`judge(checks, **gate)` writes gate.yaml and checks t.parquet against it."""

    def run(checks, settings=None, **keys):
        columns = {"label": "label", "prediction": "prediction"}
        gate = {"data": "t.parquet", "columns": columns, "checks": checks} | keys
        with open("gate.yaml", "w", encoding="utf-8") as file:
            json.dump(gate, file, ensure_ascii=False)
        return cmgate.check("gate.yaml", **settings or {})

    return run


@pytest.fixture
def run(capsys):
    """The command line, in this process."""

    def run(*arguments):
        code = app.run(list(map(str, arguments)))
        return subprocess.CompletedProcess(arguments, code, *capsys.readouterr())

    return run


@pytest.fixture
def follow(run):
    """Runs the command of each breach, demands as many rows as it promised, and returns them."""

    def follow(result, count=None):
        found = []
        for entry in result.checks.filter(pl.col("status") != "pass").iter_rows(named=True):
            if entry["status"] != "skipped":
                done = run(*shlex.split(entry["command"])[1:], "--format", "json")
                assert done.returncode == 0, done.stderr
                rows = json.loads(done.stdout)
                assert sum(row[count] if count else 1 for row in rows) == entry["errors"], entry
                found.append(rows)
        assert found
        return found

    return follow
