"""Metrics of 1,000 scores a row, beside pandas with scikit-learn.

Run `python -m benchmarks.many_classes FOLDER`. The tables are synthetic, and stay in the folder.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.stopwatch import compile_cmgate, race

# cmgate's name for each metric, and scikit-learn's call.
METRICS = {
    "top_k_accuracy@5": "top_k_accuracy_score(label, scores, k=5, labels=classes)",
    "log_loss": "log_loss(label, scores, labels=classes)",
    "roc_auc_macro": "roc_auc_score(label, scores, multi_class='ovr', labels=classes)",
}
FORMS = {"array": "p", "columns": "p_*"}
PEER = """
import sys
import numpy as np, pandas as pd
from sklearn import metrics
frame = pd.read_parquet(sys.argv[1])
label = frame.pop("label").to_numpy()
scores = np.stack(frame["p"]) if "p" in frame else frame.to_numpy()
classes = np.arange(scores.shape[1])
print(metrics.{call})
"""


def write_tables(folder, rows, classes):
    """The same Float32 probabilities as one array, and as a column for each class."""
    paths = {form: folder / f"{form}-{rows}-{classes}.parquet" for form in FORMS}
    if not all(path.exists() for path in paths.values()):
        rng = np.random.default_rng(0)
        label = rng.permutation(np.arange(rows) % classes)
        scores = rng.standard_normal((rows, classes), np.float32)
        scores[np.arange(rows), label] += 3
        scores = np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        pl.DataFrame({"label": label, "p": scores}).write_parquet(paths["array"])
        columns = {f"p_{i}": scores[:, i] for i in range(classes)}
        pl.DataFrame({"label": label, **columns}).write_parquet(paths["columns"])
    return paths


def commands(path, form, metric):
    """Of cmgate, and of its peer."""
    gate = path.with_name(f"{form}-{metric}.json")
    columns = {"label": "label", "score": FORMS[form]}
    checks = [{"metric": metric, "max": 100 if metric == "log_loss" else 1}]
    gate.write_text(json.dumps({"data": path.name, "columns": columns, "checks": checks}))
    peer = [sys.executable, "-c", PEER.format(call=METRICS[metric]), str(path)]
    return [sys.executable, "-m", "cmgate", "check", str(gate)], peer


def assert_same(own, peer):
    result = json.loads(subprocess.check_output([*own, "--format", "json"]))
    (entry,) = result["checks"]
    np.testing.assert_allclose(entry["value"], float(subprocess.check_output(peer)), rtol=1e-5)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    compile_cmgate()
    print("| Metric | Scores as | cmgate | pandas with scikit-learn | Ratio |")
    print("| --- | --- | --: | --: | --: |")
    for form, path in write_tables(options.folder, options.rows, options.classes).items():
        for metric in METRICS:
            both = commands(path, form, metric)
            assert_same(*both)
            own, peer = race(both, options.repeats)
            shown = " | ".join(f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in (own, peer))
            print(f"| {metric} | {form} | {shown} | {peer[0] / own[0]:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
