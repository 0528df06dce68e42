"""Ways to talk to /videos without our client."""

import json
from pathlib import Path

import psutil

from tests.toolkit.clips import WALK, text

FIRST_BOX = f"ann={text(WALK.box())}"


def upload(http, data, headers=None, **query):
    """The new video's path."""
    response = http.post("/videos", params={"tracker": "fot"} | query, content=data, headers=headers)
    assert response.status_code == 201, response.text
    return response.headers["location"]


def walker(id, target, *frames, label="object"):
    keyframes = [{"frame": frame, "box": list(WALK.box(frame, target))} for frame in frames]
    return {"id": id, "label": label, "keyframes": keyframes}


def put(http, path, *objects, headers=None, **fields):
    body = {"tracker": "fot", "objects": objects} | fields
    return http.put(f"{path}/keyframes", content=json.dumps(body), headers=headers)


def rows(http, path, headers=None, **query):
    response = http.get(
        f"{path}/tracks", params={"format": "jsonl", "wait": 200} | query, headers=headers, timeout=250
    )
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def box_of(row):
    return [row[field] for field in ("x", "y", "width", "height")]


def folder_of(server):
    """The default one, beside the SQLite file."""
    return Path(f"{server.settings.store.removeprefix('sqlite:///')}-videos")


def names_in(folder):
    return {path.name for path in folder.glob("*")}


def id_of(path):
    return path.split("/")[-1]


def is_over(process):
    """An orphan stays a zombie where the first process reaps none."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
