"""The words and numbers that all reports share."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from cmgate.errors import counted
from cmgate.reports.escaping import printable

if TYPE_CHECKING:
    import polars as pl

    from cmgate.result.run_result import CheckSummary, RunResult, WaiverUse

UNDEFINED = "n/a"
COUNTS = ("rows", "support", "tp", "fp", "fn", "tn")
ESTIMATES = (
    "These values are estimates, made from scores without labels. They hold only while a score"
    " means what it meant in the labelled table."
)

_LONGEST_PART = 1000
_OWN_INTERVALS = {
    "significant": "A significant check allows for how many tests the gate makes, so its interval"
    " differs from the one that a table gives for the same value.",
    "proven": "A proven check tests one side only, so its interval differs from the one that a"
    " table gives for the same value.",
}
_OUTCOMES = {"fail": "failed", "warn": "warned", "inconclusive": "inconclusive", "waived": "waived"}


def is_address(text: str) -> bool:
    """Whether this is a web address and nothing else, and so safe to make a link of."""
    return bool(re.fullmatch(r"https?://[^\s<>`]{1,1000}", text)) and printable(text) == text


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(most - 1, 0)] + "…"


def number(value: float | None, digits: int = 3) -> str:
    """`0.850`, `7,214` or `n/a`. Rounding never turns a value into exactly 0 or 1."""
    if value is None or value != value:
        return UNDEFINED
    if isinstance(value, int) or abs(value) >= 1000 or (abs(value) >= 10 and value % 1 == 0):
        return f"{value:,.0f}"
    if 0 < abs(value) < 0.5 * 10**-digits:
        first_digit = format(Decimal(f"{value:.1g}"), "f" if abs(value) > 1e-7 else "g")
        return first_digit if abs(value) > 1e-12 else f"{0:.{digits}f}"
    while digits < 9 and abs(value) < 1 and abs(round(value, digits)) == 1:
        digits += 1
    return f"{value + 0.0:.{digits}f}"


def amount(value: Any) -> str:
    """A count of rows, or a sum of weights or of probabilities."""
    whole = value is not None and math.isclose(value, round(value, 0), rel_tol=1e-6)
    return number(round(value) if whole else value, 1)


def metric_value(metric: str, value: float | None, digits: int = 3) -> str:
    return amount(value) if metric in COUNTS else number(value, digits)


def signed(value: float | None) -> str:
    """A change: `+0.012`, `-0.300`, `0.000`."""
    return ("+" if value is not None and value > 1e-12 else "") + number(value)


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def interval(bounds: Sequence[float | None] | None, digits: int = 3) -> str:
    """Its two ends, or nothing where there is no interval."""
    if not bounds or all(bound is None for bound in bounds):
        return ""
    return f"{number(bounds[0], digits)} to {number(bounds[1], digits)}"


def limit_words(limit: Mapping[str, float]) -> str:
    """`min 0.8`, `max_gap 0.1`: a check's limits, as the gate file has them."""
    return ", ".join(f"{key} {value:,.10g}" for key, value in limit.items())


def segment_words(segment: Mapping[str, object] | None) -> str:
    """`country=NO, device=(missing)`. Not yet printable."""

    def words(value: object) -> str:
        if isinstance(value, list):
            return " or ".join(map(words, value))
        return "(missing)" if value is None else str(value)

    return ", ".join(f"{key}={words(value)}" for key, value in (segment or {}).items()) or "overall"


def entry_place(label: str | None, of_class: str | None) -> str:
    """The segment and class of a check's entry, or nothing if it has neither. Not yet printable."""
    parts = [label] if label and label != "overall" else []
    return ", ".join(parts + ([] if of_class is None else [f"class {of_class}"]))


