"""Single files on a web server, which may or may not serve parts of them."""

import base64
import io
import time
from collections.abc import Hashable, Sequence
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import IO, Any, cast
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

from cmgate.tables.stores.store import Kind, Listing, Store

_DOWNLOADED = 32 << 20  # bytes, up to which one request for the whole file is the quicker way
_TIMEOUT_SECONDS = 60
_PAUSES = (0.2, 1.0)  # seconds before each further attempt
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_VERSION_HEADERS = ("Content-Range", "ETag", "Last-Modified")
_ABSENT = (404, 410)
_AS_TYPED = "%/:=&?~+!$,;'@()*[]"


class WebServer(Store):
    """It is only ever sent GET, as the signature of an address holds for one method."""

    def kind(self, path: str) -> Kind | None:
        try:
            _get(path, "0-0").close()
        except FileNotFoundError:
            return None
        return "file"

    def listing(self, folder: str) -> Listing:
        return {}

    def glance(self, folders: Sequence[str]) -> list[Listing | None]:
        return [None for _ in folders]

    def reads_in_place(self, path: str) -> bool:
        return "@" not in urlsplit(path).netloc and (self._ranged_size(path) or 0) > _DOWNLOADED

    def _ranged_size(self, url: str) -> int | None:
        """The file's size, if the server serves parts of it."""
        with _get(url, "0-0") as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
        return int(size) if size.isdecimal() else None

    def open(self, path: str) -> Any:
        import pyarrow

        return pyarrow.PythonFile(_RangedFile(path, self._ranged_size(path) or 0), mode="r")

    def stream(self, path: str) -> IO[bytes]:
        return io.BufferedReader(_Body(_get(path)))

    def version(self, path: str) -> Hashable:
        with _get(path, "0-0") as response:
            # A server without ranges may make each answer anew. Its file is downloaded once.
            ranged = response.status == HTTPStatus.PARTIAL_CONTENT
            return ranged and tuple(map(response.headers.get, _VERSION_HEADERS))


def _get(url: str, byte_range: str | None = None) -> HTTPResponse:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    request = Request(quote(parts._replace(netloc=host, fragment="").geturl(), safe=_AS_TYPED))
    request.add_header("User-Agent", "cmgate")
    if byte_range:
        request.add_header("Range", f"bytes={byte_range}")
    if user:  # the password must not follow a redirection to another host
        name, _, password = map(unquote, user.partition(":"))
        basic = base64.b64encode(f"{name}:{password}".encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}")
    pauses = iter(_PAUSES)
    while True:
        try:
            return cast(HTTPResponse, urlopen(request, timeout=_TIMEOUT_SECONDS))
        except HTTPError as error:
            error.close()
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and byte_range:
                return _get(url)  # the file is empty
            if error.code not in _TRANSIENT or (pause := next(pauses, None)) is None:
                kind = FileNotFoundError if error.code in _ABSENT else OSError
                raise kind(f"the server answered with status {error.code}") from None
            time.sleep(pause)
        except URLError as error:
            raise OSError(str(error.reason)) from None
        except HTTPException as error:
            raise OSError(f"the request failed with {type(error).__name__}") from None


class _Body(io.RawIOBase):
    """An answer that fails if it is cut short. `http.client` would let it end in silence."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._response.readinto(buffer)
        except HTTPException:
            raise OSError("the download was cut short") from None
        if not size and self._response.length:
            raise OSError("the download was cut short")
        return size

    def close(self) -> None:
        self._response.close()
        super().close()


class _RangedFile(io.RawIOBase):
    """A file of which each read fetches just that part."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._at = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._size - self._at)
        if size <= 0:
            return 0
        response = _get(self._url, f"{self._at}-{self._at + size - 1}")
        with io.BufferedReader(_Body(response)) as body:
            buffer[:size] = body.read(size)
        self._at += size
        return size
