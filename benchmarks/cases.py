"""What is timed: a job for cmgate, and the peers or other jobs that it is set beside."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import combinations
from pathlib import Path

from benchmarks import tables as make

COLUMNS = list(make.SEGMENTS)
SINGLES = [[name] for name in COLUMNS]
STANDARD = SINGLES + [list(pair) for pair in combinations(COLUMNS, 2)]
TUNED = ("duckdb_tuned",)
# Names for several cases at once. The headline figure is the geometric mean over `duckdb`.
GROUPS = {
    "duckdb": ["join-text", "csv", "values", "standard", "classes10", "auc"],
    "features": [
        *("schema", "schema-pandas", "cluster", "id", "paired-auc", "cutoffs", "money"),
        *("precision-at-k", "abstain", "formulas", "backtest"),
    ],
}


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
    more_checks: tuple = ()
    command: str = "check"
    times: tuple = ()  # of a backtest

    def gate(self):
        checks = [
            {"metric": self.metric, "by": by or None, **self.limit} for by in [[], *self.slicings]
        ]
        checks += self.more_checks
        roles = {"label": self.label, "prediction": self.prediction, **self.columns}
        return {"data": str(self.path), "columns": roles, "checks": checks} | self.keys

    def for_peer(self):
        job = {name: getattr(self, name) for name in ("slicings", "label", "prediction")}
        baseline = self.keys.get("baseline", {})
        joined = self.keys.get("label_table") or baseline.get("path")
        more = {"joined": joined, "baseline": baseline.get("prediction"), "times": self.times}
        return job | more | {"path": str(self.path)}


@dataclass(frozen=True)
class Case:
    title: str
    job: Job
    peers: tuple = ()  # functions of benchmarks.peers
    beside: Job | None = None  # or a plainer job of cmgate's own


def cases(tables, rows):
    """By name, a function that builds the tables and gives the case. `rows` is the large size."""
    tenth, joined, parquet = rows // 10, rows * 3 // 10, tables.parquet
    both = ("duckdb_plain", *TUNED)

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

    def by_uuid(size, paired=False, peers=both):
        other = str(parquet(make.answers_by_uuid(size), size))
        job = Job(parquet(make.with_uuids, size), columns={"id": "id"})
        if paired:
            keys = {"baseline": {"path": other, "prediction": "champion"}}
            job = replace(job, keys=keys, limit={"max_regression": 1})
        else:
            job = replace(job, label="truth", keys={"label_table": other})
        kind = "A baseline paired by id" if paired else "Label join"
        return Case(f"{kind}, {size:,} by {size:,}, text ids", job, peers)

    def discover(size, **rival):
        job = Job(parquet(make.ten_columns, size), command="discover")
        return Case(f"discover, {size:,} rows, 10 columns", job, **rival)

    twelve = SINGLES + [[f"s{k}"] for k in (2, 3, 7, 8, 10, 12, 20, 30)]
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
        "csv": shape(f"CSV, {joined:,} rows", lambda: tables.rewritten("csv", joined), peers=both),
        "join": join,
        "join-text": lambda: by_uuid(joined),
        "join-large": lambda: by_uuid(rows, peers=TUNED),
        "paired-by-id": lambda: by_uuid(joined, paired=True),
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
    } | feature_cases(tables, rows)


def feature_cases(tables, rows):
    """Each feature beside the same job without it."""
    tenth = rows // 10

    def payments(title, plain=None, **changes):
        def case():
            job = Job(tables.parquet(make.payments(rows), rows), **plain or {})
            return Case(title, replace(job, **changes), beside=job)

        return case

    def scores(title, plain, **changes):
        def case():
            path = tables.parquet(make.two_scores, tenth)
            job = Job(path, SINGLES, prediction=None, columns={"score": "score"}, **plain)
            return Case(f"{title}, {tenth:,} rows", replace(job, **changes), beside=job)

        return case

    def schema(library):
        title = f"A {library} schema of value checks on 7 columns"
        return lambda: payments(title, keys={"schema": str(tables.schema(library))})()

    def backtest():
        days = [make.FIRST_DAY + timedelta(days=i + 1) for i in range(make.DAYS)]
        job = Job(
            tables.parquet(make.daily(tenth), tenth),
            SINGLES,
            keys={"window": {"column": "day", "last": "1d"}},
            command="backtest",
            times=tuple(map(str, days)),
        )
        return Case(f"backtest, {make.DAYS} days, {tenth:,} rows", job, ("check_each_day",))

    def costs(missed):
        cells = [(1, 0, missed), (0, 1, 2)]
        return {"costs": [{"actual": a, "predicted": p, "cost": cost} for a, p, cost in cells]}

    significant, auc = {"keys": {"evidence": "significant"}}, {"metric": "roc_auc"}
    one_cutoff = {"prediction": None, "columns": {"score": "score"}, "keys": {"cutoff": 0.5}}
    cutoffs = {f"country{i:02d}": 0.3 + i / 100 for i in range(40)}
    formula = {"formula": "(tp - 0.25 * fp) / rows", "better": "higher"}
    return {
        "schema": schema("polars"),
        "schema-pandas": schema("pandas"),
        "cluster": payments(f"{tenth:,} clusters", significant, columns={"cluster": "customer"}),
        "id": payments("An id that must not repeat", columns={"id": "id"}),
        "paired-auc": scores(
            "Paired ROC AUC",
            auc | significant,
            keys={"baseline": {"score": "champion"}, "evidence": "significant"},
            limit={"max_regression": 0.01},
        ),
        "cutoffs": payments(
            "A cutoff for each country",
            one_cutoff,
            keys={"cutoff": {"by": "country", "values": cutoffs, "default": 0.5}},
        ),
        "money": payments(
            "Costs from a column",
            {"metric": "cost", "keys": costs(30), "limit": {"max": 1e9}},
            keys=costs("amount"),
        ),
        "precision-at-k": scores(
            "precision_at_k beside ROC AUC",
            auc,
            metric="precision_at_k",
            limit={"k": 200, "min": 0},
        ),
        "abstain": payments(
            "Abstentions",
            prediction="answer",
            keys={"abstain": [-1]},
            more_checks=({"metric": "coverage", "min": 0.9},),
        ),
        "formulas": payments(
            "A formula", metric="benefit", keys={"metrics": {"benefit": formula}}, limit={"min": -1}
        ),
        "backtest": backtest,
    }
