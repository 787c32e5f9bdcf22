"""Keeping credentials out of names and messages."""

import os
import re

_USER = re.compile(
    r"\b([a-z][a-z0-9+.-]{0,20}://)(?:[^\s/@:]*:(?!\d+/)[^\s@]*@(?:[^\s/]*@)?|[^\s/]*@)", re.I
)
_AZURE = ("abfs://", "abfss://", "wasb://", "wasbs://")
# Libraries also quote a signed address without its host, and percent-encoded.
_QUERY = re.compile(r"(?<=[\w/])(?:\?|%3F)[\w-]+(?:=|%3D)[^\s'\")]*", re.I)
_SECRET_NAME = re.compile(r"(SECRET|TOKEN|PASSWORD|CONNECTION_STRING|_SAS|_KEY|_KEY_ID)$", re.I)
_SHORTEST_SECRET = 8  # shorter values are switches such as "true", and occur in ordinary text


def redact(text: str) -> str:
    """The text without passwords in URLs, signed query strings or the environment's secrets."""
    text = _QUERY.sub("", _USER.sub(_without_user, text))
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and value in text and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return text


def _without_user(match: re.Match[str]) -> str:
    names_container = match[1].lower() in _AZURE and match[0].count(":") == 1
    return match[0] if names_container else match[1]
