"""What one would write without flocktrack: FastAPI, `cv2.imdecode`, an OpenCV tracker and `send_json`."""

import json

import cv2
import numpy as np
from fastapi import FastAPI, WebSocket

from benchmarks.peers import opencv_tracker

app = FastAPI()
cv2.setNumThreads(1)
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)


@app.websocket("/{peer}")
async def track(socket: WebSocket, peer: str, box: str) -> None:
    tracker, found = opencv_tracker(peer), None
    await socket.accept()
    await socket.send_json({"type": "ready"})
    async for data in socket.iter_bytes():
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if found is None:
            found = tuple(map(round, json.loads(box)))
            tracker.init(picture, found)
        else:
            _, found = tracker.update(picture)
        await socket.send_json({"type": "result", "box": found})
