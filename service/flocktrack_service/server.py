"""Runs the service in this process."""

import gc
import logging
import platform
import socket
from collections.abc import Callable

import cv2
import uvicorn

import flocktrack
from flocktrack.threads import MOST_BY_DEFAULT
from flocktrack_service.api.app import create_app
from flocktrack_service.logs import log_as_json
from flocktrack_service.memory import keep_freed_memory
from flocktrack_service.settings import Settings

log = logging.getLogger("flocktrack")

Announce = Callable[[str], None] | None
"""Called with the URL once the server answers."""


class Server(uvicorn.Server):
    """Takes its port at once, but listens only once it runs. Raises `ValueError` if it cannot start."""

    def __init__(self, settings: Settings, announce: Announce = None) -> None:
        self._announce = announce
        self.socket = _bind(settings.host, settings.port)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self.socket.getsockname()[1]}"
        config = uvicorn.Config(
            create_app(settings),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="on",
            ws="websockets-sansio",
            ws_max_size=settings.max_header_bytes,
            ws_per_message_deflate=False,  # Deflating a JPEG takes longer than decoding it.
            ws_ping_timeout=None,  # Under back-pressure a pong waits behind the frames.
            timeout_keep_alive=75,  # Longer than proxies and clients keep an idle connection.
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets or [self.socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        log.info("listening", extra={"url": self.url})
        if self._announce:
            self._announce(self.url)


def serve(settings: Settings, announce: Announce = None) -> None:
    """Serve until SIGTERM or SIGINT, then save every session."""
    log_as_json(settings.log_level)
    server = Server(settings, announce)
    keep_freed_memory()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    log.info("loading the kernels; the first start compiles them, which takes a minute or more")
    flocktrack.warm_up(second_process=True)
    flocktrack.use_one_thread()
    flocktrack.use_threads(min(settings.threads, MOST_BY_DEFAULT))
    gc.freeze()  # Or each full collection would stop every stream to walk numba's objects.
    if flocktrack.resolve("auto") == "classic":
        log.warning("`auto` is `classic` for want of weights; `flocktrack models install` makes it `hybrid`")
    server.run()


def _bind(host: str, port: int) -> socket.socket:
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    if platform.system() != "Windows":  # There it would let two servers share the port.
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        raise ValueError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from None
    return bound
