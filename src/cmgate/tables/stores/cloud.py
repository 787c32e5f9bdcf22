"""One endpoint and one identity, in the terms of each library that talks to a cloud."""

import os
from abc import ABC, abstractmethod
from typing import Any


class Cloud(ABC):
    """How to reach one bucket. Without options, Polars and deltalake read the environment."""

    @abstractmethod
    def filesystem(self) -> Any:
        """PyArrow's client."""

    def key(self, url: str) -> str:
        """What PyArrow's client calls this address: `bucket/folder/name`."""
        return url.partition("://")[2]

    def polars_options(self) -> dict[str, Any]:
        return {}

    def delta_options(self) -> dict[str, str]:
        return {}


def first_set(*variables: str) -> str | None:
    return next((os.environ[name] for name in variables if os.environ.get(name)), None)


def is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "on", "yes", "y")
