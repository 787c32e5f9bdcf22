"""Keeping credentials out of names and messages."""

import os
import re
from urllib.parse import quote, unquote

# A password may hold any character, so it ends at an @ and not at the first slash.
_USER = re.compile(
    r"\b(?P<scheme>[a-z][a-z0-9+.-]{0,20}://)"
    r"(?P<user>[^\s/@:?\[]*:(?!\d+[/?])[^\s@]*@(?:[^\s/?]*@)?|[^\s/?]*@)",
    re.I,
)
_AZURE = ("abfs://", "abfss://", "wasb://", "wasbs://")
# In a bucket a ? is a wildcard, unless a parameter follows it.
_QUERY_START = {"web": re.compile(r"[?#]"), "bucket": re.compile(r"\?(?=[\w.~%-]+[=&])")}
_WEB_QUERY = re.compile(r"(\bhttps?://[^\s?]*)\?\S*?(?=[)'\".,:]*(?:\s|$))", re.I)
# Libraries also quote a signed address without its host, and percent-encoded.
_LOOSE_QUERY = re.compile(r"(?<=[\w/])(?:\?|%3F)[\w-]+(?:=|%3D)[^\s'\")]*", re.I)
_SECRET_PARAMETER = re.compile(
    r"sig|token|key$|keyid|secret|passw|pwd|credential|auth(?!or$|user)|jwt|session|hmac|^code$",
    re.I,
)
_SECRET_VARIABLE = re.compile(r"(SECRET|TOKEN|PASSWORD|CONNECTION_STRING|_SAS|_KEY|_KEY_ID)$", re.I)
_SHORTEST_SECRET = 8  # shorter values are switches such as "true", and occur in ordinary text

# Each secret that this process was given, in each spelling, and what is shown in its place.
_known: dict[str, str] = {}


def redact(text: str) -> str:
    """The text without the passwords and queries of addresses, or the environment's secrets."""
    for secret, replacement in sorted(_known.copy().items(), key=lambda item: -len(item[0])):
        text = text.replace(secret, replacement)
    text = _LOOSE_QUERY.sub("", _WEB_QUERY.sub(r"\1", _USER.sub(_without_user, text)))
    return _without_variables(text)


def safe_address(url: str) -> str:
    """An address without its user, password and query. From now on `redact` removes them too."""
    bare, user, query = _taken_apart(url)
    if user:
        _remember(f"{user}@", "", only_after="//")
        keep_secret(user.rpartition(":")[2])
    if query:
        _remember(url[-len(query) - 1 :], "", only_after=bare[-1])
        for name, _, value in (pair.partition("=") for pair in query.split("&")):
            if _SECRET_PARAMETER.search(name):
                keep_secret(value)
    return _without_variables(bare)


def safe_link(link: str) -> str:
    """A link for people to follow. It keeps its query, unless that holds a signature or token."""
    bare, _, query = _taken_apart(link)
    names = (pair.partition("=")[0] for pair in re.split(r"[&;#?]", query) if "=" in pair)
    if any(_SECRET_PARAMETER.search(name) for name in names):
        return _without_variables(bare)
    return _without_variables(_USER.sub(_without_user, link))


def keep_secret(value: str) -> None:
    """Have `redact` remove this value from now on."""
    if len(value) >= _SHORTEST_SECRET:
        _remember(value, "***")


def _remember(secret: str, replacement: str, only_after: str = "") -> None:
    for spelling in (
        secret,
        unquote(secret),
        quote(secret, safe=""),
        quote(secret, safe="/?&=%@:"),
    ):
        _known[only_after + spelling] = only_after + replacement


def _taken_apart(url: str) -> tuple[str, str, str]:
    """The bare address, its `user:password`, and its query."""
    user = ""
    if (match := _USER.match(url.replace(" ", "+"))) and not _names_container(match):
        user = url[match.start("user") : match.end("user") - 1]
        url = match["scheme"] + url[match.end() :]
    kind = "web" if url.lower().startswith(("http://", "https://")) else "bucket"
    bare, *query = _QUERY_START[kind].split(url, maxsplit=1)
    return bare, user, "".join(query)


def _names_container(match: re.Match[str]) -> bool:
    """Azure writes `container@account` where others have a user."""
    return match["scheme"].lower() in _AZURE and ":" not in match["user"]


def _without_user(match: re.Match[str]) -> str:
    return match[0] if _names_container(match) else match["scheme"]


def _without_variables(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and value in text and _SECRET_VARIABLE.search(name):
            text = text.replace(value, "***")
    return text
