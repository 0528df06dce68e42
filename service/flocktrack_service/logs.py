"""Logs as JSON Lines on standard error. They hold no frames, keys or whole ids."""

import json
import logging
from datetime import UTC, datetime

_FIELDS = ("url", "session", "video", "owner", "tracker", "code")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{field: getattr(record, field) for field in _FIELDS if hasattr(record, field)},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Libraries stay at warnings: below that, uvicorn logs whole URLs and websockets logs headers and frames.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("flocktrack").setLevel(level.upper())
    logging.captureWarnings(True)
