"""Small tables behind `Columns`, and what their expressions give."""

import io
import pickle
from datetime import UTC, datetime

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.expressions.names import column

AS_OF = datetime(2027, 1, 10, 12, tzinfo=UTC)


class Table:
    def __init__(self, data, **derive):
        self.frame = pl.DataFrame(data)
        self.peeks = []
        self.columns = Columns("t.csv", self.frame.schema, self._peek, derive, AS_OF)

    def _peek(self, names, rows):
        self.peeks.append(rows)
        return self.frame.select(map(column, names)).head(rows)

    def values(self, value):
        """The value on each row, after a pickle, from just the columns that it names."""
        assert self.broken(value) == []
        value = pickle.loads(pickle.dumps(value))
        read = self.frame.select(map(column, set(value.expr.meta.root_names())))
        frame = read if read.width else self.frame
        result = frame.lazy().with_columns(out=value.expr).collect(engine="streaming")["out"]
        assert result.dtype == value.dtype
        return result.to_list()

    def broken(self, value):
        found = [self.frame.filter(rule.broken).select(rule.example) for rule in value.rules]
        return [example for frame in found for example in frame.to_series()]

    def rows(self, sql):
        return [i for i, kept in enumerate(self.values(self.columns.condition(sql))) if kept]


def exported(frame):
    """The frame as it arrives from its CSV export: all text."""
    return pl.read_csv(io.StringIO(frame.write_csv()), infer_schema=False)
