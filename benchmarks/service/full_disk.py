"""Fills a real volume under a server, and cures it by deleting: python -m benchmarks.service.full_disk

It needs Linux: the volume is a tmpfs that only the trial's own process sees.
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from tests.service.clip import BOX, b64, jpeg, refusal, send_frames
from tests.service.servers import ROOT, ThreadServer

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def create(server: ThreadServer, objects: int) -> str | None:
    body = {"tracker": "fot", "objects": [{"box": BOX}] * objects, "image": b64(jpeg(0))}
    response = server.http.post("/sessions", json=body)
    if response.is_success:
        return response.headers["location"]
    assert refusal(response) == (503, "store_full"), response.text
    assert "the disk" in response.json()["detail"]
    return None


def fill_with_sessions(server: ThreadServer) -> list[str]:
    return [
        path for objects in (64, 1) for path in iter(lambda objects=objects: create(server, objects), None)
    ]


def take_the_rest(volume: Path) -> None:
    """As another program's log would."""
    with contextlib.suppress(OSError), (volume / "log").open("ab", buffering=0) as log:
        while True:
            log.write(bytes(4096))


def delete(server: ThreadServer, path: str) -> None:
    response = server.http.delete(path)
    assert response.status_code == 204, response.text


def on_volume(volume: Path) -> None:
    store = f"sqlite:///{volume}/sessions.db"
    server = ThreadServer(store)
    paths = fill_with_sessions(server)
    held = len(paths)
    assert server.http.get("/readyz").is_success
    delete(server, paths.pop(0))
    paths.append(create(server, 32))
    assert paths[-1], "a deletion made no room"

    take_the_rest(volume)
    delete(server, paths.pop(0))
    server.stop()
    take_the_rest(volume)

    server = ThreadServer(store)
    listed = server.http.get("/sessions?limit=500").json()["sessions"]
    assert [f"/sessions/{info['id']}" for info in listed] == sorted(paths)
    for path in paths:
        take_the_rest(volume)
        delete(server, path)
    assert server.http.get("/readyz").is_success
    assert len(send_frames(server, create(server, 8), range(1, 4))) == 3
    server.stop()
    print(f"full at {held} sessions; all were deleted, also across a restart with no byte free")


def on_small_volume(megabytes: int, module: str, *arguments: str) -> str:
    """What the module prints when it is given the volume as `--volume`."""
    with tempfile.TemporaryDirectory() as volume:
        script = 'mount -t tmpfs -o size="$0"m tmpfs "$1" && shift && "$@"'
        program = [sys.executable, "-m", module, *arguments, "--volume", volume]
        command = [*OWN_MOUNTS, "sh", "-c", script, str(megabytes), volume, *program]
        return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def main(megabytes: int = 64, volume: Path | None = typer.Option(None, hidden=True)) -> None:  # noqa: B008
    if volume:
        on_volume(volume)
    else:
        print(on_small_volume(megabytes, "benchmarks.service.full_disk"))


if __name__ == "__main__":
    typer.run(main)
