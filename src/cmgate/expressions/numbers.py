"""Numbers written as text: decimal commas, thousands separators, percent and currency signs."""

import re
from functools import partial

import polars as pl

from cmgate.errors import DataError, private, quoted
from cmgate.expressions.spelling import Samples, evaluate, left_over, mostly, unreadable
from cmgate.expressions.terms import Term

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_CURRENCY = "[$€£¥]"
_MINUS, _APOSTROPHE = "\N{MINUS SIGN}", "\N{RIGHT SINGLE QUOTATION MARK}"


def parse_number(text: Term, samples: Samples) -> Term:
    """The text as Float64, in the spelling of its first rows. What does not fit breaks a rule."""
    mark, grouped = _spelling(text.name, samples)
    if mark == ".":
        quick = text.expr.cast(pl.Float64, strict=False)
    else:
        swapped = text.expr.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        quick = swapped.cast(pl.Float64, strict=False)
    number = pl.coalesce(quick, _parse(left_over(text.expr, quick), mark, grouped))
    rule = text.rule(
        unreadable(text.expr, number),
        "that cannot be read as a number",
        f"Write every number with a decimal {_NAMES[mark]} and no thousands separator, "
        "and leave missing ones empty.",
    )
    return text.becomes(number.replace(float("nan"), None), pl.Float64(), rule)


def are_numbers(sample: pl.Series) -> bool:
    either = evaluate(sample, lambda text: pl.coalesce(_parse(text, mark) for mark in _OTHER))
    return mostly(either.is_not_null())


def _spelling(name: str, samples: Samples) -> tuple[str, bool]:
    """The decimal mark, and whether the other mark is known to separate thousands."""
    doubt = None
    for sample in samples():
        point, comma = (evaluate(sample, partial(_parse, mark=mark)) for mark in ".,")
        only_point = sample.filter(point.is_not_null() & comma.is_null())
        only_comma = sample.filter(comma.is_not_null() & point.is_null())
        unclear = sample.filter(point != comma)
        if only_comma.len() > only_point.len():
            # The point is every program's default, so a lone 1.234 may have come from one.
            grouped = bool(only_comma.str.contains(".", literal=True).any())
            doubt = next(iter(unclear.filter(unclear.str.contains(".", literal=True))), None)
            if grouped or doubt is None:
                return ",", grouped
        elif only_point.len():
            return ".", True
        else:
            doubt = next(iter(unclear.filter(unclear.str.contains(",", literal=True))), None)
            if doubt is None:
                break
    if doubt is not None:
        mark = "," if "," in doubt else "."
        raise DataError(
            f"Column {quoted(name)} has numbers{private(f' such as {quoted(doubt)}')} whose "
            f"{_NAMES[mark]} may separate thousands or decimals, and no other value settles it. "
            "Save the numbers with a decimal point and no thousands separator."
        )
    return ".", False


def _parse(text: pl.Expr, mark: str, grouped: bool = True) -> pl.Expr:
    """Every spelling with this decimal mark. Slow, so it is kept for what a cast cannot read."""
    point = re.escape(mark)
    gaps = [rf"[\s'{_APOSTROPHE}]", *([re.escape(_OTHER[mark])] if grouped else [])]
    whole = "|".join([r"\d+", *(rf"[1-9]\d{{0,2}}(?:{g}\d{{2,3}})*{g}\d{{3}}" for g in gaps)])
    digits = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity)"
    sign = rf"[-+{_MINUS}]?"
    shape = rf"^\s*({sign}(?:{_CURRENCY}\s?{sign})?(?:{digits})\s?(?:%|{_CURRENCY})?)\s*$"
    plain = text.str.extract(shape).str.replace_all("|".join([*gaps, _CURRENCY]), "")
    # As an exponent, 0.7% is exactly the number that 0.007 is; a division would round twice.
    spelt = plain.str.replace_many({mark: ".", _MINUS: "-", "%": "e-2"})
    return spelt.cast(pl.Float64, strict=False)
