"""What a glob matches, by one rule on a disk and in a bucket."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from cmgate.storage.bystanders import is_hidden
from cmgate.storage.location import has_wildcard
from cmgate.tables.stores.store import Kind, Store


def literal_start(store: Store, pattern: str) -> tuple[str, list[str]]:
    """The folder that holds all matches, and the rest of the pattern, name by name.

    A folder that exists is literal, brackets and all.
    """
    rest: list[str] = []
    folder, name = store.split(pattern)
    while name:
        rest.insert(0, name)
        if not has_wildcard(folder) or is_literal(store, folder):
            break
        folder, name = store.split(folder)
    return folder, rest


def is_literal(store: Store, path: str) -> Kind | None:
    """What has this very name. A bucket is not asked about a name with * or ?."""
    return None if store.remote and re.search(r"[*?]", path) else store.kind(path)


def matches(store: Store, folder: str, pattern: Sequence[str]) -> Iterator[tuple[str, Kind]]:
    """The files and folders below `folder` that match. A folder that cannot be listed is an error.

    Hidden names match only a pattern that starts as they do.
    """
    if not pattern:
        yield folder, "folder"
        return
    wanted, *rest = pattern
    if wanted == "**":
        for below in _folders(store, folder, set()) if rest else [folder]:
            yield from matches(store, below, rest)
        return
    listing = store.listing(folder)
    if wanted in listing:
        names = [wanted]
    else:
        names = [
            n for n in listing if fnmatchcase(n, wanted) and (n[0] == wanted[0] or not is_hidden(n))
        ]
    for name in names:
        if listing[name] == "folder":
            yield from matches(store, store.join(folder, name), rest)
        elif not rest:
            yield store.join(folder, name), "file"


def _folders(store: Store, folder: str, seen: set[str]) -> Iterator[str]:
    """This folder and those below it, each once however links lead."""
    if (real := store.real(folder)) not in seen:
        seen.add(real)
        yield folder
        for name, kind in store.listing(folder).items():
            if kind == "folder" and not is_hidden(name):
                yield from _folders(store, store.join(folder, name), seen)
