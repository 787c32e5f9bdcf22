"""Arrow types that Polars refuses or panics on, and the nearest ones that it takes."""

import re
import zoneinfo
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import types

_MOST_DIGITS = 38  # of a decimal in Polars
_TEXT, _FLOAT = pa.string(), pa.float64()


class _NoCounterpartError(Exception):
    """Polars has nothing like the type. The argument names its kind."""


def is_importable(kind: Any) -> bool:
    return bool(_target(kind) == kind)


def polars_types(schema: Any) -> list[pl.DataType]:
    """The type that `to_series` gives to each column."""
    fields = [_importable_field(field).with_name(str(at)) for at, field in enumerate(schema)]
    return pl.Schema(pa.schema(fields)).dtypes()


def to_series(values: Any, field: Any) -> pl.Series:
    """An array, chunked or not, in Polars. The field's metadata may name an extension type."""
    target = _importable_field(field)
    if target.type != field.type:
        values = _converted(values, target.type)
    return pl.DataFrame(pa.table([values], pa.schema([target.with_name("values")]))).to_series()


def _importable_field(field: Any) -> Any:
    target = _target(field.type)
    return field if target == field.type else pa.field(field.name, target)


def _target(kind: Any) -> Any:
    try:
        return _nearest(kind.value_type if types.is_run_end_encoded(kind) else kind)
    except _NoCounterpartError as error:
        # As a struct it can be exported, and is refused by name as a label, score or segment.
        return pa.struct({str(error): pa.string()})


def _nearest(kind: Any, wide: Any = _TEXT, wide_items: Any = _FLOAT) -> Any:
    """Decimals beyond Polars' become `wide`, and in a list or map, as scores are, `wide_items`."""
    if isinstance(kind, pa.BaseExtensionType):
        storage = _nearest(kind.storage_type, wide, wide_items)
        return kind if storage == kind.storage_type else storage
    if types.is_decimal(kind):
        if kind.precision > _MOST_DIGITS or not 0 <= kind.scale <= kind.precision:
            return wide
        return pa.decimal128(kind.precision, kind.scale) if types.is_decimal256(kind) else kind
    if types.is_timestamp(kind) and kind.tz and not _is_known_zone(kind.tz):
        return pa.timestamp(kind.unit, "UTC")
    if types.is_dictionary(kind):
        values = _nearest(kind.value_type, wide, wide_items)
        return kind if values == kind.value_type else values
    if types.is_union(kind):
        raise _NoCounterpartError("union")
    if types.is_interval(kind):
        raise _NoCounterpartError("interval")
    if types.is_run_end_encoded(kind):
        raise _NoCounterpartError("runs")
    return _nearest_nested(kind, wide_items) if types.is_nested(kind) else kind


def _nearest_nested(kind: Any, wide_items: Any) -> Any:
    of_field = partial(_nearest, wide_items=wide_items)
    of_item = partial(of_field, wide=wide_items)
    if types.is_map(kind):
        key, item = of_field(kind.key_type), of_item(kind.item_type)
        return kind if (key, item) == (kind.key_type, kind.item_type) else pa.map_(key, item)
    if types.is_struct(kind):
        if len(set(kind.names)) < kind.num_fields:
            raise _NoCounterpartError("repeated fields")
        return pa.struct([field.with_type(of_field(field.type)) for field in kind])
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        return pa.large_list(of_item(kind.value_type))
    item = of_item(kind.value_type)
    is_empty = types.is_fixed_size_list(kind) and not kind.list_size
    return kind if item == kind.value_type and not is_empty else pa.large_list(item)


def _is_known_zone(name: str) -> bool:
    """Polars takes named zones, and offsets of whole hours."""
    if name == "UTC" or re.fullmatch(r"[+-](0\d|1[0-2]):00", name):
        return True
    try:
        return bool(zoneinfo.ZoneInfo(name))
    except (LookupError, ValueError, OSError):
        return False


def _converted(values: Any, target: Any) -> Any:
    import pyarrow.compute as pc

    if types.is_run_end_encoded(values.type):
        values = pc.run_end_decode(values)
    try:
        exact = _nearest(values.type, wide_items=_TEXT)
    except _NoCounterpartError:
        return pa.array([(str(each),) if each.is_valid else None for each in values], target)
    if "list_view<" in str(values.type):  # PyArrow's cast takes the views to be in order
        return pa.array(values.to_pylist(), target)
    converted = values.cast(exact).cast(target)  # a direct cast of a decimal rounds badly
    if types.is_decimal(values.type) and target == pa.string():
        return pc.replace_substring_regex(converted, r"^(0)E.*|\.0*$|(\.\d*[1-9])0+$", r"\1\2")
    return converted
