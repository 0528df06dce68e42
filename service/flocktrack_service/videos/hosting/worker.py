"""A worker's process: it does one task at a time, a slice for each request, and ends with its server."""

import logging
import pickle
import socket
import sys
import time
from contextlib import suppress

import cv2

import flocktrack
from flocktrack_service.errors import REFUSALS, ServiceError, internal_error
from flocktrack_service.logs import log_as_json
from flocktrack_service.memory import keep_freed_memory
from flocktrack_service.video_protocol import Failure
from flocktrack_service.videos.hosting.line import Line
from flocktrack_service.videos.hosting.wire import DROP, Kind, Steps

_SLICE_SECONDS = 0.05
_SLICE_BYTES = 1 << 18


def _slice(steps: Steps) -> tuple[Kind, bytes]:
    output, end = bytearray(), time.monotonic() + _SLICE_SECONDS
    try:
        for step in steps:
            if isinstance(step, Kind):
                return step, bytes(output)
            output += step or b""
            if len(output) >= _SLICE_BYTES or time.monotonic() >= end:
                return Kind.MORE, bytes(output)
        return Kind.DONE, bytes(output)
    except REFUSALS as refusal:
        error = ServiceError.of(refusal)
    except Exception:
        logging.getLogger("flocktrack").exception("internal error in a worker")
        error = internal_error()
    return Kind.REFUSED, Failure.of(error).model_dump_json().encode()


def _serve(line: Line) -> None:
    while True:
        request = line.receive()
        if isinstance(request, tuple):
            task, arguments = request
            steps = task(*arguments)
        elif request == DROP:
            steps.close()
        line.reply(*_slice(steps))


if __name__ == "__main__":
    log_as_json("warning")
    keep_freed_memory()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    flocktrack.use_one_thread()
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        _serve(Line(socket.socket(fileno=sys.stdin.fileno()), float(sys.argv[1])))
