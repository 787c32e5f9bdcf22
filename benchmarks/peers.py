"""The programs that cmgate is timed against: `python -m benchmarks.peers NAME JOB [OUT]`.

JOB is JSON. Each imports only what it needs, and saves its answer only if OUT is given.
"""

import json
import sys


def source(job):
    path = job["path"]
    table = f"'{path}'" if path.endswith((".csv", ".parquet")) else f"'{path}/*.parquet'"
    return f"{table} JOIN '{job['joined']}' USING (id)" if job["joined"] else table


def columns(job):
    return list(dict.fromkeys(name for slicing in job["slicings"] for name in slicing))


def outcomes(job):
    return [name for name in (job["label"], job["prediction"], job["baseline"]) if name]


def run_duckdb(query, out):
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(
        f"COPY ({query}) TO '{out}' (FORMAT parquet)" if out else f"CREATE TABLE answer AS {query}"
    )


def grouping_sets(job, table, count):
    pair = outcomes(job)
    sets = ", ".join(f"({', '.join([*slicing, *pair])})" for slicing in [[], *job["slicings"]])
    return (
        f"SELECT {', '.join([*columns(job), *pair])}, {count}::BIGINT AS count FROM {table} GROUP"
        f" BY GROUPING SETS ({sets})"
    )


def duckdb_plain(job, out):
    run_duckdb(grouping_sets(job, source(job), "count(*)"), out)


def duckdb_tuned(job, out):
    """One materialised GROUP BY ALL, then grouping sets on that."""
    keys = ", ".join([*columns(job), *outcomes(job)])
    cells = f"SELECT {keys}, count(*) AS n FROM {source(job)} GROUP BY ALL"
    run_duckdb(f"WITH cells AS MATERIALIZED ({cells}) {grouping_sets(job, 'cells', 'sum(n)')}", out)


def duckdb_auc(job, out):
    """Mann-Whitney's U from rank windows, with ties at their mean rank."""

    def auc(by):
        part = f"PARTITION BY {by}" if by else ""
        ranked = (
            f"SELECT {by or 'NULL'} AS value, label, rank() OVER w + (count(*) OVER (w RANGE"
            f" CURRENT ROW) - 1) / 2 AS r FROM {source(job)} WINDOW w AS ({part} ORDER BY score)"
        )
        u = "sum(r * label) - sum(label) * (sum(label) + 1) / 2"
        return (
            f"SELECT value, ({u}) / (sum(label) * sum(1 - label)) AS auc FROM ({ranked}) GROUP BY"
            " ALL"
        )

    run_duckdb(" UNION ALL ".join(auc(by) for by in [None, *columns(job)]), out)


def sklearn(job, out):
    import pandas as pd
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    pair = [job["label"], job["prediction"]]
    frame = pd.read_parquet(job["path"], columns=[*pair, *columns(job)])
    cells = []
    for slicing in [[], *job["slicings"]]:
        for key, rows in frame.groupby(slicing) if slicing else [((), frame)]:
            y, p = (rows[name] for name in pair)
            precision_recall_fscore_support(y, p, average="binary", zero_division=0)
            matrix = confusion_matrix(y, p, labels=[0, 1])
            segment = dict(zip(slicing, key, strict=True))
            cells += [
                segment | {pair[0]: a, pair[1]: b, "count": matrix[a, b]}
                for a in (0, 1)
                for b in (0, 1)
            ]
    if out:
        pd.DataFrame(cells).query("count > 0").to_parquet(out, index=False)


def fairlearn(job, out):
    import pandas as pd
    from fairlearn.metrics import MetricFrame
    from sklearn.metrics import confusion_matrix

    pair = [job["label"], job["prediction"]]
    frame = pd.read_parquet(job["path"], columns=[*pair, *columns(job)])
    cells = []
    for slicing in job["slicings"]:
        found = MetricFrame(
            metrics=lambda y, p: confusion_matrix(y, p, labels=[0, 1]).ravel().tolist(),
            y_true=frame[pair[0]],
            y_pred=frame[pair[1]],
            sensitive_features=frame[slicing],
        )
        groups = {
            tuple(k) if len(slicing) > 1 else (k,): v for k, v in found.by_group.dropna().items()
        }
        segments = [
            (dict(zip(slicing, key, strict=True)), counts) for key, counts in groups.items()
        ]
        for segment, counts in segments + [({}, found.overall)] * (not cells):
            cells += [
                segment | {pair[0]: i // 2, pair[1]: i % 2, "count": n}
                for i, n in enumerate(counts)
            ]
    if out:
        pd.DataFrame(cells).query("count > 0").to_parquet(out, index=False)


def sklearn_multilabel(job, out):
    import pandas as pd
    from sklearn import metrics
    from sklearn.preprocessing import MultiLabelBinarizer

    frame = pd.read_parquet(job["path"])
    binariser = MultiLabelBinarizer(sparse_output=True)
    y, p = binariser.fit_transform(frame["label"]), binariser.transform(frame["pred"])
    answer = {f"f1_{a}": metrics.f1_score(y, p, average=a) for a in ("micro", "macro")}
    answer |= {
        "hamming_loss": metrics.hamming_loss(y, p),
        "subset_accuracy": metrics.accuracy_score(y, p),
    }
    if out:
        pd.DataFrame([answer]).to_parquet(out, index=False)


def sliceline(job, out):
    import resource

    import pandas as pd
    from sliceline.slicefinder import Slicefinder

    resource.setrlimit(resource.RLIMIT_AS, (12 << 30, 12 << 30))
    frame = pd.read_parquet(job["path"])
    errors = (frame.pop("label") != frame.pop("pred")).astype(float)
    Slicefinder(alpha=0.95, k=5, max_l=2, min_sup=30, verbose=False).fit(
        frame.astype(object), errors
    )


def check_each_day(job, out):
    """What a backtest replaces: the command, once for each time."""
    import subprocess

    for as_of in job["times"]:
        command = [job["python"], "-m", "cmgate", "check", job["gate"], "--as-of", as_of]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](json.loads(sys.argv[2]), sys.argv[3] if len(sys.argv) > 3 else None)
