"""Who may call what."""

import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import SecretStr

from nextact_service.errors import Forbidden, Unauthorized
from nextact_service.settings import Settings

OPEN = frozenset({"/healthz", "/readyz", "/"})
SHELL = "/static/"
"""The dashboard's scripts and styles. Like `/`, they hold no data."""
SERVING = frozenset({"/v1/select", "/v1/feedback"})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keyed = settings.has_key
        self._api_key, self._admin_key = _bytes(settings.api_key), _bytes(settings.admin_key)

    def check(self, method: str, path: str, headers: dict[bytes, bytes]) -> None:
        if not self._keyed:
            _check_local(method, headers)
        elif not (path in OPEN or path.startswith(SHELL)):
            self._check_key(path, headers.get(b"authorization", b""))

    def _check_key(self, path: str, authorization: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        token = token.strip() if scheme.lower() == b"bearer" else b""
        admin = hmac.compare_digest(token, self._admin_key)
        serving = hmac.compare_digest(token, self._api_key)
        if not (token and (admin or serving)):
            raise Unauthorized("this needs a valid key, sent as `Authorization: Bearer <key>`")
        if not admin and path not in SERVING:
            raise Forbidden("the API key can only select and give feedback; use NEXTACT_ADMIN_KEY")


def _check_local(method: str, headers: dict[bytes, bytes]) -> None:
    """Without a key, only this machine is trusted, and not the web pages open on it."""
    host = headers.get(b"host", b"")
    if not _names_loopback(host):
        raise Forbidden("Host: without a key, only localhost is served; set NEXTACT_ADMIN_KEY")
    origin = headers.get(b"origin")
    if origin is not None and method not in ("GET", "HEAD") and origin != b"http://" + host:
        raise Forbidden("Origin: without a key, other sites' pages cannot write here")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _bytes(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""
