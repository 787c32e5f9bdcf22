"""A finding as YAML to paste into a gate."""

import re
from collections.abc import Mapping

from cmgate.discovery.cuts import roundest
from cmgate.discovery.target import Target

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_READ_AS_OTHER = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}


def check_for(
    target: Target,
    of: str | None,
    segment: Mapping[str, str | None],
    value: float,
    rest: float,
    needs: Mapping[str, Mapping[str, object]],
) -> str:
    """An item for `checks`; or, if it `needs` other keys of the gate, those and `checks`.

    The limit is a round number a quarter to half of the way from healthy to the value. So it fails
    today, and leaves room for noise once the segment is like the rest.
    """
    if target.design == "alone":
        limit, healthy = "min" if target.higher_is_better else "max", rest
    else:
        limit, healthy, value = "max_regression", 0.0, abs(value)
    low, high = sorted(healthy + (value - healthy) * part for part in (0.25, 0.5))
    check: dict[str, object] = {"metric": target.wanted.name, **({"class": of} if of else {})}
    item = f"- {_flow(check | {'segment': segment, limit: roundest(low, high)})}"
    keys = [f"{key}: {_flow(entries)}" for key, entries in needs.items() if entries]
    return "\n".join([*keys, "checks:", f"  {item}"]) if keys else item


def _flow(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else repr(value).removesuffix(".0")
    if _PLAIN.fullmatch(value) and value.lower() not in _READ_AS_OTHER:
        return value
    return '"' + "".join(map(_escaped, value)) + '"'


def _escaped(character: str) -> str:
    """YAML reads Python's escapes."""
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() else character.encode("unicode_escape").decode()
