"""The Pandera schema that decides whether a table is valid."""

from cmgate.validation.importing import leaving_no_trace

with leaving_no_trace():
    import pandera.polars  # noqa: F401
