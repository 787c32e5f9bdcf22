"""Who the user is to S3, and where it is: from the environment, else from the AWS profile."""

import configparser
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec

from cmgate.errors import ConfigError, quoted
from cmgate.storage.redaction import keep_secret
from cmgate.tables.stores.cloud import first_set

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")  # the first that is set
_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
_SIGN_INS = {"role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"}
_USUAL_CREDENTIALS = "~/.aws/credentials"


@dataclass(frozen=True)
class Keys:
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for value in (self.access_key, self.secret_key, self.token):
            keep_secret(value or "")

    def options(self) -> dict[str, str]:
        """Under the names that Polars and deltalake use."""
        values = (self.access_key, self.secret_key, self.token)
        return {name: value for name, value in zip(_KEYS, values, strict=True) if value}


class AwsProfile:
    """The settings that the AWS command line would use."""

    def __init__(self) -> None:
        self._chosen = first_set("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
        name = self._chosen or "default"
        config = _sections(first_set("AWS_CONFIG_FILE") or "~/.aws/config")
        credentials = _sections(first_set("AWS_SHARED_CREDENTIALS_FILE") or _USUAL_CREDENTIALS)
        configured = config.get(f"profile {name}") or config.get(name, {})
        self._settings = {**configured, **credentials.get(name, {})}
        service = config.get(f"services {self._settings.get('services')}", {}).get("s3", "")
        own = re.search(r"endpoint_url\s*=\s*(\S+)", service)
        self.endpoint = first_set(*_ENDPOINTS) or (
            own[1] if own else self._settings.get("endpoint_url")
        )
        self.region = first_set("AWS_REGION", "AWS_DEFAULT_REGION") or self._settings.get("region")

    def identity(self) -> Callable[[], Keys] | None:
        """What gives the current keys; None if clients are to use the machine's own role."""
        signs_in = not _SIGN_INS.isdisjoint(self._settings)
        in_environment = _keys_in({name: os.environ.get(name.upper(), "") for name in _KEYS})
        if keys := in_environment or (None if signs_in else _keys_in(self._settings)):
            return lambda: keys
        name = quoted(self._chosen or "default")
        if self._chosen and not self._settings:
            raise ConfigError(f"There is no AWS profile {name}. Check AWS_PROFILE.")
        if find_spec("boto3") is not None:
            return _from_boto3(self._chosen)
        if signs_in:
            raise ConfigError(
                f"The AWS profile {name} signs in through a role, SSO or a program, which needs"
                " boto3. Install it with: pip install boto3"
            )
        # Left to itself, Polars would sign with the first key in this file, whoever's it is.
        if any(map(_keys_in, _sections(_USUAL_CREDENTIALS).values())):
            raise ConfigError(
                f"The AWS profile {name} has no keys. Set AWS_PROFILE to a profile that has, or"
                " set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return None


def _keys_in(settings: Mapping[str, str]) -> Keys | None:
    access_key, secret_key, token = (settings.get(name) for name in _KEYS)
    return Keys(access_key, secret_key, token or None) if access_key and secret_key else None


def _sections(path: str) -> dict[str, Mapping[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(os.path.expanduser(path), encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        # The parser's own message would quote the line, and so perhaps a key.
        raise ConfigError(f"{path} is not a valid AWS settings file. Correct it.") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _from_boto3(profile: str | None) -> Callable[[], Keys]:
    import boto3  # type: ignore[import-untyped]
    from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

    credentials = cache(lambda: boto3.Session(profile_name=profile).get_credentials())

    def current() -> Keys:
        """boto3 renews keys that are about to expire."""
        try:
            if credentials() is not None:
                frozen = credentials().get_frozen_credentials()
                return Keys(frozen.access_key, frozen.secret_key, frozen.token)
        except (BotoCoreError, ClientError) as error:
            raise ConfigError(f"Cannot sign in to AWS: {error}") from None
        raise ConfigError(
            "There are no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and"
            " AWS_SECRET_ACCESS_KEY. For a public bucket, set AWS_SKIP_SIGNATURE=true."
        )

    return current
