"""Files that lie among a table's own, and are not part of it.

The command line asks this too, before Polars is loaded, to know which files it may replace.
"""

import re

_MARKER = re.compile(
    r"_SUCCESS|_(common_|spark_)?metadata|_(started|committed)_.*|.*(\.crc|\$folder\$)"
)
_NOTE = re.compile(
    r"(readme|licen[cs]e|notice|changelog|manifest)(\.txt)?"
    r"|.*\.(md|rst|html?|xml|prom|ya?ml|toml|log|py|ipynb|sql|sh|png|svg|pdf)",
    re.I,
)


def is_hidden(name: str) -> bool:
    """Whether writers use this name for a file or folder that is not part of the table."""
    hidden = name.startswith((".", "~$")) or name == "lost+found"
    return hidden or (name.startswith("_") and "=" not in name)


def is_marker(name: str) -> bool:
    """Whether this is a writer's bookkeeping, which a shell's `*` picks up."""
    return _MARKER.fullmatch(name) is not None


def is_note(name: str) -> bool:
    """Whether this is a document, a script or a report."""
    return _NOTE.fullmatch(name) is not None
