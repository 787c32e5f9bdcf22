"""A gate's settings as they are written: its own, on top of those of the files that it extends."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from cmgate.errors import ConfigError
from cmgate.gate.places import KeyPath, Place, locating, outside
from cmgate.gate.yaml_document import read_document
from cmgate.storage.location import Location

MAX_FILES = 100
_PATH_KEYS = ("data", "label_table", "baseline", "schema", "estimate_from", "extends")
_ADDED_UP = ("checks", "waivers")


@dataclass(frozen=True)
class Written:
    settings: dict[str, Any]  # its paths are relative to the current folder
    places: dict[KeyPath, Place] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # that it was read from


def read_gate(config: str | Mapping[str, Any]) -> Written:
    own = _read_file(config) if isinstance(config, str) else Written(dict(config))
    if isinstance(config, str):
        own.settings.setdefault("name", Path(config).stem)
    return reduce(_on_top, _layers(own, (), set()))


def _read_file(file: str) -> Written:
    settings, lines = read_document(file)
    folder = os.path.dirname(file)

    def anchored(value: object) -> object:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        if isinstance(value, dict):
            return value | {key: anchored(value[key]) for key in value.keys() & {"path", "history"}}
        return Location(value).relative_to(folder) if isinstance(value, str) else value

    for key, value in settings.items():
        if key in _PATH_KEYS or (key == "class_names" and isinstance(value, str)):
            settings[key] = anchored(value)
    return Written(settings, {key: Place(file, line) for key, line in lines.items()}, (file,))


def _layers(written: Written, chain: tuple[str, ...], seen: set[str]) -> Iterator[Written]:
    """The files that it extends, each once and after those that it extends in turn; then itself."""
    chain = (*chain, *written.files)
    where = locating(None, written.places, ("extends",))
    named = written.settings.get("extends") or []
    for parent in named if isinstance(named, list | tuple) else [named]:
        if not isinstance(parent, str | os.PathLike):
            raise ConfigError(f"{where}`extends` takes the path of a gate file, or a list of them.")
        file = os.fspath(parent)
        if os.path.realpath(file) in map(os.path.realpath, chain):
            cycle = " extends ".join([*chain, file])
            raise ConfigError(f"{where}the files form a cycle: {cycle}. Remove one `extends`.")
        if len(seen) >= MAX_FILES:
            raise ConfigError(f"{where}a gate may extend at most {MAX_FILES} files.")
        if not os.path.isfile(file):
            raise ConfigError(f"{where}there is no file {Location(parent).safe}. Check the path.")
        if os.path.realpath(file) not in seen:
            seen.add(os.path.realpath(file))
            layer = _read_file(file)
            layer.settings.pop("name", None)  # gates that shared it would share a history
            yield from _layers(layer, chain, seen)
    yield written


def _on_top(base: Written, top: Written) -> Written:
    """Maps merge, checks and waivers add up, and any other value replaces the one below it."""
    places = dict(base.places)

    def merged(below: object, above: object, key: KeyPath) -> Any:
        nonlocal places
        if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
            places = outside(places, key) if below is not None else places
            return above
        both = {**below, **{k: merged(below.get(k), v, (*key, k)) for k, v in above.items()}}
        return {k: v for k, v in both.items() if v is not None or k not in below}

    settings = merged(base.settings, top.settings, ())
    places |= top.places
    for key in _ADDED_UP:
        lists = [layer.settings.get(key) or [] for layer in (base, top)]
        if lists[0] and all(isinstance(items, list) for items in lists):
            names = {_name(item) for item in lists[1]} - {None}
            kept = [(base, at) for at, item in enumerate(lists[0]) if _name(item) not in names]
            kept += [(top, at) for at in range(len(lists[1]))]
            settings[key] = [layer.settings[key][at] for layer, at in kept]
            places = outside(places, (key,)) | _renumbered(key, kept)
    return Written(settings, places, (*base.files, *top.files))


def _name(item: object) -> str | None:
    name = item.get("name") if isinstance(item, Mapping) else None
    return None if name is None else str(name)


def _renumbered(key: str, kept: list[tuple[Written, int]]) -> dict[KeyPath, Place]:
    """The places of a list whose items come from these layers and positions."""
    now: dict[tuple[int, object], int] = {
        (id(layer), was): at for at, (layer, was) in enumerate(kept)
    }
    return {
        (key, now[id(layer), path[1]], *path[2:]): place
        for layer in {id(layer): layer for layer, _ in kept}.values()
        for path, place in layer.places.items()
        if path[0] == key and path[1:] and (id(layer), path[1]) in now
    }
