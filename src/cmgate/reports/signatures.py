"""How to tell a report that cmgate wrote from any other file, without loading a library for it.

Each pattern is looked for in the two ends of a file, and also fits what the first release wrote.
"""

import os
import re

MAKER = "Made by cmgate"  # a format that has a place for its maker writes this there
MADE_BY = MAKER.encode()

_END_BYTES = 1 << 20
_VERDICT = rb"(?:PASS|WARN|FAIL|AUDIT|DISCOVER)"
_TABLE_COLUMNS = b"by,segment,rows,class,metric,value,low,high,baseline_value,status,check,limit"

JSON = (
    rb'\A\{\n"schema_version": \d+,\n"name": '  # a result
    rb'|\A\{"schema_version": \d+, "status": "\w+", "directory": '  # a history
)
MARKDOWN = (
    rb"\A## [\x80-\xff]+ (?:%b[^\n]*\n\n\*\*\d[^\n]* rows?\b[^\n]*\*\*\n"
    rb"|ERROR[^\n]*\n\n(?:- [^\n]*\n+)*(?:### Error\n|The details are too long))" % _VERDICT
)
HTML = rb"\A\s*<!doctype html>.*\n<footer>%b " % MADE_BY
JUNIT = (
    rb'\A<\?xml [^\n]*\n<testsuites name="[^\n]*\n  <testsuite [^\n]*\n'
    rb"(?:    <!--%b-->|.*\n    <system-out>(?:%b|ERROR)\b)" % (MADE_BY, _VERDICT)
)
METADATA = rb"(?:tEXtSoftware\0|<dc:title>|/Creator \()%b" % MADE_BY  # of a PNG, SVG or PDF
PROMETHEUS = rb"\A# HELP cmgate_"
CSV = rb"\A%b,reason,runbook(?:,estimated)?\n" % _TABLE_COLUMNS
# The footer of a Parquet file names its columns in order.
PARQUET = rb"\APAR1.*%b.{1,40}reason.{1,40}runbook" % _TABLE_COLUMNS.replace(b",", b".{1,40}")


def matches(path: str, signature: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            start = file.read(_END_BYTES)
            file.seek(max(os.path.getsize(path) - _END_BYTES, len(start)))
            ends = start + file.read()
    except OSError:
        return False
    return bool(re.search(signature, ends, re.DOTALL))
