"""The columns that cmgate adds to a table's rows. Their names hide none of the table's own."""

_PREFIX = "cmgate:"


def added_column(name: str) -> str:
    return _PREFIX + name


def is_added(column: str) -> bool:
    return column.startswith(_PREFIX)


# With `lists: sequence`: the stored row that a position is from, and its place there, from 1.
ROW_NUMBER, POSITION = added_column("row number"), added_column("position")
