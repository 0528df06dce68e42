"""The proxy that the environment names. It is chosen once, so that calls and streams take the same way."""

from contextlib import suppress
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

import httpx

from flocktrack.errors import InvalidOption
from flocktrack_service.protocol import is_loopback

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def proxy_for(server: httpx.URL) -> str | None:
    """In a form that httpx and websockets read alike."""
    proxies = getproxies()
    kind = next((kind for kind in (server.scheme, "all") if proxies.get(kind)), None)
    if kind is None or is_loopback(server.host) or proxy_bypass(server.netloc.decode()):
        return None
    with suppress(httpx.InvalidURL):
        proxy = httpx.URL(proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}")
        if proxy.scheme in _PORTS and proxy.host and (proxy.port or 0) < 2**16 and proxy.raw_path == b"/":
            login = f"{quote(proxy.username, safe='')}:{quote(proxy.password, safe='')}@" * bool(
                proxy.userinfo
            )
            port = "" if proxy.port else f":{_PORTS[proxy.scheme]}"
            # With the h, websockets lets the proxy look the server's name up, as httpx always does.
            scheme = "socks5h" if proxy.scheme == "socks5" else proxy.scheme
            return f"{scheme}://{login}{proxy.netloc.decode()}{port}"
    # The address is not quoted, since it may hold a password.
    raise InvalidOption(
        f"{kind.upper()}_PROXY must be an http://, https:// or socks5:// address; "
        f"change it, or list {server.host} in NO_PROXY"
    )