def waiver_words(waiver: "WaiverUse") -> str:
    """What became of a waiver, and why it was given. Not yet printable."""
    place = f" ({segment_words(waiver['segment'])})" if waiver["segment"] else ""
    if waiver["expired"]:
        state = f"expired after {waiver['until']} and no longer applies"
    else:
        covered = counted(waiver["waived"], "breach", "breaches")
        state = f"waived until {waiver['until']}, covering {covered}"
    return f"{waiver['check']}{place}: {state}. Reason: {waiver['reason']}"


def exact(value: float) -> str:
    """The shortest text that reads back as this very number, as a cutoff needs."""
    return repr(float(value)).removesuffix(".0")


def run_notes(result: "RunResult") -> list[str]:
    """Whole sentences on which rows were judged, and how. Not yet printable."""
    run, rows = result.run, result.rows
    notes = [ESTIMATES] if run.get("estimated") else []
    if not run.get("labelled", True) and not notes:
        notes.append("There are no labels, so this shows what was predicted, not what was right.")
        if run.get("command") == "audit":
            notes[-1] += " If the table has labels, name their column with --label."
    if selected := _selection(result):
        notes.append(selected)
    if run.get("lists") == "sequence":
        notes.append("Each position of a sequence counts as a row.")
    if rows and "clusters" in rows:
        from cmgate.counting.distinct import EXACT_UP_TO

        about = "about " if rows["clusters"] >= EXACT_UP_TO else ""
        clusters = f"The rows come in {about}{counted(rows['clusters'], 'cluster')}"
        if worth := rows.get("effective_rows"):
            clusters += f", and are worth about {counted(round(worth), 'independent row')}"
        notes.append(f"{clusters}.")
    if rows and (abstained := rows.get("abstained")):
        notes.append(
            f"The model abstained on {counted(abstained, 'row')}. They count only in coverage and"
            " rows."
        )
    if baseline := run.get("baseline"):
        notes.append(f"Baseline: {baseline}.")
    return notes


def _selection(result: "RunResult") -> str:
    conditions = []
    if window := result.run.get("window"):
        start, end = (window[side].removesuffix("T00:00:00Z") for side in ("start", "end"))
        conditions.append(f"{window['column']} is from {start} to before {end}")
    if where := result.run.get("where"):
        conditions.append(" ".join(where.split()))
    if not conditions:
        return ""
    left_out = result.rows and result.rows.get("left_out")
    cost = f" That leaves out {counted(left_out, 'row')}." if isinstance(left_out, int) else ""
    return f"Only rows where {', and '.join(conditions)}.{cost}"


def has_labels(result: "RunResult") -> bool:
    return result.run.get("labelled", True) and not result.run.get("estimated")


def has_verdict(result: "RunResult") -> bool:
    """An audit or a search that ran to its end has judged nothing, and so has not passed."""
    return bool(result.summary) or not result.passed


def verdict_word(result: "RunResult") -> str:
    """PASS, WARN, FAIL or ERROR; AUDIT or DISCOVER for a run that judged nothing."""
    if has_verdict(result):
        return result.status.upper()
    return "DISCOVER" if result.search else "AUDIT"


def outcome(result: "RunResult") -> str:
    """`2 of 5 checks failed, 1 warned, on 7,214 rows`. Not yet printable."""
    if result.error:
        return f"exit {result.error['code']}, " + " ".join(result.error["message"].split())
    rows = counted(result.rows["evaluated"] if result.rows else 0, "row")
    estimated = " (estimated)" if result.run.get("estimated") else ""
    if result.search:
        return f"{counted(len(result.findings), 'weak segment')} found in {rows}{estimated}"
    if not result.summary:
        segments = result.segments.height - 1
        return rows + (f" in {counted(segments, 'segment')}" if segments > 0 else "") + estimated
    statuses: Counter[str] = Counter(check["status"] for check in result.summary)
    lead = "fail" if statuses["fail"] else "pass"
    checks = counted(len(result.summary), "check")
    parts = [f"{statuses[lead]:,} of {checks} {_OUTCOMES.get(lead, 'passed')}"]
    parts += [
        f"{statuses[s]:,} {word}" for s, word in _OUTCOMES.items() if statuses[s] and s != lead
    ]
    if result.warnings and len(parts) == 1:
        parts.append(counted(len(result.warnings), "warning"))
    return f"{', '.join(parts)}{',' if len(parts) > 1 else ''} on {rows}{estimated}"


