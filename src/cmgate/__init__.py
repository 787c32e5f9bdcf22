"""A model-quality gate: confusion matrices per segment, judged against YAML limits."""

from importlib import import_module
from typing import TYPE_CHECKING

from cmgate.errors import CmgateError, ConfigError, DataError
from cmgate.version import __version__

if TYPE_CHECKING:
    from cmgate.api import audit, check
    from cmgate.result import Result

__all__ = ["CmgateError", "ConfigError", "DataError", "Result", "__version__", "audit", "check"]


def __getattr__(name: str) -> object:
    """Import Polars and the rest on first use, so that `cmgate --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'cmgate' has no attribute {name!r}")
    return getattr(import_module("cmgate.result" if name == "Result" else "cmgate.api"), name)
