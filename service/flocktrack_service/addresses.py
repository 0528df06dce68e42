"""Addresses of cameras and servers, which carry passwords, as outputs and messages may show them."""

import re

ESCAPING = "in a user name or password, write / as %2F, ? as %3F and # as %23"

_SCHEME = r"[a-z][a-z0-9+]+:/+"
_PARTS = re.compile(rf"({_SCHEME})?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"([\w.-]+|\[[\w:.%]+\])(?::([0-9]{0,5}))?")
_ADDRESS = re.compile(rf"\s*{_SCHEME}|[^/]*:.*@", re.IGNORECASE | re.DOTALL)
_IN_TEXT = re.compile(rf"{_SCHEME}\S*[@=?]\S*", re.IGNORECASE)


def is_address(text: str) -> bool:
    """Also without its scheme, and with the single slash that a `Path` leaves of two."""
    return bool(_ADDRESS.match(text))


def host_and_port(address: str) -> tuple[str, int | None] | None:
    """None if something else stands in their place, as a password with a raw `/`, `?` or `#` does."""
    match = _HOST.fullmatch(_split(address)[1])
    if not match or int(match[2] or 0) >= 2**16:
        return None
    return match[1].strip("[]"), int(match[2]) if match[2] else None


def public_name(address: str) -> str:
    """The scheme, host and port. Cameras also take passwords and tokens in the path and the query."""
    scheme, host, rest = _split(address)
    # Before a later @, what looks like the host may be a piece of the password.
    return scheme + (host if host_and_port(address) and "@" not in rest else "…")


def without_secrets(message: str) -> str:
    """For text that may quote an address, such as another library's error."""
    return _IN_TEXT.sub(lambda address: public_name(address[0]), message)


def _split(address: str) -> tuple[str, str, str]:
    # urlsplit raises on a password with a bracket, and quotes it.
    scheme, authority, rest = _PARTS.findall(address.strip())[0]
    return scheme, authority.rpartition("@")[2], rest
