"""The least that a pipelined WebSocket client can do, so that it is the same for every server."""

import socket
from collections.abc import Iterable
from typing import Self

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

WINDOW = 64
"""Frames unanswered: what the service allows by default."""


def messages(frames: Iterable[bytes], header: str | None = None) -> list[bytes]:
    """As they go on the wire."""
    before = Frame(Opcode.TEXT, header.encode()).serialize(mask=True) if header else b""
    return [before + Frame(Opcode.BINARY, data).serialize(mask=True) for data in frames]


class Pipe:
    def __init__(self, url: str) -> None:
        uri = parse_uri(url.replace("http", "ws", 1))
        self._protocol = ClientProtocol(uri)
        self._socket = socket.create_connection((uri.host, uri.port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._protocol.send_request(self._protocol.connect())
        self._socket.sendall(*self._protocol.data_to_send())
        while not self._texts():
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def send(self, messages: Iterable[bytes]) -> int:
        """Returns their number once all are answered."""
        sent = answered = 0
        for message in messages:
            self._socket.sendall(message)
            sent += 1
            while sent - answered == WINDOW:
                answered += self._results()
        while answered < sent:
            answered += self._results()
        return sent

    def _results(self) -> int:
        texts = self._texts()
        assert all(b'"result"' in text for text in texts), texts
        return len(texts)

    def _texts(self) -> list[bytes]:
        data = self._socket.recv(1 << 18)
        assert data, "the server hung up"
        self._protocol.receive_data(data)
        events = self._protocol.events_received()
        return [event.data for event in events if isinstance(event, Frame) and event.opcode is Opcode.TEXT]
