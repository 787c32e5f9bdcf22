"""Send a run's alert through Apprise. Whatever goes wrong here, the exit code stands."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from cmgate.cli import terminal
from cmgate.errors import ConfigError
from cmgate.reports import View
from cmgate.storage.redaction import keep_secret

if TYPE_CHECKING:
    from cmgate.result.run_result import RunResult

VARIABLE = "CMGATE_NOTIFY"
_TIMEOUT_SECONDS = 30
_BETWEEN_ADDRESSES = re.compile(r"[\s,]+(?=[a-z][a-z0-9+]*://)", re.I)


def addresses(given: Sequence[str] | None) -> list[str]:
    """Those of --notify, or else of the environment. No message will show them from now on."""
    texts = given or filter(None, [os.environ.get(VARIABLE, "").strip()])
    found = [address for text in texts for address in _BETWEEN_ADDRESSES.split(text.strip())]
    for address in found:
        if not os.path.exists(address):
            keep_secret(address)
    return found


def require_no_table(urls: Sequence[str]) -> None:
    """After `--notify $UNSET jan/ feb/`, January would be the address and February pass alone."""
    if path := next(filter(os.path.exists, urls), None):
        raise ConfigError(
            f"--notify {path} is a file or folder, not an address. Is a variable before it unset?"
        )


def notify(
    result: "RunResult", urls: Sequence[str], recorded: Path | None, view: View
) -> Path | None:
    """Send the alert, if one is due. Returns where the recorded run is now."""
    if not urls:
        return recorded
    from cmgate.history import news

    is_due = not result.passed
    if recorded:
        with suppress(Exception):  # a history that cannot be read must not silence a failure
            is_due = news.is_news(recorded)
    try:
        problems = _send(result, urls, view, is_due)
    except Exception as error:  # its message may quote the address
        problems = [f"Apprise raised {type(error).__name__}"]
    outcome = "The alert was not sent" if is_due else "No alert was due, but none could be sent"
    terminal.warn("".join(f"Warning: {outcome}: {problem}.\n" for problem in problems))
    if problems and is_due and recorded:
        with suppress(OSError):
            return news.mark_unsent(recorded)
    return recorded


def _send(result: "RunResult", urls: Sequence[str], view: View, is_due: bool) -> list[str]:
    """What went wrong. Addresses are checked on every run, not first on the day of a failure."""
    if find_spec("apprise") is None:
        return ["alerts need Apprise. Install it with: pip install 'cmgate[notify]'"]
    import apprise

    from cmgate.reports.alert import alert

    title, body = alert(result, view)
    kind = apprise.NotifyType.SUCCESS if result.passed else apprise.NotifyType.FAILURE
    problems = []
    for number, url in enumerate(urls, 1):
        address = f"address {number}" if len(urls) > 1 else "the address"
        service = apprise.Apprise()
        if not service.add(url):
            problems.append(f"{address} is not an Apprise URL, such as slack://TOKEN/CHANNEL")
        elif is_due and not service.notify(
            body, title, kind, apprise.NotifyFormat.TEXT, timeout=_TIMEOUT_SECONDS
        ):
            problems.append(f"the service at {address} refused it or did not answer")
    return problems
