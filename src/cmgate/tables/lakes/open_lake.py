"""Opening a lake table with the library of its format."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec

from cmgate.errors import DataError
from cmgate.tables.formats.detect import Reader
from cmgate.tables.fragment import shown
from cmgate.tables.lakes.lake_fragment import LakeFragment
from cmgate.tables.lakes.recognise import DELTA, ICEBERG, iceberg_root, unsupported
from cmgate.tables.pruning import Pruning
from cmgate.tables.search import Found


def open_lake(found: Found, reader: Reader, pruning: Pruning) -> Sequence[LakeFragment]:
    """The table's current version, which every scan of the run then shares."""
    assert found.lake is not None
    if found.lake is DELTA:
        _require(found, "deltalake", "delta")
        from cmgate.tables.lakes.delta import open_delta

        return open_delta(found.store, found.origin, reader, pruning)
    if found.lake is ICEBERG:
        _require(found, "pyiceberg", "iceberg")
        from cmgate.tables.lakes.iceberg import open_iceberg

        return open_iceberg(found.store, found.origin, reader, pruning)
    raise unsupported(shown(found.origin), found.lake.name)


def refuse_two_versions(found: Iterable[Found]) -> None:
    """An Iceberg table has a metadata file for each version, and each can be named."""
    seen: dict[str, Found] = {}
    for each in (each for each in found if each.lake is ICEBERG):
        first = seen.setdefault(iceberg_root(each.store, each.origin.path), each)
        if first is not each:
            raise DataError(
                f"{shown(first.origin)} and {shown(each.origin)} are the same Iceberg table, so its"
                " rows would count twice. Name its folder, or one metadata file."
            )


def _require(found: Found, package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise DataError(
            f"Reading the {extra.title()} table {shown(found.origin)} needs the {package} package."
            f" Install the extra cmgate[{extra}] with: pip install {package}"
        )
