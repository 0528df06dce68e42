"""Who may call: hosts, origins, API keys, and tokens for one session or video."""

import hmac
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import Token, is_loopback
from flocktrack_service.resources import Resources
from flocktrack_service.settings import split

ANONYMOUS = ""
"""The owner of every session and video while the service asks for no key."""


class Caller(NamedTuple):
    owner: str
    key: str | None
    """None for the holder of a token."""
    scope: str | None = None
    """The id of the one session or video that a token is good for."""


class Access:
    def __init__(self, resources: Resources) -> None:
        settings = resources.settings
        self._resources = resources
        self._owners = settings.owners
        self._hosts = {_host_name(host) or host for host in (settings.host, *split(settings.allowed_hosts))}
        self.origins = [origin.lower().rstrip("/") for origin in split(settings.allowed_origins)]

    def check_site(self, connection: HTTPConnection) -> None:
        """Keep other people's pages out, whether they call across origins or point their own name at us."""
        host = connection.headers.get("host", "").lower()
        name = _host_name(host)
        if not (is_loopback(name) or name in self._hosts or "*" in self._hosts):
            detail = f"the host {host!r:.80} is not listed in FLOCKTRACK_ALLOWED_HOSTS"
            raise ServiceError(ErrorCode.FORBIDDEN_HOST, detail)
        origin = connection.headers.get("origin", "").lower()
        if origin and origin not in (f"http://{host}", f"https://{host}", *self.origins):
            detail = f"the origin {origin!r:.80} is not listed in FLOCKTRACK_ALLOWED_ORIGINS"
            if "*" not in self.origins:
                raise ServiceError(ErrorCode.FORBIDDEN_ORIGIN, detail)

    async def identify(self, connection: HTTPConnection) -> Caller:
        if not self._owners:
            return Caller(ANONYMOUS, "")
        credential = _credential(connection)
        if not credential:
            raise ServiceError(ErrorCode.UNAUTHORISED, "send an API key as `Authorization: Bearer SECRET`")
        for key, owner in self._owners.items():
            if _same(key, credential):
                return Caller(owner, key)
        if credential.startswith("ft1.") and credential.count(".") == 3:
            _, id, expires_at, _ = credential.split(".")
            for key, owner in self._owners.items():
                if _same(await self._signed(key, id, expires_at), credential):
                    if int(expires_at) < time.time():
                        raise ServiceError(ErrorCode.UNAUTHORISED, "the token has expired")
                    return Caller(owner, None, id)
        raise ServiceError(ErrorCode.UNAUTHORISED, "the API key or token is not valid")

    async def token(self, key: str, id: str, ttl: int) -> Token:
        expires_at = int(time.time()) + ttl
        return Token(token=await self._signed(key, id, str(expires_at)), expires_at=expires_at)

    async def _signed(self, key: str, id: str, expires_at: str) -> str:
        """The key makes a token die with it. The store's secret stops its holder from guessing at the key."""
        claim = f"ft1.{id}.{expires_at}"
        signature = hmac.new(await self._resources.secret(), f"token:{claim}:{key}".encode(), "sha256")
        return f"{claim}.{signature.hexdigest()}"


def _same(secret: str, offered: str) -> bool:
    return hmac.compare_digest(secret.encode(), offered.encode())


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _credential(connection: HTTPConnection) -> str:
    """A browser cannot set a WebSocket's headers, so there it comes as the subprotocol `bearer.TOKEN`."""
    scheme, _, credential = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credential.strip()
    offers: list[str] = connection.scope.get("subprotocols", [])
    return next((offer.removeprefix("bearer.") for offer in offers if offer.startswith("bearer.")), "")
