"""Failure trials for uploaded videos: python -m benchmarks.service.videos kills|full-disk"""

import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks.service.full_disk import on_small_volume, take_the_rest
from flocktrack_service.client import Client
from tests.service.clip import refusal
from tests.service.forks import Nursery, Replica
from tests.service.servers import ThreadServer, fresh_store, wait_until
from tests.service.videos.calls import FIRST_BOX, folder_of, names_in, put, rows, upload, walker
from tests.toolkit.clips import WALK, write_clip

app = typer.Typer()


def _clip() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return write_clip(Path(folder, "clip.mp4"), list(replace(WALK, noise=6)) * 10).read_bytes()


def _annotate(url: str, clip: bytes, enough: threading.Event) -> dict[str, tuple[list[object], bytes]]:
    """Uploads and edits videos. Gives each one's last acknowledged objects, and the tracks that came."""
    dice, made = random.Random(0), {}
    with Client(url, timeout=120) as client:
        while not enough.is_set():
            video, objects = client.upload(clip, name="clip", tracker="fot"), []
            for number in range(4):
                objects.append(walker(str(number), number % 2, *dice.sample(range(40), 2)))
                assert video.put_keyframes(objects).revision == number + 2
            made[video.id] = objects, video.tracks().content
    return made


@app.command()
def kills(store: str = "sqlite", kills: int = 20, seed: int = 0) -> None:
    """Kills the server at random moments, while a client uploads, edits and waits for tracks."""
    dice, clip, enough = random.Random(seed), _clip(), threading.Event()
    with (
        Nursery() as nursery,
        fresh_store(store) as (url, _),
        tempfile.TemporaryDirectory() as folder,
        Replica(nursery, url, video_folder=folder) as server,
        ThreadPoolExecutor(1) as pool,
    ):
        work = pool.submit(_annotate, server.url, clip, enough)
        for _ in range(kills):
            time.sleep(dice.uniform(0, 5))
            server.stop()
            server.start()
        enough.set()
        made = work.result()
        wait_until(lambda: names_in(Path(folder)) == set(made))
        with Client(server.url) as client:
            assert {each.id for each in client.videos()} == set(made)
            for id, (objects, tracks) in made.items():
                assert client.open_video(id).keyframes().model_dump(mode="json")["objects"] == objects
                unbroken = client.upload(clip, name="clip", tracker="fot")
                unbroken.put_keyframes(objects)
                assert unbroken.tracks().content == tracks
    print(f"{store}: {kills} kills; {len(made)} videos equal an unbroken run's, and no stray file is left")


@app.command()
def full_disk(megabytes: int = 32, volume: Path | None = typer.Option(None, hidden=True)) -> None:  # noqa: B008
    """Fills a real volume with uploads, and then to its last byte as another program would."""
    if not volume:
        print(on_small_volume(megabytes, "benchmarks.service.videos", "full-disk"))
        return
    server, clip = ThreadServer(f"sqlite:///{volume}/sessions.db"), _clip()
    http = server.http
    first, second = upload(http, clip, box=FIRST_BOX), upload(http, clip)
    tracks = rows(http, first)
    while (response := http.post("/videos", content=iter([clip]))).is_success:
        pass
    assert refusal(response) == (507, "disk_full")
    listed = http.get("/videos?limit=500").json()["videos"]
    assert names_in(folder_of(server)) == {each["id"] for each in listed}

    take_the_rest(volume)
    put(http, second, walker("ann", 0, 0)).raise_for_status()
    take_the_rest(volume)
    assert refusal(http.get(f"{second}/tracks")) == (507, "disk_full")
    assert rows(http, first) == tracks
    assert http.get(f"{first}/frames/9").is_success
    assert http.delete(first).status_code == 204
    put(http, second, walker("ann", 0, 0)).raise_for_status()  # Or the failure would stand for a while.
    assert rows(http, second) == tracks
    server.stop()
    print(f"full at {len(listed)} videos; the others stayed readable, and a deletion let tracking go on")


if __name__ == "__main__":
    app()