def verdict_line(result: "RunResult", with_worst: bool = True) -> str:
    """The verdict and the worst breach, in one printable line for a log or a chat message."""
    name = f" {shortened(result.name, _LONGEST_PART)}" if result.name else ""
    parts = [f"{verdict_word(result)}{name}: {outcome(result)}"]
    parts += [worst_words(result)] if with_worst else []
    return printable(". ".join(shortened(part, 3 * _LONGEST_PART) for part in parts if part))


def worst_words(result: "RunResult") -> str:
    """`Worst: recall is 0.365 in country=BR (min 0.8)`, or nothing. Not yet printable."""
    if not result.summary:
        return ""
    # These load Polars, which a mistyped command line should not wait for.
    from cmgate.reports.names import with_plain_ranges
    from cmgate.reports.selection import worst_breach

    found = worst_breach(with_plain_ranges(result))
    return f"Worst: {breach_words(*found)}" if found else ""


def breach_words(check: "CheckSummary", entry: Mapping[str, Any] | None) -> str:
    """What an entry measured, where, and against which limit. Not yet printable."""
    if entry is None:
        return " ".join([f"{check['name']}.", *check["notes"]])
    place = shortened(entry_place(entry["label"], entry["class"]), _LONGEST_PART)
    if entry["value"] is None:
        return ": ".join(filter(None, [check["name"], place, entry["reason"]]))
    verb = {"value": "is", "change": "changed by"}.get(check["kind"], f"{check['kind']} is")
    words = [check["metric"], verb, checked_value(check, entry["value"])]
    if entry["ends"]:
        words.append(f"between {' and '.join(entry['ends'])}")
    if place:
        words.append(f"in {place}")
    unproven = check["evidence"] == "proven" and (entry["shortfall"] or 0) <= 0
    terms = f"{limit_words(check['limit'])}{', not proven' if unproven else ''}"
    return f"{' '.join(words)} ({terms}; check '{check['name']}')"


def checked_value(check: "CheckSummary", value: float | None) -> str:
    """With enough digits to tell it from a limit that it does not equal."""
    if value is None:
        return UNDEFINED
    digits = 3
    limits = [limit for limit in check["allowed"] if limit is not None]
    while digits < 9 and any(0 < abs(value - limit) < 0.5 * 10**-digits for limit in limits):
        digits += 1
    digits = digits if digits < 9 else 3
    shown = (
        number(value, digits)
        if check["kind"] == "ratio"
        else metric_value(check["metric"], value, digits)
    )
    return f"+{shown}" if check["kind"] == "change" and value > 1e-12 else shown


def interval_words(check: "CheckSummary") -> str:
    """Why a check's interval is not the one that a table gives for the same value, if it is not."""
    return _OWN_INTERVALS.get(check["evidence"], "")


def reference_words(result: "RunResult", cells: "pl.DataFrame") -> str:
    """Whom the groups of one fairness table are held against. Not yet printable."""
    if result.run.get("against_highest"):
        by = result.segments["by"][cells["id"][0]]
        return f"the highest group of {' and '.join(by)} in each metric"
    return str(result.segments["label"][cells["reference"][0]])


def size_unit(result: "RunResult") -> str:
    """What the cells of a confusion matrix hold."""
    if result.run.get("estimated"):
        return "estimated weight" if "weight" in result.run.get("columns", {}) else "estimated rows"
    return "weight" if "weight" in result.cells else "rows"


def errors_word(result: "RunResult", check: "CheckSummary") -> str:
    """What an explanation counts. Of a paired change, that is the errors that are new."""
    return "new errors" if check["kind"] == "change" and result.run.get("paired") else "errors"
