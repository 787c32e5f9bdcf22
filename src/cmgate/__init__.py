"""A model-quality gate: confusion matrices per segment, judged against YAML limits."""

from importlib import import_module
from typing import TYPE_CHECKING

from cmgate.errors import CmgateError, ConfigError, DataError

if TYPE_CHECKING:
    from cmgate.api.backtest_result import Backtest
    from cmgate.api.commands import audit, backtest, check, discover, init, rows
    from cmgate.api.result import GateFailed, Result

__version__ = "0.2.0"
__all__ = [
    "Backtest",
    "CmgateError",
    "ConfigError",
    "DataError",
    "GateFailed",
    "Result",
    "__version__",
    "audit",
    "backtest",
    "check",
    "discover",
    "init",
    "rows",
]
_MODULES = {"Backtest": "backtest_result", "GateFailed": "result", "Result": "result"}


def __getattr__(name: str) -> object:
    """Import Polars and the rest on first use, so that `cmgate --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'cmgate' has no attribute {name!r}")
    return getattr(import_module(f"cmgate.api.{_MODULES.get(name, 'commands')}"), name)


def __dir__() -> list[str]:
    """So that a notebook completes the names before any of them is imported."""
    return __all__
