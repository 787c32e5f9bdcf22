"""The words of an alert: which gate, when, the worst segments, and the runbook."""

import re
from datetime import datetime
from typing import NamedTuple

import polars as pl

from cmgate.errors import counted
from cmgate.reports import View, selection
from cmgate.reports.escaping import printable
from cmgate.reports.history.words import when
from cmgate.reports.names import with_plain_ranges
from cmgate.reports.sharing import for_sharing
from cmgate.reports.wording import ESTIMATES, breach_words, outcome, shortened, worst_words
from cmgate.result.run_result import RunResult

_MOST_BREACHES = 5
_LONGEST_LINE = 400
# Chat services obey `<!channel>`, `@everyone` and `[text](link)`. A zero-width space breaks them.
_CHAT_MARKUP = re.compile(r"(?<=<)(?=[!@#]|\w+:)|(?<!\w@)(?<=@)(?=\w)|(?<=\])(?=\()")


class Alert(NamedTuple):
    title: str
    body: str


def alert(result: RunResult, view: View) -> Alert:
    """A result that passed is worded as a recovery."""
    result = for_sharing(result, view)
    word = "RECOVERED" if result.passed else result.status.upper()
    gate = result.name or result.run.get("config") or "cmgate"
    time = when(datetime.fromisoformat(result.run["as_of"]))
    title = f"{word} {shortened(gate, 100)}, as of {time} UTC"
    # Some services drop the title, so the body stands alone.
    lines = [printable(f"{title}: {outcome(result)}"), *breach_lines(result, _MOST_BREACHES)]
    if result.passed and (doubt := worst_words(result)):  # it no longer fails, but is not clear
        lines.append(printable(doubt.replace("Worst", "Still in doubt", 1)))
    if result.run.get("estimated"):
        lines.append(ESTIMATES)
    lines = [_inert(shortened(line, _LONGEST_LINE)) for line in lines]
    if runbook := result.run.get("runbook"):
        lines.append(f"Runbook: {printable(runbook)}")
    return Alert(_inert(printable(title)), "\n".join(lines))


def breach_lines(result: RunResult, most: int) -> list[str]:
    """Each failed check's worst entry comes before any check's second worst."""
    result = with_plain_ranges(result)
    failed = [at for at, check in enumerate(result.summary) if check["status"] == "fail"]
    entries = selection.ranked_entries(result, ["fail"]).filter(pl.col("check").is_in(failed))
    entries = entries.sort(pl.int_range(pl.len()).over("check"), maintain_order=True)
    without_entries = [result.summary[at] for at in failed if at not in entries["check"]]
    lines = [breach_words(check, None) for check in without_entries]
    lines += [breach_words(result.summary[e["check"]], e) for e in entries[:most].to_dicts()]
    left_out = len(without_entries) + entries.height - most
    more = [f"And {counted(left_out, 'more breach', 'more breaches')}."] if left_out > 0 else []
    return [f"- {printable(line)}" for line in lines[:most]] + more


def _inert(text: str) -> str:
    return _CHAT_MARKUP.sub("\N{ZERO WIDTH SPACE}", text)
