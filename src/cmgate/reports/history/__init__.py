"""The formats of a history."""

from typing import TYPE_CHECKING

from cmgate.reports import View

if TYPE_CHECKING:
    from cmgate.history.timeline import History

HISTORY_ENDINGS = (".html", ".json")


def render_history(format_name: str, past: "History", view: View, printed: bool = False) -> str:
    """`format_name` is text, json or html. What is `printed` may end up in a shared log."""
    if format_name == "json":
        from cmgate.reports.history import json

        return json.render(past, view if printed else None)
    if format_name == "html":
        from cmgate.reports.html import history

        return history.render(past, view)
    from cmgate.reports.history import text

    return text.render(past, view)
