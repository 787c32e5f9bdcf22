"""Keep one pull request comment up to date. It must work even where cmgate failed to install."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

LONGEST_COMMENT = 65_536
PAGE_SIZE = 100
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


def own_comments(path: str) -> Iterator[dict[str, Any]]:
    """Those of the token's owner. Anyone can post the marker, and could then edit the verdict."""
    try:
        login = call("GET", "/user")["login"]
    except HTTPError as error:
        if error.code != 403:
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


def main() -> None:
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not pull:
        print("No comment: this run is not for a pull request.")
        return
    key = f"{os.environ['COMMENT_FOLDER']}/{os.environ['COMMENT_KEY']}"
    marker = f"<!-- cmgate {hashlib.sha256(key.encode()).hexdigest()[:16]} -->"
    body = comment_body(marker + "\n", pull["head"]["sha"])
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull['number']}/comments"
    try:
        earlier = next((c for c in own_comments(thread) if c["body"].startswith(marker)), None)
        if earlier:
            call("PATCH", f"{issues}/comments/{earlier['id']}", body)
        else:
            call("POST", thread, body)
    except (OSError, HTTPException) as error:  # the verdict is the job's status, and stands
        cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        print(
            f"::warning title=cmgate::The comment was not updated ({cause}). It needs "
            "'pull-requests: write', which a pull request from a fork does not get."
        )


if __name__ == "__main__":
    main()
