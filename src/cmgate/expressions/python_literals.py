"""Lists and objects as Python prints them, which is how pandas saves them in a CSV file."""

import polars as pl

QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# What NumPy and PyTorch print around their values.
_WRAPPED = r"np\.\w+\(([^()]*)\)"
_ANNOTATION = r",\s*(?:dtype|device|grad_fn)=[^,)]*"


def unwrapped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_WRAPPED, "${1}").str.replace_all(_ANNOTATION, "")


def as_json(text: pl.Expr) -> pl.Expr:
    """The same value in JSON, if it is one that JSON can hold."""
    piece = pl.element()
    pieces = (
        unwrapped(text)
        .str.replace_all(r"array\((\[[^\]]*\])\)", "${1}")
        .str.extract_all(f"""{QUOTED}|[^'"]+|['"]""")
    )
    is_string = piece.str.contains("""^['"].""")
    converted = pl.when(is_string).then(_string(piece)).otherwise(_between_strings(piece))
    return pieces.list.eval(converted).list.join("")


def _string(quoted: pl.Expr) -> pl.Expr:
    escapes = {"\\\\": "\\\\", '\\"': '\\"', "\\'": "'", '"': '\\"', "\\x": "\\u00"}
    return '"' + quoted.str.slice(1).str.head(-1).str.replace_many(escapes) + '"'


def _between_strings(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace_all(r"([{,]\s*)(-?\d+(?:\.0)?|True|False)\s*:", '${1}"${2}":')
        .str.replace_many({"(": "[", ",)": "]", ")": "]"})
        .str.replace_all(r"\b(?:None|nan|NaN)\b", "null")
        .str.replace_all(r"([\[,:]\s*)(True|False)\b", '${1}"${2}"')
    )
