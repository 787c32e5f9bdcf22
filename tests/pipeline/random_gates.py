"""A random synthetic table, a gate that combines features, and the rows that it should judge."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl

import cmgate

AS_OF = date(2027, 1, 20)
TAGS = ["art", "law", "tax"]
BASELINES = [None, "column", "cutoff", "rows", "table", "table by id", "result", "recent"]


@dataclass
class Case:
    gate: dict
    task: str
    rows: pd.DataFrame  # `y`, `said`, `score`, `weight`, `g` and `band`; each row stands for one
    baseline: pd.DataFrame | None


def _table(random, task):
    size = int(random.integers(250, 500))
    classes = {"binary": ["0", "1"], "multiclass": ["cat", "dog", "owl"], "tags": TAGS}[task]

    def drawn():
        if task == "tags":
            return [[tag for tag in TAGS if random.random() < 0.5] for _ in range(size)]
        return list(random.choice(classes, size))

    def noisy(truth, right):
        return [a if random.random() < right else b for a, b in zip(truth, drawn(), strict=True)]

    y = drawn()
    lean = np.array([label == "1" for label in y]) * 0.25
    return pd.DataFrame(
        {
            "id": [f"r-{at}" for at in range(size)],
            "y": y,
            "p": noisy(y, 0.7),
            "q": noisy(y, 0.6),
            "score": (random.normal(0.4 + lean, 0.2).clip(0.02, 0.98)).round(2),  # with ties
            "w": random.choice([0.5, 1.0, 3.25], size),
            "n": random.integers(0, 4, size),
            "g": random.choice(["NO", "US", "NA"], size),
            "age": random.integers(18, 70, size),
            "day": [AS_OF - timedelta(days=int(d)) for d in random.integers(0, 13, size)],
            "version": random.choice(["v1", "v2"], size),
        }
    )


def _save(table, folder, random):
    """In one to three files, each of any format."""
    folder.mkdir()
    frame = pl.from_pandas(table)
    for at, part in enumerate(frame.iter_slices(-(-frame.height // int(random.integers(1, 4))))):
        ending = random.choice(["parquet", "csv", "jsonl", "arrow"])
        write = {"jsonl": "ndjson", "arrow": "ipc"}.get(ending, ending)
        getattr(part, f"write_{write}")(folder / f"part-{at}.{ending}")
    return str(folder)


def random_case(seed, folder):
    random = np.random.default_rng(seed)
    task = str(random.choice(["binary", "binary", "multiclass", "tags"]))
    form = BASELINES[seed % len(BASELINES)]
    table = _table(random, task)

    def uses(chance=0.4):
        return random.random() < chance

    columns = {"label": "y", "prediction": "p"}
    gate = {"columns": columns, "bins": {"age": [30, 50]}, "segments": ["g", "age", ["g", "age"]]}
    if task == "binary" and (form == "cutoff" or uses(0.6)):
        columns["score"] = "score"
        if form == "cutoff" or uses():
            del columns["prediction"]
            gate["cutoff"] = 0.5
    elif form == "cutoff":
        form = "column"
    columns |= {role: name for role, name in (("weight", "w"), ("count", "n")) if uses()}
    if task != "tags" and "prediction" in columns and uses():
        gate["invalid_predictions"] = "wrong"
        table["p"] = [random.choice(["junk", None]) if uses(0.08) else p for p in table["p"]]
    if form == "rows" or uses():
        gate["where"] = "version = 'v2'"
    if form == "recent" or uses():
        gate["window"] = {"column": "day", "last": "2d" if form == "recent" else "8d", "lag": "1d"}

    def stored(rows):
        if task != "tags":
            return rows
        gate["separator"] = "|"
        return rows.assign(**{c: rows[c].map("|".join) for c in ("y", "p", "q") if c in rows})

    known = table
    if uses():
        known = table.sample(frac=0.9, random_state=seed)
        columns["id"] = "id"
        gate["label_table"] = _save(stored(known[["id", "y"]]), folder / "labels", random)
        gate["max_missing_labels"] = 0.9
    own = table.drop(columns="y") if "label_table" in gate else table
    gate["data"] = _save(stored(own), folder / "rows", random)

    def judged(said="p", cutoff=0.5, version="v2", days=None):
        rows = known[known["version"] == version] if "where" in gate else known
        if "window" in gate:
            first, last = days or (2, 1 + int(gate["window"]["last"][0]))
            rows = rows[rows["day"].map(lambda day: first <= (AS_OF - day).days <= last)]
        by_score = said == "p" and "prediction" not in columns
        rows = rows.assign(
            said=np.where(rows["score"] >= cutoff, "1", "0") if by_score else rows[said],
            weight=rows["w"] if "weight" in columns else 1.0,
            band=pd.cut(
                rows["age"], [0, 30, 50, 99], right=False, labels=["<30", "[30, 50)", ">=50"]
            ),
        )
        return rows.loc[rows.index.repeat(rows["n"])] if "count" in columns else rows

    baseline = None
    if form == "column":
        gate["baseline"], baseline = {"prediction": "q"}, judged("q")
    elif form == "cutoff":
        gate["baseline"], baseline = {"cutoff": 0.4}, judged(cutoff=0.4)
    elif form == "rows":
        gate["baseline"] = {"where": "version = 'v1'", "paired": False}
        baseline = judged(version="v1")
    elif form in ("table", "table by id"):
        shuffled = stored(own.drop(columns="p").sample(frac=1, random_state=1))
        path = _save(shuffled, folder / "baseline", random)
        gate["baseline"] = {"path": path, "prediction": "q", "paired": form != "table"}
        columns["id"], baseline = "id", judged("q")
    elif form == "result":
        saved = cmgate.audit(config=gate, prediction="q", as_of=AS_OF)
        (folder / "saved.json").write_text(saved.to_json(), "utf-8")
        gate["baseline"], baseline = str(folder / "saved.json"), judged("q")
    elif form == "recent":
        gate["baseline"], baseline = {"recent": 5}, judged(days=(4, 13))
    return Case(gate, task, judged(), baseline)
