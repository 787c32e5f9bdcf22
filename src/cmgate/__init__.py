"""A model-quality gate: confusion matrices per segment, judged against YAML limits."""

from importlib import import_module
from typing import TYPE_CHECKING

from cmgate.errors import CmgateError, ConfigError, DataError

if TYPE_CHECKING:
    from cmgate.api.commands import audit, check, init, rows
    from cmgate.api.result import Result
    from cmgate.discovery import discover

__version__ = "0.1.0"
__all__ = [
    "CmgateError",
    "ConfigError",
    "DataError",
    "Result",
    "__version__",
    "audit",
    "check",
    "discover",
    "init",
    "rows",
]
_HOMES = {"Result": "cmgate.api.result", "discover": "cmgate.discovery"}


def __getattr__(name: str) -> object:
    """Import Polars and the rest on first use, so that `cmgate --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'cmgate' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "cmgate.api.commands")), name)
