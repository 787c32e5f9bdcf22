"""Which cloud an address belongs to."""

import os
from functools import lru_cache

from cmgate.errors import DataError
from cmgate.storage.location import Location
from cmgate.tables.stores.aws import Aws
from cmgate.tables.stores.azure import Azure
from cmgate.tables.stores.cloud import Cloud
from cmgate.tables.stores.google import Google

_CLOUDS: dict[str, type[Aws | Azure | Google]] = {
    **dict.fromkeys(("s3", "s3a"), Aws),
    **dict.fromkeys(("gs", "gcs"), Google),
    **dict.fromkeys(("az", "azure", "adl", "abfs", "abfss"), Azure),
}
_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "HOME")


def cloud_of(location: Location) -> Cloud:
    """The clients of the address's bucket. They are kept while the environment stays the same."""
    if location.scheme not in _CLOUDS:
        raise DataError(
            f"cmgate cannot read {location.name}. It reads addresses that start with s3://, gs://,"
            " az://, abfss:// or https://. For other storage, use Spark and --table."
        )
    if location.safe != location.given and "***" not in location.safe:
        raise DataError(
            f"The address of {location.name} holds a password or a signature. Put the credentials"
            " in the environment, or give a signed https:// address."
        )
    bucket = location.given.split("/")[2]
    environment = frozenset((n, os.environ[n]) for n in os.environ if n.startswith(_VARIABLES))
    return _connected(location.scheme, bucket, environment)


@lru_cache(maxsize=8)
def _connected(scheme: str, bucket: str, environment: frozenset[tuple[str, str]]) -> Cloud:
    return _CLOUDS[scheme](bucket)
