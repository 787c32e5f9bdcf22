"""The arguments and flags that commands share, each declared once.

A command takes `settings: SettingFlags` or `output: Output` to get all of that class's flags.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from cmgate.cli import parsing
from cmgate.cli.declaring import Parsed, filled, flag, path_argument
from cmgate.reports import ENDINGS, View

PrintedFormat = Literal["text", "json", "markdown"]

_columns = partial(flag, panel="Columns")
_outputs = partial(flag, panel="Classes and scores")
_segments = partial(flag, panel="Segments and rows")
_reading = partial(flag, panel="Reading")
_baseline = partial(flag, panel="Baseline")
_engine = partial(flag, panel="Engine")
output_flag = partial(flag, panel="Output")

Data = Annotated[
    list[str] | None,
    path_argument("DATA", "Files, folders, globs, cloud addresses, or - for standard input."),
]
GateFile = Annotated[str, path_argument("CONFIG", "The gate file.")]
ConfigFlag = Annotated[
    str | None,
    flag("--config FILE", "Take settings from this gate file. Flags override it.", callback=filled),
]
Top = Annotated[
    int | None,
    output_flag("--top N", "The most lines to show in each list.", parser=parsing.count(1)),
]
Force = Annotated[
    bool, output_flag("--force", "Let --out replace a file that is not a cmgate report.")
]
ShowValues = Annotated[
    bool,
    output_flag("--show-values", "Quote cells of the table even in reports made for sharing."),
]
Record = Annotated[
    str | None,
    output_flag(
        "--record DIR", "Also save the result in this folder, for history.", callback=filled
    ),
]
Text = str | None


@dataclass(frozen=True)
class SettingFlags:
    """The flags that override the gate. Each field is the Python keyword of the same name."""

    label: Annotated[Text, _columns("--label COLUMN", "The actual class.")] = None
    prediction: Annotated[Text, _columns("--prediction COLUMN", "The predicted class.")] = None
    score: Annotated[
        Parsed,
        _columns(
            "--score COLUMN",
            "The score, or a vector of scores. For a column per class, give 'p_*' or"
            " cat=p_cat,dog=p_dog.",
            parse=parsing.scores,
        ),
    ] = None
    weight: Annotated[Text, _columns("--weight COLUMN", "Each row's weight.")] = None
    count: Annotated[Text, _columns("--count COLUMN", "How many rows each row stands for.")] = None
    id: Annotated[
        Parsed, _columns("--id COLUMNS", "What identifies a row.", parse=parsing.names)
    ] = None
    cluster: Annotated[
        Parsed,
        _columns(
            "--cluster COLUMNS",
            "What related rows share, such as a customer id.",
            parse=parsing.names,
        ),
    ] = None

    cutoff: Annotated[
        float | None, _outputs("--cutoff NUMBER", "Predict positive where score >= cutoff.")
    ] = None
    positive: Annotated[Text, _outputs("--positive CLASS", "The positive class.")] = None
    classes: Annotated[
        Parsed,
        _outputs("--classes A,B,C", "The allowed labels, in order.", parse=parsing.names),
    ] = None
    class_names: Annotated[
        Parsed,
        _outputs(
            "--class-names NAMES",
            "Rename the classes. Give cat,dog for 0 and 1, or LABEL_0=cat,LABEL_1=dog, or a file"
            " such as config.json.",
            parse=parsing.class_names,
        ),
    ] = None
    logits: Annotated[
        bool, _outputs("--logits", "The scores are logits. Turn them into probabilities.")
    ] = False
    score_of: Annotated[
        Text,
        _outputs("--score-of WHAT", "Give prediction if the score is that of the predicted class."),
    ] = None
    lists: Annotated[
        Literal["tags", "indicators", "sequence"] | None,
        _outputs("--lists KIND", "What lists of labels hold: tags, indicators or sequence."),
    ] = None
    separator: Annotated[
        Text, _outputs("--separator TEXT", "What separates multilabel tags in a text column.")
    ] = None
    abstain: Annotated[
        Parsed,
        _outputs("--abstain A,B", "Predictions that mean no answer.", parse=parsing.names),
    ] = None
    invalid_predictions: Annotated[
        Literal["error", "wrong"] | None,
        _outputs(
            "--invalid-predictions MODE",
            "What a missing or unknown prediction is: error (the default) or wrong.",
        ),
    ] = None

    by: Annotated[
        Parsed,
        _segments(
            "--by COLUMNS",
            "Report each segment. A comma crosses columns, as in country,device. Repeatable.",
            parse=parsing.groups,
        ),
    ] = None
    bins: Annotated[
        Parsed,
        _segments(
            "--bin COLUMN=EDGES",
            "Cut a segment column into ranges: age=25,45,65, or day=week.",
            parse=parsing.bins,
        ),
    ] = None
    derive: Annotated[
        Parsed,
        _segments("--derive NAME=SQL", "Add a column: 'big=amount >= 1000'.", parse=parsing.pairs),
    ] = None
    where: Annotated[
        Parsed,
        _segments(
            "--where SQL",
            "Keep the rows where this holds. The gate's own filter still applies.",
            parse=parsing.conditions,
        ),
    ] = None
    as_of: Annotated[
        Text, _segments("--as-of TIME", "The time to use as now, such as 2027-01-02.")
    ] = None

    schema: Annotated[
        Text,
        _reading(
            "--schema SCHEMA",
            "Also validate with your Pandera schema: a file, or package.module:Name.",
            callback=filled,
        ),
    ] = None
    header: Annotated[
        Parsed,
        _reading(
            "--header A,B,C", "The column names of a text table that has none.", parse=parsing.names
        ),
    ] = None
    encoding: Annotated[
        Text, _reading("--encoding NAME", "The encoding of a text table, such as cp1252.")
    ] = None
    missing_values: Annotated[
        Parsed,
        _reading(
            "--missing-values A,B",
            "Labels and predictions that mean missing, such as NA,-100.",
            parse=parsing.names,
        ),
    ] = None
    label_table: Annotated[
        Text,
        _reading("--label-table PATH", "Join labels from this table, by --id.", callback=filled),
    ] = None
    known_at: Annotated[
        Text,
        _reading(
            "--known-at COLUMN", "When each label arrived. Later ones than --as-of are unused."
        ),
    ] = None
    max_missing_labels: Annotated[
        float | None,
        _reading("--max-missing-labels SHARE", "The share of rows that may lack a label."),
    ] = None
    estimate_from: Annotated[
        Text,
        _reading(
            "--estimate-from PATH",
            "Estimate metrics without labels. Scores are calibrated on this labelled table.",
            callback=filled,
        ),
    ] = None

    baseline: Annotated[
        Text,
        _baseline("--baseline PATH", "Compare with this table or saved result.", callback=filled),
    ] = None
    baseline_prediction: Annotated[
        Text, _baseline("--baseline-prediction COLUMN", "Compare with these predictions.")
    ] = None
    baseline_score: Annotated[
        Parsed,
        _baseline("--baseline-score COLUMN", "Compare with these scores.", parse=parsing.scores),
    ] = None
    baseline_cutoff: Annotated[
        float | None, _baseline("--baseline-cutoff NUMBER", "The baseline's cutoff.")
    ] = None
    baseline_where: Annotated[
        Parsed,
        _baseline("--baseline-where SQL", "Compare with these rows.", parse=parsing.conditions),
    ] = None
    baseline_recent: Annotated[
        int | None,
        _baseline(
            "--baseline-recent N",
            "Compare with the N windows before this one.",
            parser=parsing.count(1),
        ),
    ] = None
    baseline_history: Annotated[
        Text,
        _baseline(
            "--baseline-history DIR",
            "Take the --baseline-recent runs from this --record folder.",
            callback=filled,
        ),
    ] = None
    baseline_paired: Annotated[
        Literal["true", "false"] | None,
        _baseline("--baseline-paired BOOL", "Give false to compare as independent samples."),
    ] = None
    baseline_differs: Annotated[
        Parsed,
        _baseline(
            "--baseline-differs A,B",
            "Settings that a saved result may differ in, such as where.",
            parse=parsing.names,
        ),
    ] = None

    engine: Annotated[
        Literal["local", "spark"] | None,
        _engine("--engine NAME", "Where to count: local (the default) or spark."),
    ] = None
    master: Annotated[
        Text, _engine("--master URL", "The Spark master, if there is no session yet.")
    ] = None
    table: Annotated[
        Text, _engine("--table NAME", "Read this table of Spark's catalogue instead of DATA.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The flags that were given. A cutoff of 0 is one, and a switch that is off is not."""
        given = {k: v for k, v in vars(self).items() if v is not None and v is not False}
        if self.baseline_paired:
            given["baseline_paired"] = self.baseline_paired == "true"
        return given


@dataclass(frozen=True)
class Output:
    """The flags that say where a result goes."""

    format: Annotated[
        PrintedFormat,
        output_flag("--format FORMAT", "What to print: text (the default), json or markdown."),
    ] = "text"
    out: Annotated[
        list[str] | None,
        output_flag(
            "--out FILE",
            f"Also write a report. The ending sets its format: {' '.join(ENDINGS)}. Repeatable.",
        ),
    ] = None
    force: Force = False
    record: Record = None
    top: Top = None
    transpose: Annotated[
        bool, output_flag("--transpose", "Put predicted classes in the rows of a matrix.")
    ] = False
    verbose: Annotated[bool, output_flag("--verbose", "Print every section of the report.")] = False
    show_values: ShowValues = False

    @property
    def view(self) -> View:
        return View(
            top=self.top,
            transpose=self.transpose,
            verbose=self.verbose,
            show_values=self.show_values,
        )
