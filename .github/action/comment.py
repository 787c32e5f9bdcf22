"""Keep one pull request comment up to date. It must work even where cmgate failed to install."""

import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

LONGEST_COMMENT = 65_536
PAGE_SIZE = 100
ATTEMPTS = 5
LONGEST_WAIT = 120  # seconds
FAILURES = (OSError, HTTPException, ValueError)  # the last is an answer that is not JSON
NO_REPORT = "## ERROR\n\nThe gate did not reach a verdict. See the log of the run.\n"


def call(method: str, path: str, body: str | None = None) -> Any:
    request = Request(
        os.environ["GITHUB_API_URL"] + path,
        None if body is None else json.dumps({"body": body}).encode(),
        {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN'].strip()}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def is_temporary(error: Exception) -> bool:
    """GitHub answers a rate limit with 429, or with 403 and one of these headers."""
    if not isinstance(error, HTTPError):
        return True
    limited = "Retry-After" in error.headers or error.headers["X-RateLimit-Remaining"] == "0"
    return error.code >= 500 or error.code in (408, 429) or (error.code == 403 and limited)


def seconds_to_wait(error: Exception, attempt: int) -> float:
    """As long as GitHub asks, or else twice as long each time."""
    if isinstance(error, HTTPError):
        if (asked := error.headers.get("Retry-After", "")).isdecimal():
            return int(asked)
        reset = error.headers.get("X-RateLimit-Reset", "")
        if error.headers["X-RateLimit-Remaining"] == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 1)
    return 2**attempt


def own_comments(path: str) -> Iterator[dict[str, Any]]:
    """Those of the token's owner. Anyone can post the marker, and could then edit the verdict."""
    try:
        login = call("GET", "/user")["login"]
    except HTTPError as error:
        if error.code != 403 or is_temporary(error):
            raise
        login = None  # the token of a workflow or an app belongs to no user
    for page in itertools.count(1):
        comments = call("GET", f"{path}?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            author = comment["user"] or {}
            if author.get("login") == login if login else author.get("type") == "Bot":
                yield comment
        if len(comments) < PAGE_SIZE:
            return


def comment_body(marker: str, commit: str) -> str:
    path = Path(os.environ["REPORT"])
    report = path.read_text(encoding="utf-8") if path.is_file() else NO_REPORT
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(
        os.environ
    )
    footer = f"\nFor commit {commit}. The [run]({run}) has the whole report.\n"
    room = LONGEST_COMMENT - len(marker) - len(footer)
    if len(report) > room:
        report = report[: report.rfind("\n", 0, room) + 1]
    return marker + report + footer


def put_comment(pull: int, marker: str, body: str) -> None:
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull}/comments"
    earlier = next((c for c in own_comments(thread) if c["body"].startswith(marker)), None)
    if earlier:
        call("PATCH", f"{issues}/comments/{earlier['id']}", body)
    else:
        call("POST", thread, body)


def warn(error: Exception) -> None:
    cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
    advice = (
        "Run the job again when GitHub's API answers."
        if is_temporary(error)
        else "It needs 'pull-requests: write', which a pull request from a fork does not get."
    )
    print(
        f"::warning title=cmgate::The comment was not updated ({cause}), so it may show an "
        f"earlier verdict. {advice}"
    )


def main() -> None:
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not pull:
        print("No comment: this run is not for a pull request.")
        return
    key = f"{os.environ['COMMENT_FOLDER']}/{os.environ['COMMENT_KEY']}"
    marker = f"<!-- cmgate {hashlib.sha256(key.encode()).hexdigest()[:16]} -->"
    body = comment_body(marker + "\n", pull["head"]["sha"])
    # Each attempt looks for the comment again: a request that failed may still have posted it.
    for attempt in range(ATTEMPTS):
        try:
            put_comment(pull["number"], marker, body)
            return
        except FAILURES as error:
            wait = seconds_to_wait(error, attempt)
            if not is_temporary(error) or attempt == ATTEMPTS - 1 or wait > LONGEST_WAIT:
                warn(error)  # the verdict is the job's status, and stands
                return
            time.sleep(wait)


if __name__ == "__main__":
    main()
