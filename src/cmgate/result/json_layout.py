"""The keys of a result's JSON, which its writer and its reader share."""

from cmgate.result.frames import SEGMENTS

SCHEMA_VERSION = 1

LATER_KEYS = ("segment_cutoffs", "lost_segments")  # lists that the first release did not write
SMALL_KEYS = (
    "name",
    "status",
    "error",
    "warnings",
    "run",
    "rows",
    "classes",
    "positive",
    "junk",
    "summary",
    "waivers",
    "cutoffs",
    "search",
    "findings",
    "curves",
    *LATER_KEYS,
)
LONG_KEYS = ("segments", "checks", "fairness")  # an item on each line

OF_SEGMENT = [name for name in SEGMENTS if name not in ("id", "by", "values", "label")]
ALIGNED = ("metrics", "intervals", "undefined", "baseline", "changes")  # a row for each segment
