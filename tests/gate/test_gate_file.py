"""Loading gate files: what is read, and what each mistake is told."""

import jsonschema
import pytest
from ruamel.yaml import YAML

from cmgate import ConfigError
from cmgate.gate.load import json_schema, load_gate

HEAD = "columns: {label: y, prediction: p}\n"
CHECK = "checks:\n  - {metric: recall, min: 0.8}\n"


@pytest.fixture
def load(tmp_path):
    def run(text, **settings):
        path = tmp_path / "gate.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_gate(path, settings, judging=True)

    return run


def test_values_stay_as_typed(load):
    text = (
        HEAD
        + "checks:\n  - {metric: FPR, max: 1e-3, segment: {country: NO, zip: [01234, 1.10, null]}}"
    )
    (check,) = load(text).checks
    assert (check.wanted.name, check.max) == ("false_positive_rate", 0.001)
    assert check.segment == {"country": ["NO"], "zip": ["01234", "1.10", None]}
    jsonschema.validate(YAML(typ="safe").load(text), json_schema())


def test_anchors_marks_and_line_ends(load):
    text = HEAD + "checks:\n  - &a {metric: recall, min: 0.8}\n  - {<<: *a, min: 0.5, by: c}\n"
    for encoding in ("utf-8-sig", "utf-16"):
        gate = load(text.replace("\n", "\r\n").encode(encoding))
        assert [(c.metric, c.min, c.by) for c in gate.checks] == [
            ("recall", 0.8, None),
            ("recall", 0.5, ["c"]),
        ]


def test_paths_are_relative_to_the_file_and_flags_win(load, tmp_path):
    text = (
        HEAD
        + CHECK
        + "data: [t.csv, 's3://b/k']\nwhere: a = 1\nbaseline: {path: b.json, if_missing: warn}"
    )
    gate = load(text, label="z", where="b = 2 OR b = 3", baseline="other.json", by=["c,d"])
    assert gate.data == [str(tmp_path / "t.csv"), "s3://b/k"]
    assert (gate.columns.label, gate.columns.prediction, gate.segments) == ("z", "p", [["c", "d"]])
    assert (gate.baseline.path, gate.baseline.if_missing) == (["other.json"], "warn")
    assert "".join(gate.where.split()) == "(a=1)AND(b=2ORb=3)"


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("metric: recall, min: 90", "outside 0 to 1.*write 0.9"),
        ("metric: recall, min: .nan", "`min` is '.nan'"),
        ("metric: recall, min: true", "`min` is 'true'"),
        ("metric: recall, min: 80%", "such as 0.8"),
        ("metric: recall", "has no limit"),
        ("metric: recal, min: 0.8", "Did you mean 'recall'"),
        ("metric: recall, mni: 0.8", "unknown key 'mni'. Did you mean 'min'"),
        ("min: 0.8", "`metric` is missing"),
        ("metric: recall, min: 0.9, max: 0.1", "nothing can pass"),
        ("metric: recall, min: 0.8, severity: wran", "Did you mean 'warn'"),
        ("metric: f_beta, min: 0.8", "needs `beta`"),
        ("metric: recall, k: 2, min: 0.8", "takes no `k`"),
        ("metric: accuracy, class: a, min: 0.8", "not a metric of one class"),
        ("metric: roc_auc, min: 0.8", "needs scores"),
        ("metric: cost, max: 1", "needs `costs`"),
        ("metric: rows, min: 1, evidence: proven", "has no interval"),
        ("metric: recall, max_gap: 0.1", "Add `by`"),
        ("metric: recall, max_regression: 0.1", "Add `baseline`"),
        ("metric: recall, by: a, exclude: {b: x}, min: 0.1", "not in `by`"),
        ("metric: recall, by: [a, b], reference: x, max_gap: 0.1", "each segment column"),
        ("metric: recall, by: {a: b}, min: 0.1", "`by` is"),
    ],
)
def test_mistakes_in_a_check(load, check, message):
    with pytest.raises(ConfigError, match=rf"gate\.yaml, line 4: .*{message}"):
        load(HEAD + CHECK + f"  - {{{check}}}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHECK, "'checks' is repeated from line 2"),
        ("wehre: a = 1", "Did you mean 'where'"),
        ("where: a IN (SELECT 1)", "where"),
        ("cutoff: 0.5", "applies to scores"),
        ("classes: [1, 1.0]", "listed twice"),
        ("bins: {age: [3, 2]}", "must rise"),
        ("bins: {day: weak}", "Did you mean 'week'"),
        ("bins: {age: [1, x]}", "`age` is 'x'"),
        ("window: {column: d, last: seven}", "seven"),
        ("expect: {a: {nulable: false}}", "Did you mean 'nullable'"),
        ("label_table: labels/", "joined by id"),
        ("baseline: {predicton: c}", "Did you mean 'prediction'"),
        ("waivers: [{check: x, until: 2027-01-01, reason: r}]", "no check is named 'x'"),
        ("waivers: [{check: x, until: 1/2/2027, reason: r}]", "such as 2027-03-01"),
        ("name: !!python/object/apply:os.getcwd []", "`name` is"),
        ("name: a: b", "not valid YAML"),
        ("name: &a [*a]", "aliases"),
    ],
)
def test_mistakes_elsewhere(load, text, message):
    with pytest.raises(ConfigError, match=rf"gate\.yaml, line 4: .*{message}"):
        load(HEAD + CHECK + text)


def test_files_that_are_no_gate(load):
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
    )
    for text, message in (
        (HEAD, "no checks"),
        ("", "holds keys"),
        (laughs, "past the limit"),
        ("#" * 2**20 + "\n", "over 1 MiB"),
        (b"name: caf\xe9", "UTF-8"),
        (b"PAR1\x00", "is a table"),
        ("[" * 5000, "nested too deeply|not valid YAML"),
    ):
        with pytest.raises(ConfigError, match=message):
            load(text)


def test_the_where_flag_narrows_the_baseline_unless_it_picks_the_candidate(load):
    text = HEAD + CHECK + "baseline: {where: v = 1}"
    assert "country" in load(text, where="country = 'NO'").baseline.where
    assert load(text, where="v = 2").baseline.where == "v = 1"
