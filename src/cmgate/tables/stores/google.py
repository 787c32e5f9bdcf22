"""Google Cloud Storage."""

from datetime import timedelta
from typing import Any

from pyarrow import fs

from cmgate.errors import ConfigError
from cmgate.tables.stores.cloud import Cloud, first_set, is_on

_CREDENTIALS = "GOOGLE_APPLICATION_CREDENTIALS"
# Polars obeys these and PyArrow cannot, so the two would act as different users.
_POLARS_ONLY = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
)
_RETRY_SECONDS = 30


class Google(Cloud):
    """All clients use Google's application default credentials."""

    def __init__(self, bucket: str) -> None:
        for name in _POLARS_ONLY:
            if first_set(name) not in (None, first_set(_CREDENTIALS)):
                raise ConfigError(f"Unset {name}, and name the key's file in {_CREDENTIALS}.")
        scheme, _, host = (first_set("GOOGLE_BASE_URL") or "").rstrip("/").rpartition("://")
        self._client = fs.GcsFileSystem(
            anonymous=is_on("GOOGLE_SKIP_SIGNATURE"),
            scheme=scheme or None,
            endpoint_override=host or None,
            retry_time_limit=timedelta(seconds=_RETRY_SECONDS),
        )

    def filesystem(self) -> Any:
        return self._client
