"""S3, and the stores that speak its protocol."""

import hashlib
import time
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pyarrow import fs

from cmgate.errors import ConfigError
from cmgate.tables.stores.aws_profile import AwsProfile, Keys
from cmgate.tables.stores.cloud import Cloud, first_set, is_on

_ASK_AGAIN_SECONDS = 300  # sooner than boto3's renewed keys can expire
_TIMEOUT_SECONDS = 30


class Aws(Cloud):
    """Each library reads other variables and files, so all are told what was found here."""

    def __init__(self, bucket: str) -> None:
        profile = AwsProfile()
        self._bucket = bucket
        self._anonymous = is_on("AWS_SKIP_SIGNATURE")
        self._identity = None if self._anonymous else profile.identity()
        self._endpoint = profile.endpoint and profile.endpoint.rstrip("/")
        if self._endpoint and "://" not in self._endpoint:
            self._endpoint = f"https://{self._endpoint}"
        self._region = profile.region or (
            "us-east-1" if self._endpoint else fs.resolve_s3_region(bucket)
        )
        self._client = lru_cache(maxsize=1)(self._new_client)

    def filesystem(self) -> Any:
        return self._client(self._keys())

    def polars_options(self) -> dict[str, Any]:
        keys = self._keys()
        digest = keys and hashlib.sha256(keys.access_key.encode()).hexdigest()[:16]
        return {
            "storage_options": self._place(),
            "credential_provider": digest and _provider(digest),
        }

    def delta_options(self) -> dict[str, str]:
        keys = self._keys()
        return self._place() | (keys.options() if keys else {})

    def _keys(self) -> Keys | None:
        return self._identity() if self._identity else None

    def _place(self) -> dict[str, str]:
        options = {"aws_region": self._region}
        if self._endpoint:
            options["aws_endpoint_url"] = self._endpoint
            options["aws_allow_http"] = str(self._endpoint.startswith("http://")).lower()
        if self._anonymous:
            options["aws_skip_signature"] = "true"
        return options

    def _new_client(self, keys: Keys | None) -> Any:
        endpoint, virtual = self._endpoint, is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST")
        if endpoint and virtual:  # Polars wants the bucket in such an endpoint, and PyArrow adds it
            endpoint = endpoint.replace(f"://{self._bucket}.", "://", 1)
        server = urlsplit(endpoint or f"https://s3.{self._region}.amazonaws.com")
        return fs.S3FileSystem(
            access_key=keys and keys.access_key,
            secret_key=keys and keys.secret_key,
            session_token=keys and keys.token,
            anonymous=self._anonymous,
            region=self._region,
            endpoint_override=endpoint,
            force_virtual_addressing=virtual,
            proxy_options=None if proxy_bypass(server.netloc) else getproxies().get(server.scheme),
            tls_ca_file_path=first_set("SSL_CERT_FILE"),
            connect_timeout=_TIMEOUT_SECONDS,
            request_timeout=_TIMEOUT_SECONDS,
        )


@dataclass(frozen=True)
class _Provider:
    """Gives Polars its keys. A plan that is sent to a cluster thus holds none."""

    digest: str  # Polars keeps one client for each provider, so each identity needs its own

    def __call__(self) -> tuple[dict[str, str], int]:
        identity = AwsProfile().identity()
        if identity is None:
            raise ConfigError("A Spark executor has no AWS credentials. Give it the driver's.")
        return identity().options(), int(time.time()) + _ASK_AGAIN_SECONDS


_provider = cache(_Provider)
