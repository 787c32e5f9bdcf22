"""JUnit XML: a test case for each entry of each check."""

import polars as pl

from cmgate.reports import View
from cmgate.reports.entries import checks, entries, literal, numbered
from cmgate.reports.escaping import replaced, without_control_codes
from cmgate.reports.wording import verdict_line, waiver_words
from cmgate.result.run_result import RunResult

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def render(result: RunResult, view: View) -> str:
    cases = _cases(result) if result.summary else _only_case(result)
    cases = numbered(cases.with_columns(without_control_codes(pl.col("title"))), "title")
    outcome = pl.col("outcome")
    gate = result.name or "cmgate"
    totals = pl.format(
        'name="{}" tests="{}" failures="{}" errors="{}" skipped="{}"',
        _xml(literal(gate)),
        pl.len(),
        *((outcome == name).sum() for name in ("failure", "error", "skipped")),
    )
    inside = (
        pl.when(outcome.is_not_null())
        .then(
            pl.format(
                '<{0} message="{1}">{2}</{0}>',
                outcome,
                _xml(pl.col("message")),
                _xml(pl.col("body")),
            )
        )
        .otherwise(pl.format("<system-out>{}</system-out>", _xml(pl.col("body"))))
    )
    # Jenkins takes what follows the last dot for the class, and what precedes it for the package.
    group = pl.format(
        "{}.{}",
        literal(gate.replace(".", "_")),
        pl.col("name").str.replace_all(".", "_", literal=True),
    )
    case = pl.format(
        '    <testcase classname="{}" name="{}">{}</testcase>\n',
        _xml(group),
        _xml(pl.col("title")),
        inside,
    )
    document = pl.format(
        '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {0}>\n  <testsuite {0}>\n'
        "{1}    <system-out>{2}</system-out>\n  </testsuite>\n</testsuites>\n",
        totals,
        case.str.join(""),
        _xml(literal("\n".join(_remarks(result)))),
    )
    return str(cases.select(document).item())


def _xml(text: pl.Expr) -> pl.Expr:
    return replaced(without_control_codes(text.fill_null("")), _ENTITIES)


def _cases(result: RunResult) -> pl.DataFrame:
    """The report has a failure exactly where a check failed, whatever its entries say."""
    status = pl.col("status")
    each = entries(result)
    unexplained = (
        checks(result)
        .filter(check_status="fail")
        .join(each.filter(status="fail"), on="check", how="anti")
    )
    notes = pl.Series([" ".join(check["notes"]) or "The check failed." for check in result.summary])
    whole = unexplained.with_columns(
        status=pl.lit("fail"), reason=notes.gather(unexplained["check"])
    )
    place = pl.concat_str(
        pl.col("label").replace("overall", None),
        pl.format("class {}", "class"),
        separator=", ",
        ignore_nulls=True,
    ).replace("", None)
    failed = (status == "fail") & (pl.col("check_status") == "fail")
    message = pl.concat_str(place, "reason", separator=": ", ignore_nulls=True)
    runbook = literal(result.run.get("runbook"))
    return pl.concat([each, whole], how="diagonal").select(
        "name",
        title=pl.concat_str("name", pl.format("[{}]", place), separator=" ", ignore_nulls=True),
        outcome=pl.when(failed)
        .then(pl.lit("failure"))
        .when(status.is_in(["skipped", "waived"]))
        .then(pl.lit("skipped")),
        message=pl.when(status == "waived").then("Waived. " + message).otherwise(message),
        body=pl.concat_str(
            pl.format("{}: {}", status, message),
            pl.when(status != "pass").then(pl.format("Limit: {}", "limit")),
            pl.format("Rows: {}", "command"),
            pl.when(~status.is_in(["pass", "skipped"])).then(pl.format("Runbook: {}", runbook)),
            separator="\n",
            ignore_nulls=True,
        ),
    )


def _only_case(result: RunResult) -> pl.DataFrame:
    """For a run that judged nothing. CI servers refuse a report without a case."""
    message = result.error["message"] if result.error else verdict_line(result)
    runbook = result.run.get("runbook") if result.error else None
    return pl.select(
        name=literal("run"),
        title=literal("run"),
        outcome=literal("error" if result.error else None),
        message=literal(message),
        body=literal(f"{message}\nRunbook: {runbook}" if runbook else message),
    )


def _remarks(result: RunResult) -> list[str]:
    return [
        verdict_line(result),
        *(f"Warning: {warning}" for warning in result.warnings),
        *(f"Waiver of {waiver_words(waiver)}" for waiver in result.waivers),
        *(f"{check['name']}: {note}" for check in result.summary for note in check["notes"]),
    ]
