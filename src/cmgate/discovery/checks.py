"""A finding as YAML to paste into a gate."""

from collections.abc import Mapping

from cmgate.discovery.cuts import roundest
from cmgate.discovery.target import Target
from cmgate.gate.yaml_text import flow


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
    item = f"- {flow(check | {'segment': dict(segment), limit: roundest(low, high)})}"
    keys = [f"{key}: {flow(dict(entries))}" for key, entries in needs.items() if entries]
    return "\n".join([*keys, "checks:", f"  {item}"]) if keys else item
