"""JUnit XML: a test case for each entry of each check."""

from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

import polars as pl

from cmgate.reports import View
from cmgate.reports.entries import checks, entries, literal, numbered
from cmgate.reports.escaping import guard_line_starts, without_control_codes
from cmgate.reports.signatures import MAKER
from cmgate.reports.wording import ESTIMATES, run_notes, verdict_line, waiver_words
from cmgate.result.run_result import RunResult

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(result: RunResult, view: View) -> str:
    gate = result.name or "cmgate"
    cases = _cases(result) if result.summary else _only_case(result)
    # Jenkins takes what follows the last dot for the class, and what precedes it for the package.
    group = pl.format(
        "{}.{}",
        literal(gate.replace(".", "_")),
        pl.col("name").str.replace_all(".", "_", literal=True),
    )
    cases = cases.select(group.alias("group"), "title", "outcome", "message", "body")
    cases = numbered(cases.select(without_control_codes(pl.all().fill_null(""))), "title")

    counts = {total: str((cases["outcome"] == tag).sum()) for total, tag in _TOTALS.items()}
    totals = {"name": _safe(gate), "tests": str(cases.height), **counts}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    suite.append(Comment(MAKER))
    if result.run.get("estimated"):
        SubElement(SubElement(suite, "properties"), "property", name="estimated", value="true")
    for classname, name, outcome, message, body in cases.iter_rows():
        case = SubElement(suite, "testcase", classname=classname, name=name)
        attributes = {"message": message} if outcome else {}
        SubElement(case, outcome or "system-out", attributes).text = body
    SubElement(suite, "system-out").text = _safe("\n".join(_remarks(result)))
    indent(root)
    return guard_line_starts(f"{_DECLARATION}\n{tostring(root, encoding='unicode')}\n")


def _safe(text: str) -> str:
    """ElementTree escapes markup, but not the control codes that XML forbids."""
    return str(pl.select(without_control_codes(literal(text))).item())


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
            literal(ESTIMATES if result.run.get("estimated") else None),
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
        outcome=literal("error" if result.error else "skipped"),
        message=literal(message),
        body=literal(f"{message}\nRunbook: {runbook}" if runbook else message),
    )


def _remarks(result: RunResult) -> list[str]:
    return [
        verdict_line(result),
        *run_notes(result),
        *(f"Warning: {warning}" for warning in result.warnings),
        *(f"Waiver of {waiver_words(waiver)}" for waiver in result.waivers),
        *(f"{check['name']}: {note}" for check in result.summary for note in check["notes"]),
    ]
