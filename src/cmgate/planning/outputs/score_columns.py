"""A score named by a pattern, such as `p_*`: a column for each class."""

import re

from cmgate.errors import ConfigError, DataError, listing, quoted
from cmgate.expressions.columns import Columns
from cmgate.expressions.names import folded
from cmgate.gate.model import Gate

# Tools write the predicted class beside the scores, under a name that fits the same pattern.
_PREDICTED_CLASS = re.compile(r"\W*(predict(ed|ion)?|pred)([\W_]?(class|label))?\W*")


def matching_columns(pattern: str, gate: Gate, columns: Columns) -> dict[str, str]:
    """Class -> column, in the table's order. What `*` stands for is the class."""
    if pattern.count("*") > 1:
        raise ConfigError(
            f"{gate.locate('columns', 'score')}{quoted(pattern)} has more than one *. Write one,"
            " where the class stands in the names: p_*."
        )
    start, end = (re.escape(part) for part in pattern.split("*"))
    shape = re.compile(f'\\s*"?{start}(.+?){end}"?\\s*', re.IGNORECASE)
    roles = gate.columns
    others = [roles.label, roles.prediction, roles.weight, roles.count, *(roles.id or ())]
    others += [*(roles.cluster or ()), *(name for slicing in gate.slicings for name in slicing)]
    taken = {folded(name) for name in others if name}
    found = {
        match[1]: name
        for name in columns.names
        if (match := shape.fullmatch(name))
        and folded(name) not in taken
        and not _PREDICTED_CLASS.fullmatch(folded(name))
    }
    numbered = {name: column for name, column in found.items() if name.isdecimal()}
    if len(numbered) > 1 and pattern.partition("*")[0][-1:].isalpha():  # p0 and p1, but not price
        found = numbered | {name: found[name] for name in gate.classes or () if name in found}
    if len(found) < 2:
        raise DataError(
            f"{columns.table}: the score {quoted(pattern)} must match a column for each class, but"
            f" it matches {listing(found.values())}. The columns are {listing(columns.names, 30)}."
        )
    if all(name.isdecimal() for name in found):
        return dict(sorted(found.items(), key=lambda item: int(item[0])))
    return found
