"""REST calls that are repeated while the failure is a passing one."""

import asyncio
import base64
import contextlib
import random
import time
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx
from pydantic import ValidationError
from socksio import SOCKSError

from flocktrack.errors import InvalidOption
from flocktrack_service.addresses import ESCAPING, public_name
from flocktrack_service.client.proxies import proxy_for
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import Problem

JSON = {"Content-Type": "application/json"}
_CLOSING_STREAM_SECONDS = 2
"""How long the server may need to notice that our own stream has closed."""
_LONGEST_ANSWER_SECONDS = 3600


def segment(id: str) -> str:
    """One segment of a path, even for an id such as `..` or `a/b`."""
    return quote(id, safe="").replace(".", "%2E")


def pauses() -> Iterator[float]:
    """Back-off, with jitter so that the clients of a dead replica do not all return at once."""
    pause = 0.05
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, 1.0)


def _address(url: str) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        has_host = address.host and 0 < (address.port or 80) < 2**16
        # After the host, these mean that a password has been taken for it.
        is_plain = not {"?", "#"} & set(url) and b"@" not in address.raw_path
        if url.startswith(("http://", "https://")) and has_host and is_plain:
            return address
    hint = f"; {ESCAPING}" * ("@" in url)
    raise InvalidOption(
        f"a server's URL is http://HOST:PORT or https://HOST:PORT, unlike {public_name(url)!r}{hint}"
    )


class Endpoint:
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        address = _address(url)
        if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
            raise InvalidOption("the API key holds a character that is not printable ASCII")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        """Without the user and password, since errors and libraries' logs quote it."""
        self._name = public_name(self.url)
        self.timeout = timeout
        self.headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        if address.userinfo:
            credentials = base64.b64encode(f"{address.username}:{address.password}".encode()).decode()
            self.headers = {"Authorization": f"Basic {credentials}"}
        self.patient = httpx.Timeout(timeout, read=_LONGEST_ANSWER_SECONDS)
        """For calls whose answer takes as long as a video is long."""
        self.proxy = proxy_for(address)
        transport = httpx.AsyncHTTPTransport(proxy=self.proxy)
        self.http = httpx.AsyncClient(headers=self.headers, timeout=timeout, transport=transport)

    def unreachable(self, cause: object) -> ServiceError:
        return ServiceError(ErrorCode.UNREACHABLE, f"cannot reach {self._name}: {str(cause) or 'no answer'}")

    def unexpected(self, status: int) -> ServiceError:
        """An answer that did not come from the service."""
        if status in (502, 503, 504):
            return self.unreachable(f"its proxy answered {status}")
        return ServiceError(ErrorCode.UNKNOWN, f"{self._name} answered {status}, and not as flocktrack does")

    async def call(
        self,
        method: str,
        path: str,
        done_if: ErrorCode | None = None,
        sink: BinaryIO | None = None,
        **request: Any,
    ) -> httpx.Response:
        """`done_if` is the refusal which, on a repeat, means that an earlier attempt got through.

        The body of a 200 replaces what `sink` holds, and is not kept in the response.
        """
        start, waits, repeated = time.monotonic(), pauses(), False
        while True:
            try:
                response = await self._attempt(method, path, sink, request)
            except httpx.ConnectError as cause:
                error = self.unreachable(f"{cause}; is `flocktrack serve` running there?")
            except SOCKSError:
                error = self.unreachable("the proxy does not answer as SOCKS5 does")
            except httpx.TransportError as cause:
                error = self.unreachable(cause)
            else:
                if response.is_success:
                    return response
                error = self._refusal(response)
                if repeated and error.code is done_if:
                    return response
            closing = error.code is ErrorCode.STREAM_OPEN
            patience = _CLOSING_STREAM_SECONDS if closing else self.timeout * error.code.temporary
            pause = next(waits)
            if time.monotonic() + pause - start > patience:
                raise error
            await asyncio.sleep(pause)
            repeated |= not closing

    async def _attempt(
        self, method: str, path: str, sink: BinaryIO | None, request: dict[str, Any]
    ) -> httpx.Response:
        async with self.http.stream(method, self.url + path, **request) as response:
            if sink is None or response.status_code != 200:
                await response.aread()
                return response
            sink.seek(0)
            sink.truncate()
            async for chunk in response.aiter_bytes():
                sink.write(chunk)
            return response

    def _refusal(self, response: httpx.Response) -> ServiceError:
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            return self.unexpected(response.status_code)
        return ServiceError(
            problem.code, problem.detail, problem.frame, problem.next_frame, problem.saved_frame
        )
