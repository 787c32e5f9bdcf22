"""Lists and objects that were saved as text: as JSON, or as Python, NumPy, R or SQL print them."""

from collections.abc import Collection
from functools import partial

import polars as pl

from cmgate.expressions import python_literals
from cmgate.expressions.python_literals import QUOTED, unwrapped
from cmgate.expressions.spelling import mostly

_CALL = r"(?:array|tensor|DenseVector|c|set)?\("
_OPENING = rf"^\s*(?:{_CALL}|\[|\{{)"
_ENCLOSED = rf"(?s)^\s*(?:\[.*\]|\{{.*\}}|{_CALL}.*\))\s*$"
_HALF_OPEN = r"^(?:\([^()\[\]]*\]|\[[^()\[\]]*\))$"  # a range, such as (10, 20]
_SPARSE_VECTOR = r"^\s*\((\d+),\s*(\[[\d,\s]*\]),\s*(\[[^\]]*\])\)\s*$"  # as Spark prints one
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:true|false|nan|-?inf)"
# What only a list or an object has: quotes, numbers, or commas in square or curly brackets.
_OF_LISTS = "|".join(
    [
        rf"""{_OPENING}[\s\[({{]*(?:np\.|['"]|[\])}}])""",
        rf"{_OPENING}[\s\[(]*(?:{_NUMBER})[\s,:\]}}]",
        r"^[\[{].*,",
    ]
)


def are_nested(sample: pl.Series, classes: Collection[str]) -> bool:
    """Whether most of this text is lists or objects, and not classes that have brackets."""
    text = sample.drop_nulls().str.strip_chars()
    text = text.filter(text != "")
    enclosed = text.str.contains(_ENCLOSED) & ~text.is_in(list(classes))
    if not mostly(enclosed) or text.str.contains(_HALF_OPEN).any():
        return False
    return bool(text.filter(enclosed).str.contains(_OF_LISTS).any())


def parse_cells(text: pl.Expr, sample: pl.Series) -> pl.Expr:
    """The value in each cell, of the type that the sample shows. A cell without one is null."""
    sample = sample.filter(sample.str.contains(_ENCLOSED))
    enclosed = pl.when(text.str.contains(_ENCLOSED)).then(text)
    if sample.str.contains(_SPARSE_VECTOR).any():
        return _spark_vectors(enclosed)
    unquoted = sample.str.replace_all(QUOTED, "")
    has_keys = unquoted.str.contains(r"\{[^}]*:").any()
    has_pairs = mostly(unquoted.str.contains(r"^\s*[\[(]\s*[\[(].*[\])]\s*,\s*(?:array\()?[\[(]"))
    if (has_keys or has_pairs) and (decoded := _decoded(enclosed, sample)) is not None:
        return decoded
    return _items(enclosed, unquoted)


def parse_bare_scores(text: pl.Expr, sample: pl.Series) -> pl.Expr | None:
    """Several scores without brackets: `0.1,0.9`, or as fastText prints them, `a 0.9 b 0.1`."""
    numbers = rf"^\s*(?:{_NUMBER})(?:[,;\s]+(?:{_NUMBER}))+\s*$"
    # With two decimal points it is not one number, whatever separates its thousands.
    if mostly(sample.str.contains(numbers) & sample.str.contains(r"\..*\.")):
        return pl.when(text.str.contains(numbers)).then(text).str.extract_all(_NUMBER)
    pairs = rf"^(?:\s*__label__\S+\s+(?:{_NUMBER}))+\s*$"
    if mostly(sample.str.contains(pairs)):
        words = pl.when(text.str.contains(pairs)).then(text).str.extract_all(r"\S+")
        return pl.struct(labels=words.list.gather_every(2), scores=words.list.gather_every(2, 1))
    return None


def _spark_vectors(text: pl.Expr) -> pl.Expr:
    sparse = text.str.replace(_SPARSE_VECTOR, '{"type":0,"size":${1},"indices":${2},"values":${3}}')
    either = sparse.str.replace(r"^\s*(\[.*\])\s*$", '{"type":1,"values":${1}}')
    indices, values = pl.List(pl.Int64), pl.List(pl.Float64)
    fields = pl.Struct({"type": pl.Int64, "size": pl.Int64, "indices": indices, "values": values})
    return _valid(either).str.json_decode(fields)


def _items(text: pl.Expr, unquoted_sample: pl.Series) -> pl.Expr:
    """A flat list, as text items. Spaces part numbers too, as NumPy prints no commas."""

    def inside(cell: pl.Expr) -> pl.Expr:
        return unwrapped(cell).str.replace(_OPENING, "")

    rest = unquoted_sample.to_frame().select(inside(pl.first()).str.replace_all(_NUMBER, ""))
    has_words = rest.to_series().str.contains(r"[^\s,\[\](){}]").any()
    bare = r"[^\s,\[\](){}][^,\[\]{}]*" if has_words else r"[^\s,\[\](){}]+"
    tokens = inside(text).str.replace(r"[\])}]\s*$", "").str.extract_all(f"{QUOTED}|{bare}")
    token = pl.element()
    in_quotes = token.str.extract(r"""(?s)^['"](.*)['"]$""").str.replace_all(r"\\(.)", "${1}")
    json_text = pl.when(token.str.contains(r'^".*\\')).then(token).str.json_path_match("$")
    word = pl.when(~token.is_in(["None", "null", "NULL"])).then(token)
    return tokens.list.eval(pl.coalesce(json_text, in_quotes, word))


def _valid(json: pl.Expr) -> pl.Expr:
    """Polars stops at the first cell that is no JSON, so such cells become null first."""
    return pl.when(json.str.json_path_match("$").is_not_null()).then(json)


def _decoded(text: pl.Expr, sample: pl.Series) -> pl.Expr | None:
    # An object among lists is another kind of answer, such as a server's error.
    is_object = mostly(sample.str.contains(r"^\s*\{"))
    sample = sample.filter(sample.str.contains(r"^\s*\{") == is_object)
    text = pl.when(text.str.contains(r"^\s*\{") == is_object).then(text)
    for as_json in (_valid, lambda cell: _valid(python_literals.as_json(cell))):
        cells = sample.to_frame().select(as_json(pl.first())).to_series()
        if mostly(cells.is_not_null()):
            try:
                dtype = _widened(cells.str.json_decode(infer_schema_length=None).dtype)
            except pl.exceptions.ComputeError:  # the cells have no one type
                return None
            return as_json(text).map_batches(partial(_decode, dtype), dtype, is_elementwise=True)
    return None


def _decode(dtype: pl.DataType, cells: pl.Series) -> pl.Series:
    """A cell that does not fit the type is null. Polars stops at it, so it is sought by halves."""
    try:
        return cells.str.json_decode(dtype)
    except pl.exceptions.ComputeError:
        if not (half := len(cells) // 2):
            return pl.Series(cells.name, dtype=dtype).clear(len(cells))
        return pl.concat([_decode(dtype, cells[:half]), _decode(dtype, cells[half:])])


def _widened(dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.DataType:
    """A type that later cells fit too: they may have fractions, or keys of their own."""
    if isinstance(dtype, pl.List):
        return pl.List(_widened(dtype.inner))
    if isinstance(dtype, pl.Struct):
        if all(field.dtype.is_numeric() for field in dtype.fields) and not any(
            field.name.lower() in ("score", "prob", "probability", "confidence")
            for field in dtype.fields
        ):
            return pl.Map(pl.String, pl.Float64)
        return pl.Struct({field.name: _widened(field.dtype) for field in dtype.fields})
    return pl.Float64() if dtype.is_numeric() else pl.String()
