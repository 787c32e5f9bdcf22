"""What is timed: a job for cmgate, and the peers or other jobs that it is set beside."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

from benchmarks import tables as make

COLUMNS = list(make.SEGMENTS)
SINGLES = [[name] for name in COLUMNS]
STANDARD = SINGLES + [list(pair) for pair in combinations(COLUMNS, 2)]
TUNED = ("duckdb_tuned",)


@dataclass(frozen=True)
class Job:
    path: Path
    slicings: list = field(default_factory=lambda: STANDARD)
    label: str = "label"
    prediction: str | None = "pred"
    metric: str = "accuracy"
    columns: dict = field(default_factory=dict)  # more roles
    keys: dict = field(default_factory=dict)  # more keys of the gate
    limit: dict = field(default_factory=lambda: {"min": 0.0})
    command: str = "check"

    def gate(self):
        checks = [
            {"metric": self.metric, "by": by or None, **self.limit} for by in [[], *self.slicings]
        ]
        roles = {"label": self.label, "prediction": self.prediction, **self.columns}
        return {"data": str(self.path), "columns": roles, "checks": checks, **self.keys}

    def for_peer(self):
        job = {name: getattr(self, name) for name in ("slicings", "label", "prediction")}
        return job | {"path": str(self.path), "labels": self.keys.get("label_table")}


@dataclass(frozen=True)
class Case:
    title: str
    job: Job
    peers: tuple = ()  # functions of benchmarks.peers
    beside: Job | None = None  # or a plainer job of cmgate's own


def cases(tables, rows):
    """By name, a function that builds the tables and gives the case. `rows` is the large size."""
    tenth, parquet = rows // 10, tables.parquet

    def standard(size=rows):
        return Job(parquet(make.standard, size))

    def shape(title, path, slicings=STANDARD, peers=TUNED):
        return lambda: Case(title, Job(path(), slicings), peers)

    def written_by(writer):
        return shape(f"Written by {writer}", lambda: tables.rewritten(writer.lower(), rows))

    def extra(title, **changes):
        def case():
            plain = Job(parquet(make.extras, rows))
            return Case(title, replace(plain, **changes), beside=plain)

        return case

    def auc(size):
        job = Job(
            parquet(make.standard, size),
            SINGLES,
            prediction=None,
            metric="roc_auc",
            columns={"score": "score"},
        )
        return Case(f"ROC AUC, {size:,} rows, 66 segments", job, ("duckdb_auc",))

    def times(number):
        path = tables.repeated(standard().path, number)
        return Case(f"{number * rows:,} rows", Job(path), beside=standard())

    def join():
        labels = {"label_table": str(parquet(make.labels, tenth))}
        job = Job(parquet(make.unlabelled, tenth), columns={"id": "id"}, keys=labels)
        return Case(f"Label join, {tenth:,} by {tenth:,}", job, TUNED)

    def discover(size, **rival):
        job = Job(parquet(make.ten_columns, size), command="discover")
        return Case(f"discover, {size:,} rows, 10 columns", job, **rival)

    twelve = SINGLES + [[f"s{k}"] for k in (2, 3, 7, 8, 10, 12, 20, 30)]
    both = ("duckdb_plain", *TUNED)
    years = [["years" if name == "age" else name for name in by] for by in STANDARD]
    return {
        "standard": lambda: Case("The standard job", standard(), both),
        "classes10": lambda: Case(
            "10 classes", replace(standard(), label="label10", prediction="pred10"), both
        ),
        "small": lambda: Case("10,000 rows", standard(10_000), ("sklearn", "fairlearn", *TUNED)),
        "million": lambda: Case(
            f"{rows // 100:,} rows", standard(rows // 100), ("sklearn", "fairlearn", *TUNED)
        ),
        "columns12": shape(
            "12 segment columns",
            lambda: parquet(make.twelve_columns, rows),
            twelve,
            ("duckdb_plain",),
        ),
        "values": shape(
            "A column of 50,000 values",
            lambda: parquet(make.many_values, rows),
            [*SINGLES, ["shop"]],
            both,
        ),
        "late": shape(
            "A value first seen in the last row group", lambda: parquet(make.late_values, rows)
        ),
        "keys": shape(
            "Integer, boolean and categorical keys", lambda: parquet(make.other_keys, rows)
        ),
        "classes1000": shape(
            "1,000 classes", lambda: parquet(make.many_classes, rows), SINGLES, both
        ),
        "groups": shape(
            "Row groups of 20,000", lambda: parquet(make.narrow, rows, row_group=20_000)
        ),
        "zstd": shape("zstd", lambda: parquet(make.narrow, rows, compression="zstd")),
        **{name.lower(): written_by(name) for name in ("Spark", "pandas", "Polars", "DuckDB")},
        "files": lambda: Case(
            "2,000 files",
            Job(tables.rewritten("files", rows)),
            TUNED,
            Job(parquet(make.narrow, rows)),
        ),
        "wide": lambda: Case(
            f"200 columns, {tenth:,} rows",
            Job(parquet(make.wide, tenth)),
            beside=Job(parquet(make.narrow, tenth)),
        ),
        "weights": extra("Weights", columns={"weight": "weight"}),
        "bins": extra("Bins", slicings=years, keys={"bins": {"years": [25, 35, 45, 65]}}),
        "filter": extra("A filter", keys={"where": "years >= 21"}),
        "significant": extra("Evidence: significant", keys={"evidence": "significant"}),
        "paired": extra(
            "A paired baseline",
            keys={"baseline": {"prediction": "champion"}, "evidence": "significant"},
            limit={"max_regression": 0.01},
        ),
        "csv": shape(f"CSV, {tenth:,} rows", lambda: tables.rewritten("csv", tenth)),
        "join": join,
        "auc": lambda: auc(tenth),
        "auc-large": lambda: auc(rows),
        "multilabel": lambda: Case(
            "Multilabel, 1,000,000 rows, 500 labels",
            Job(parquet(make.tags, 1_000_000), [], metric="f1_micro"),
            ("sklearn_multilabel",),
        ),
        "discover": lambda: discover(tenth, beside=Job(parquet(make.ten_columns, tenth))),
        "sliceline": lambda: discover(100_000, peers=("sliceline",)),
        "billion": lambda: times(10),
        "past-32-bits": lambda: times(44),
    }
