"""Which runs belong to the same gate.

A gate with a `name` is known by that name. One without is known by the path of its file, so two
files named gate.yaml are two gates.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from hashlib import sha256
from pathlib import PurePath
from typing import NamedTuple

from cmgate.history.runs import PastRun
from cmgate.history.saved_run import SavedRun

_UNKNOWN = "unknown gate"


class GateKey(NamedTuple):
    name: str
    file: str = ""  # only of a gate without a name of its own
    variant: str = ""  # audit, discover or estimated: these never stand in for a check

    @property
    def title(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def prefix(self) -> str:
        """Safe on any file system, and different for gates that differ only in what it drops."""
        slug = "-".join(re.findall(r"[a-z0-9]+", self.title.lower()))[:40] or "gate"
        digest = sha256((self.title + self.file).encode(errors="replace")).hexdigest()
        return f"{slug}-{digest[:6]}"


def gate_key(name: str | None, run: SavedRun) -> GateKey:
    variant = run.command if run.command not in ("", "check") else "estimated" * run.estimated
    if not run.config:
        unnamed = f"gate {run.config_hash[:8]}" if run.config_hash else _UNKNOWN
        return GateKey(name or unnamed, variant=variant)
    stem = PurePath(run.config).stem
    if name and name != stem:
        return GateKey(name, variant=variant)
    return GateKey(stem, run.config_path or os.path.normpath(run.config), variant)


class GateFinder:
    """Places the runs that do not say all about their gate, by what the other runs say."""

    def __init__(self, described: Sequence[tuple[str | None, SavedRun]]) -> None:
        self._by_file: dict[str, GateKey] = {}  # the last gate that each file held
        self._paths: dict[str, set[str]] = defaultdict(set)  # a file as typed -> where it was
        for name, run in described:
            if name and run.config and run.config_path:
                self._paths[os.path.normpath(run.config)].add(run.config_path)
        for name, run in described:
            if name and run.config:
                self._by_file[self._file(run)] = self.key(name, run)._replace(variant="")
        self.known = {self.key(*each) for each in described if each[0] or each[1].config_hash}

    def key(self, name: str | None, run: SavedRun) -> GateKey:
        key = gate_key(name, run)
        if not key.file:
            return key
        if not name and self._file(run) in self._by_file:  # its gate file could not be read
            return self._by_file[self._file(run)]._replace(variant=key.variant)
        return key._replace(file=self._file(run))

    def of_run(self, run: PastRun) -> GateKey:
        if not run.head:
            named = (k for k in self.known if run.prefix in (k.prefix, k._replace(file="").prefix))
            return _only(list(named)) or GateKey(run.prefix or _UNKNOWN)
        key = self.key(run.head.name, run.head.run)
        return (_only(self.known) or key) if key == GateKey(_UNKNOWN) and not run.whole else key

    def _file(self, run: SavedRun) -> str:
        """The first release recorded a gate file only as it was typed."""
        typed = os.path.normpath(run.config or "")
        paths = self._paths.get(typed, ())
        return run.config_path or (next(iter(paths)) if len(paths) == 1 else typed)


def _only(keys: Collection[GateKey]) -> GateKey | None:
    return next(iter(keys)) if len(keys) == 1 else None


def by_gate(runs: Sequence[PastRun]) -> dict[str, list[PastRun]]:
    """Each gate's runs, under a title that no other gate has."""
    finder = GateFinder([(run.head.name, run.head.run) for run in runs if run.head])
    gates = defaultdict(list)
    for run in runs:
        gates[finder.of_run(run)].append(run)
    shared = Counter(key.title for key in gates)
    files = [key.file for key in gates]

    def title(key: GateKey) -> str:
        if shared[key.title] == 1 or not key.file:
            return key.title
        return key._replace(name=_distinct_ending(key.file, files)).title

    return {title(key): gates[key] for key in sorted(gates)}


def _distinct_ending(file: str, files: Sequence[str]) -> str:
    """The shortest end of a path that tells it from the others: `eu/gate.yaml`."""
    parts = PurePath(file).parts
    others = [PurePath(other).parts for other in files if other != file]
    for size in range(1, len(parts)):
        if all(other[-size:] != parts[-size:] for other in others):
            return PurePath(*parts[-size:]).as_posix()
    return file


def runs_of_gate(runs: Sequence[PastRun], name: str | None, run: SavedRun) -> list[PastRun]:
    """Those of `runs` that belong to the same gate as a run with this name and description."""
    finder = GateFinder([*((r.head.name, r.head.run) for r in runs if r.head), (name, run)])
    key = finder.key(name, run)
    if key == GateKey(_UNKNOWN):
        key = _only(finder.known) or key
    return [each for each in runs if finder.of_run(each) == key]
