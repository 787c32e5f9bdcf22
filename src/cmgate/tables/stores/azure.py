"""Azure Blob Storage and Data Lake Storage."""

from typing import Any
from urllib.parse import urlsplit

from pyarrow import fs

from cmgate.errors import ConfigError
from cmgate.tables.stores.cloud import Cloud, first_set, is_on

_EMULATOR = "http://127.0.0.1:10000"


class Azure(Cloud):
    """PyArrow is given the variables that Polars and deltalake read by themselves."""

    def __init__(self, bucket: str) -> None:
        """`bucket` is a container, or `container@account.dfs.core.windows.net`."""
        self._container, _, host = bucket.partition("@")
        account = host.partition(".")[0] or first_set("AZURE_STORAGE_ACCOUNT_NAME")
        if not account:
            raise ConfigError("Name the storage account in AZURE_STORAGE_ACCOUNT_NAME.")
        self._client = fs.AzureFileSystem(account, **_identity(), **_servers(account, host))

    def filesystem(self) -> Any:
        return self._client

    def key(self, url: str) -> str:
        return "/".join([self._container, *url.split("/")[3:]])


def _identity() -> dict[str, str | None]:
    """With none of these, each client uses the machine's identity or that of `az login`."""
    if key := first_set("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY"):
        return {"account_key": key}
    application = {
        name: first_set(f"AZURE_STORAGE_{name.upper()}", f"AZURE_{name.upper()}")
        for name in ("client_id", "client_secret", "tenant_id")
    }
    if all(application.values()):
        return application
    if token := first_set("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"):
        return {"sas_token": f"?{token.lstrip('?')}"}
    return {}


def _servers(account: str, host: str) -> dict[str, str]:
    endpoint = first_set("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT")
    if is_on("AZURE_STORAGE_USE_EMULATOR"):
        endpoint = first_set("AZURITE_BLOB_STORAGE_URL") or _EMULATOR
    if not endpoint and "." not in host:
        return {}
    server = urlsplit(endpoint or f"https://{host}")
    # PyArrow puts the account before an authority that starts with a dot, and after any other.
    in_host = server.netloc.startswith(f"{account}.")
    authority = server.netloc.removeprefix(account) if in_host else server.netloc
    return {
        "blob_storage_authority": authority.replace(".dfs.", ".blob."),
        "dfs_storage_authority": authority.replace(".blob.", ".dfs."),
        "blob_storage_scheme": server.scheme,
        "dfs_storage_scheme": server.scheme,
    }
