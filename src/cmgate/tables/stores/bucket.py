"""Objects in S3, GCS and Azure. PyArrow lists and fetches them, and Polars scans Parquet."""

import re
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, cast

from pyarrow import fs

from cmgate.storage.location import Location
from cmgate.tables.stores.clouds import cloud_of
from cmgate.tables.stores.store import REQUESTS, Kind, Listing, Store

# PyArrow raises a plain OSError for every answer of a cloud.
_DENIED = re.compile(r"ACCESS_DENIED|PERMISSION_DENIED|PermissionDenied|status 403|: 403 ")


class Bucket(Store):
    def __init__(self, location: Location) -> None:
        self._cloud = cloud_of(location)
        self._listings: dict[str, Listing | None] = {}
        self._whole: set[str] = set()  # folders that were listed with all that is below them

    def kind(self, path: str) -> Kind | None:
        folder, name = self.split(path)
        if name and self._is_listed(folder):
            return self.listing(folder).get(name)
        try:
            found = self._cloud.filesystem().get_file_info(self._cloud.key(path)) if name else None
        except OSError as error:
            # Who may list only below this name is refused, and not told, that it is no object.
            if _DENIED.search(str(error)) and self.glance([path])[0]:
                return "folder"
            raise
        if found is None or found.type == fs.FileType.Directory:
            return "folder"
        if not found.is_file:
            return None
        # Some writers mark a folder with an empty object of its name.
        return "folder" if not found.size and self.glance([path])[0] else "file"

    def listing(self, folder: str) -> Listing:
        if not self._is_listed(folder):
            self._listings |= self._fetch(folder, recursive=True)
            self._whole.add(folder)
        return self._listings.get(folder) or {}

    def glance(self, folders: Sequence[str]) -> list[Listing | None]:
        known = self._listings
        unknown = list({f for f in folders if f not in known and not self._is_listed(f)})
        if unknown:
            with ThreadPoolExecutor(REQUESTS) as pool:
                self._listings.update(zip(unknown, pool.map(self._glance, unknown), strict=True))
        return [self._listings.get(folder) for folder in folders]

    def _glance(self, folder: str) -> Listing | None:
        try:
            return self._fetch(folder, recursive=False).get(folder)
        except OSError as error:
            if _DENIED.search(str(error)):
                return None
            raise

    def _is_listed(self, folder: str) -> bool:
        return folder in self._whole or not self._whole.isdisjoint(self.above(folder))

    def _fetch(self, folder: str, recursive: bool) -> dict[str, Listing]:
        key = self._cloud.key(folder)
        selector = fs.FileSelector(key, allow_not_found=True, recursive=recursive)
        found: Iterable[Any] = self._cloud.filesystem().get_file_info(selector)
        listings: dict[str, dict[str, Kind]] = {}
        for each in found:
            path = (folder + each.path.removeprefix(key)).rstrip("/")
            kind: Kind = "file" if each.is_file else "folder"
            if recursive and kind == "folder":
                listings.setdefault(path, {})
            # Not every cloud lists the folders between, which exist only in the objects' names.
            while len(path) > len(folder):
                path, name = self.split(path)
                names = listings.setdefault(path, {})
                if names.get(name) == "folder":  # it takes the place of an object of its name
                    break
                names[name], kind = kind, "folder"
        return {path: dict(sorted(names.items())) for path, names in listings.items()}

    def open(self, path: str) -> Any:
        return self._cloud.filesystem().open_input_file(self._cloud.key(path))

    def stream(self, path: str) -> IO[bytes]:
        return cast(IO[bytes], self.open(path))

    def version(self, path: str) -> Hashable:
        with self.open(path) as file:
            about = file.metadata()
            return file.size(), about.get("ETag") or about.get("etag") or about.get("Last-Modified")

    def polars_options(self) -> dict[str, Any]:
        return self._cloud.polars_options()

    def delta_options(self) -> dict[str, str]:
        return self._cloud.delta_options()
