"""Opening a camera's address, without trusting a stranger or showing the password."""

import re
import socket
import ssl
from pathlib import Path
from typing import Any

import av
import certifi

from flocktrack_service.addresses import ESCAPING, host_and_port, public_name
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.containers import check_has_video

PATIENCE_S = 10.0
"""How long a network camera may stay silent before its connection counts as broken."""

_TLS_PORTS = {"https": 443, "rtsps": 322}
_SCHEMES = ("rtsp", "http", *_TLS_PORTS)


class Address:
    def __init__(self, url: str, trust: Path | None = None) -> None:
        """`trust` holds the camera's certificate or its authority's, in place of the public authorities."""
        self.name = public_name(url)
        scheme, _, rest = url.strip().partition("://")
        self._scheme, self._rest = scheme.lower(), rest
        if self._scheme not in _SCHEMES:
            raise InvalidInput(f"a camera's address starts with {', '.join(_SCHEMES)}, unlike {self.name}")
        if not (host := host_and_port(url)):
            raise InvalidInput(f"the camera's address has no HOST or HOST:PORT; {ESCAPING}")
        self._host = host
        if trust and not _certificates(trust):
            raise InvalidInput(f"{trust} holds no certificate in PEM form")
        self._trust = trust or Path(certifi.where())
        self._verified_name: dict[str, str] = {}

    def open(self) -> av.container.InputContainer:
        try:
            return self._open()
        except av.FFmpegError as error:
            reason = describe(error)
        # FFmpeg calls a refused certificate an I/O error.
        if self._scheme in _TLS_PORTS and not self._verified_name and self._examine_certificate():
            return self.open()
        hint = f"; {ESCAPING}" * self.name.endswith("…")
        raise InvalidInput(f"cannot read the camera {self.name}: {reason}{hint}")

    def _open(self) -> av.container.InputContainer:
        options = {
            "rtsp_transport": "tcp",
            # Without a limit on probing, FFmpeg would collect five seconds of stale frames before the first.
            "analyzeduration": "200000",
            # Also for http, which may redirect to https.
            "tls_verify": "1",
            "ca_file": str(self._trust),
            **self._verified_name,
        }
        url = f"{self._scheme}://{self._rest}"
        container = av.open(url, options=options, timeout=PATIENCE_S, metadata_errors="replace")
        check_has_video(container, self.name)
        return container

    def _examine_certificate(self) -> bool:
        """Raise if it is not trusted. True if it is the very one to trust, whatever name it bears."""
        try:
            certificate, names = self._handshake(check_name=False)
            if names and certificate in _certificates(self._trust):
                self._verified_name = {"verifyhost": names[0]}
                return True
            self._handshake(check_name=True)
        except ssl.SSLCertVerificationError as error:
            raise InvalidInput(
                f"the certificate of the camera {self.name} is not trusted: {error.verify_message}; "
                "if it is the camera's own, save it and give it as --trust FILE"
            ) from None
        except OSError:
            pass  # The certificate was not the trouble.
        return False

    def _handshake(self, check_name: bool) -> tuple[bytes | None, list[str]]:
        """The camera's certificate and the names in it. Nothing is sent."""
        host, port = self._host
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self._trust)
        context.check_hostname = check_name
        with (
            socket.create_connection((host, port or _TLS_PORTS[self._scheme]), PATIENCE_S) as plain,
            context.wrap_socket(plain, server_hostname=host) as secure,
        ):
            fields: Any = secure.getpeercert()
            names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
            names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
            return secure.getpeercert(binary_form=True), names


def describe(error: av.FFmpegError) -> str:
    """FFmpeg's own message quotes the address."""
    return f"silent for {PATIENCE_S:g} s" if isinstance(error, av.ExitError) else str(error.strerror)


def _certificates(path: Path) -> list[bytes]:
    blocks = re.findall(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", path.read_text("latin-1"), re.DOTALL)
    return [ssl.PEM_cert_to_DER_cert(block) for block in blocks]
