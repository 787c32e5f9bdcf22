"""Running Pandera the same way whatever its environment variables say."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pandera import config
from pandera.errors import SchemaError, SchemaErrors


def schema_errors(schema: Any, frame: Any) -> list[SchemaError]:
    """All that a Polars or pandas schema finds wrong with a frame of its kind."""
    with full_validation():
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            return errors.schema_errors
        except SchemaError as error:  # a few are raised at once, though the others are gathered
            return [error]
    return []


@contextmanager
def full_validation() -> Iterator[None]:
    """Every check is on, in Pandera's native backends. The caller's own settings come back."""
    narwhals = config.CONFIG.use_narwhals_backend
    if narwhals:
        _use_narwhals(False)
    try:
        depth = config.ValidationDepth.SCHEMA_AND_DATA
        with config.config_context(True, depth, use_narwhals_backend=False):
            yield
    finally:
        if narwhals:
            _use_narwhals(True)


def _use_narwhals(wanted: bool) -> None:
    """Pandera takes its backend from the process's settings alone."""
    from unittest.mock import patch

    # The switch imports PySpark, which ends a `python -c` process unless it sees a prompt.
    with warnings.catch_warnings(), patch.object(sys, "ps1", getattr(sys, "ps1", ""), create=True):
        warnings.filterwarnings("ignore", "Re-registered pandera backends")
        config.set_config(use_narwhals_backend=wanted)
